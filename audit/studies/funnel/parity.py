"""Aggregates the jobs' score agreement and parity simulations, overall and by job category."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from audit.aggregation.counts import Aggregates, RowLevelData
from audit.arrays import BoolArray, IntArray, NumericArray, find_run_bounds
from audit.constants import MIN_GROUP_SIZE
from audit.demographics.groups import FEMALE, MALE
from audit.demographics.tables import Demographics
from audit.privacy.registry import SetRegistry
from audit.privacy.row_sets import RowSetRegistry
from audit.record import Message
from audit.stats.clustering import InfluenceEstimate
from audit.stats.hashing import derive_keys
from audit.studies.funnel.job_parity import JobApplicants, JobParity, analyze_job
from audit.studies.funnel.models import (
    JobAgreementTable,
    ParityAnalysis,
    ParityRegression,
    ParitySimulation,
    ScoreAgreement,
)
from audit.studies.funnel.parity_coverage import find_coverage_reason
from audit.studies.funnel.parity_disclosure import register_simulated_jobs
from audit.studies.funnel.parity_regression import fit_parity_regression

_NO_DELTA_REASON = Message("funnel.reason.no_delta")
_COUNT_FIELDS = tuple(
    name for name in ParitySimulation.model_fields if name in JobAgreementTable.model_fields
)


def analyze_parity(
    aggregates: Aggregates,
    row_data: RowLevelData,
    demographics: Demographics,
    offer_index: int,
    screening_index: int | None,
    seed: int,
    registry: SetRegistry,
    offer_sets: RowSetRegistry,
) -> Callable[[], ParityAnalysis]:
    """Compare the model's scores with `interview_score`, and simulate a parity shortlist in each job.

    `offer_index` and `screening_index` refer to the stages. `seed` breaks ties between equal scores.
    Return a function that builds the result after disclosure control has selected the cells of jobs.
    """
    has_score = ~np.isnan(row_data.score)
    has_both_scores = has_score & ~np.isnan(row_data.auxiliary_columns["interview_score"])
    row_count, interviewed_count = int(has_score.sum()), int(has_both_scores.sum())
    if not row_count:
        return lambda: ParityAnalysis(rows=0, interviewed=0, reason=Message("funnel.reason.no_scores"))

    job_names: Sequence[str | None] = aggregates.jobs.job or (None,)
    categories = aggregates.jobs.category or [None]
    interviewed_counts = np.bincount(row_data.job_index[has_both_scores], minlength=len(job_names))
    has_offer = row_data.auxiliary_columns["stage"] >= offer_index
    offer_counts = np.bincount(row_data.job_index[has_offer], minlength=len(job_names))
    # A job with offers but too few interview scores counts as omitted from the simulation.
    is_included = (
        has_score & ((interviewed_counts >= MIN_GROUP_SIZE) | (offer_counts > 0))[row_data.job_index]
    )
    jobs_by_index = {
        job_index: analyze_job(job_names[job_index], categories[job_index], applicants)
        for job_index, applicants in _iter_job_applicants(
            aggregates, row_data, demographics, is_included, offer_index, screening_index, seed
        )
    }
    simulated_indices = [index for index, job in jobs_by_index.items() if job.simulation]
    is_safe = register_simulated_jobs(
        simulated_indices, aggregates, row_data, demographics, screening_index, registry, offer_sets
    )

    def build_analysis() -> ParityAnalysis:
        reason = Message("privacy.reason.withheld")
        jobs = [
            replace(job, simulation=None, no_simulation_reason=reason)
            if job.simulation and not is_safe(index)
            else job
            for index, job in jobs_by_index.items()
        ]
        return _summarize_jobs(jobs, row_count, interviewed_count)

    return build_analysis


def _summarize_jobs(jobs: Sequence[JobParity], row_count: int, interviewed_count: int) -> ParityAnalysis:
    overall = _summarize_agreement(None, jobs)
    if overall is None:
        reason = Message("funnel.reason.no_theta")
        return ParityAnalysis(rows=row_count, interviewed=interviewed_count, reason=reason)

    jobs_by_category = defaultdict(list)
    for job in jobs:
        if job.category:
            jobs_by_category[job.category].append(job)
    agreements = (_summarize_agreement(name, jobs_by_category[name]) for name in sorted(jobs_by_category))
    minority_jobs = [job for job in jobs if job.has_female_minority]
    table = build_job_table([job for job in jobs if job.row_count >= MIN_GROUP_SIZE])
    minority_reason = find_coverage_reason(minority_jobs)
    regressions = tuple(
        ParityRegression(parity=has_parity, jobs=0, reason=minority_reason)
        if minority_reason
        else fit_parity_regression(table, has_parity)
        for has_parity in (False, True)
    )
    return ParityAnalysis(
        rows=row_count,
        interviewed=interviewed_count,
        overall=overall,
        categories=tuple(filter(None, agreements)),
        where_women_are_fewer=sum_simulations(minority_jobs),
        jobs=table,
        regressions=regressions,
        delta_reason=_NO_DELTA_REASON if overall.delta is None else None,
        replay_reason=find_coverage_reason(jobs),
    )


def _iter_job_applicants(
    aggregates: Aggregates,
    row_data: RowLevelData,
    demographics: Demographics,
    is_included: BoolArray,
    offer_index: int,
    screening_index: int | None,
    seed: int,
) -> Iterator[tuple[int, JobApplicants]]:
    """Yield each job's index, and its rows where `is_included`."""
    job_index, candidate_index = row_data.job_index[is_included], row_data.candidate_index[is_included]
    stage_index = row_data.auxiliary_columns["stage"][is_included]
    candidate_keys = aggregates.candidate_keys[candidate_index]
    assignment = demographics.attributes.get("gender")

    def match_gender(group: str) -> NumericArray:
        if assignment is None or group not in assignment.groups:
            return np.zeros(len(candidate_index), bool)
        return np.equal(assignment.group_index[candidate_index], assignment.groups.index(group))

    columns: dict[str, NumericArray] = {
        "candidate_index": candidate_index,
        "oriented_score": row_data.score[is_included] * (-1 if aggregates.lower_is_better else 1),
        "interview_score": row_data.auxiliary_columns["interview_score"][is_included],
        "is_woman": match_gender(FEMALE),
        "is_man": match_gender(MALE),
        "has_advanced": (
            row_data.is_shortlisted[is_included]
            if screening_index is None
            else stage_index >= screening_index
        ),
        "has_offer": stage_index >= offer_index,
        "screening_tiebreaker": derive_keys(candidate_keys, seed, "replay screen"),
        "hiring_tiebreaker": derive_keys(candidate_keys, seed, "replay hire"),
    }
    for start, stop in pairwise(find_run_bounds(job_index).tolist()):
        applicants = JobApplicants(**{name: column[start:stop] for name, column in columns.items()})
        yield int(job_index[start]), applicants


def _summarize_agreement(category: str | None, jobs: Sequence[JobParity]) -> ScoreAgreement | None:
    thetas = [(job.theta, job.candidate_index) for job in jobs if job.theta]
    if not thetas:
        return None
    deltas = [(job.delta, job.candidate_index) for job in jobs if job.delta]
    theta, theta_interval = _compute_weighted_mean(thetas, limit=1)
    delta, delta_interval = _compute_weighted_mean(deltas, limit=2) if deltas else (None, None)
    return ScoreAgreement(
        category=category,
        jobs=len(thetas),
        rows=sum(job.row_count for job in jobs if job.theta),
        theta=theta,
        theta_interval=theta_interval,
        delta=delta,
        delta_interval=delta_interval,
        replay=sum_simulations(jobs),
    )


def _compute_weighted_mean(
    estimates: Sequence[tuple[InfluenceEstimate, IntArray]], limit: float
) -> tuple[float, tuple[float, float]]:
    """Return the mean weighted by row count, and its 95% interval clipped to ±`limit`.

    Each estimate is paired with the candidate index of its rows. The variance is clustered by candidate.
    """
    candidate_index = np.concatenate([indices for _, indices in estimates])
    row_count = len(candidate_index)
    mean = InfluenceEstimate(
        math.fsum(len(indices) * estimate.value for estimate, indices in estimates) / row_count,
        np.concatenate([len(indices) * estimate.influence for estimate, indices in estimates]) / row_count,
    )
    # Renumbered, so that a small category does not allocate an entry for every candidate of the tenant.
    _, cluster_index = np.unique(candidate_index, return_inverse=True)
    low, high = mean.compute_interval(cluster_index)
    return mean.value, (max(low, -limit), min(high, limit))


def sum_simulations(jobs: Sequence[JobParity]) -> ParitySimulation | None:
    """Return None if none of `jobs` was simulated, or if the simulated ones are not representative."""
    simulations = [job.simulation for job in jobs if job.simulation]
    if not simulations or find_coverage_reason(jobs):
        return None
    counts = {name: sum(simulation.counts[name] for simulation in simulations) for name in _COUNT_FIELDS}
    quality, quality_with_parity = (
        float(np.concatenate(quantiles).mean()) if counts["hires"] >= MIN_GROUP_SIZE else None
        for quantiles in zip(*(simulation.hire_quantiles for simulation in simulations), strict=True)
    )
    return ParitySimulation(
        jobs=len(simulations), quality=quality, quality_with_parity=quality_with_parity, **counts
    )


def build_job_table(jobs: Sequence[JobParity]) -> JobAgreementTable:
    count_columns = {
        name: [job.simulation.counts[name] if job.simulation else None for job in jobs]
        for name in _COUNT_FIELDS
    }
    return JobAgreementTable(
        job=[job.name for job in jobs],
        category=[job.category for job in jobs],
        rows=[job.row_count for job in jobs],
        theta=[job.theta.value if job.theta else None for job in jobs],
        delta=[job.delta.value if job.delta else None for job in jobs],
        reason=[_explain_missing_values(job) for job in jobs],
        **count_columns,
    )


def _explain_missing_values(job: JobParity) -> Message | None:
    if job.theta and job.delta:
        return job.no_simulation_reason
    reason = _NO_DELTA_REASON if job.theta else Message("funnel.reason.constant_score")
    if job.no_simulation_reason:
        return Message("funnel.reason.combined", first=reason, second=job.no_simulation_reason)
    return reason

"""Replays each job with the funnel's code, with the two models in place of the screener and the manager."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Any

import numpy as np

from audit.arrays import BoolArray, FloatArray, NumericArray, find_run_bounds
from audit.record import Message
from audit.stats.hashing import derive_keys
from audit.studies.funnel.job_parity import JobApplicants, JobParity, analyze_job
from audit.studies.funnel.parity import build_job_table, sum_simulations
from audit.studies.funnel.parity_coverage import find_coverage_reason
from audit.studies.funnel.parity_regression import fit_parity_regression
from audit.studies.text_models.models import PolicyComparison, PolicyOutcome
from audit.studies.text_models.reading import Applications

WOMEN_SHARE_LIMITS = (0.5, 0.4)


@dataclass(frozen=True)
class JobReplay:
    woman_count: int
    man_count: int
    observed: JobParity  # with the observed shortlist size
    shrunk: JobParity  # with at most twice as many as the smaller group


def replay_jobs(rows: Applications, screener: FloatArray, manager: FloatArray, seed: int) -> list[JobReplay]:
    """Replay the jobs that have predictions. `screener` and `manager` are scores by row."""
    columns: dict[str, NumericArray] = {
        "candidate_index": rows.candidate_index,
        "oriented_score": screener,
        "interview_score": manager,
        "is_woman": rows.is_woman,
        "is_man": rows.is_man,
        "has_advanced": rows.is_shortlisted,
        "has_offer": rows.is_finalist,
        "screening_tiebreaker": derive_keys(rows.candidate_keys, seed, "replay screen"),
        "hiring_tiebreaker": derive_keys(rows.candidate_keys, seed, "replay hire"),
    }
    replays = []
    for start, stop in pairwise(find_run_bounds(rows.job_index).tolist()):
        if not np.isnan(manager[start]):
            applicants = JobApplicants(**{name: column[start:stop] for name, column in columns.items()})
            replays.append(
                _replay_job(applicants, rows.source.aggregates.jobs.category[rows.job_index[start]])
            )
    return replays


def summarize_policies(replays: list[JobReplay]) -> dict[str, Any]:
    """Return the fields of `TextModels` about the shortlist policies."""
    fields: dict[str, Any] = {"replayed_jobs": sum(job.observed.simulation is not None for job in replays)}
    jobs = [job.observed for job in _select_jobs(replays, WOMEN_SHARE_LIMITS[0])]
    policies = tuple(_compare_policies(replays))
    if not any(item.women_under == WOMEN_SHARE_LIMITS[0] and item.category is None for item in policies):
        return fields | {"policy_reason": find_coverage_reason(jobs) or Message("text_models.policy.no_jobs")}
    regressions = tuple(fit_parity_regression(build_job_table(jobs), parity) for parity in (False, True))
    return fields | {"policies": policies, "regressions": regressions}


def _replay_job(applicants: JobApplicants, category: str | None) -> JobReplay:
    woman_count, man_count = int(applicants.is_woman.sum()), int(applicants.is_man.sum())

    def limit_count(mask: BoolArray) -> BoolArray:
        """The replay uses only how many women and men a mask selects."""
        mask = mask & (applicants.is_woman | applicants.is_man)
        return mask & (mask.cumsum() <= 2 * min(woman_count, man_count))

    shrunk = replace(
        applicants,
        has_advanced=limit_count(applicants.has_advanced),
        has_offer=limit_count(applicants.has_offer),
    )
    return JobReplay(
        woman_count, man_count, *(analyze_job(None, category, job) for job in (applicants, shrunk))
    )


def _select_jobs(replays: list[JobReplay], limit: float) -> list[JobReplay]:
    """Return the jobs where women's share of the women and men is under `limit`."""
    return [job for job in replays if job.woman_count < limit * (job.woman_count + job.man_count)]


def _compare_policies(replays: list[JobReplay]) -> Iterator[PolicyComparison]:
    """Yield a comparison for each set of jobs whose replayed jobs are representative of it."""
    categories = sorted({job.observed.category for job in replays if job.observed.category})
    for limit, category in product(WOMEN_SHARE_LIMITS, [None, *(categories if len(categories) > 1 else ())]):
        jobs = [job for job in _select_jobs(replays, limit) if category in (None, job.observed.category)]
        observed = sum_simulations([job.observed for job in jobs])
        shrunk = sum_simulations([job.shrunk for job in jobs if job.observed.simulation])
        if not (observed and shrunk and observed.quality):
            continue
        top_scores = PolicyOutcome(
            women_shortlist_share=observed.women_shortlisted / observed.shortlist,
            women_finalist_share=observed.women_hired / observed.hires,
            quality=observed.quality,
            quality_cost=0,
        )
        parity, shrunk_parity = (
            PolicyOutcome(
                women_shortlist_share=totals.women_shortlisted_with_parity / totals.shortlist,
                women_finalist_share=totals.women_hired_with_parity / totals.hires,
                quality=(quality := totals.quality_with_parity or 0),
                quality_cost=observed.quality - quality,
            )
            for totals in (observed, shrunk)
        )
        yield PolicyComparison(
            women_under=limit,
            category=category,
            jobs=observed.jobs,
            women_applicant_share=observed.women / observed.applicants,
            outcomes={"top_scores": top_scores, "parity": parity, "shrunk_parity": shrunk_parity},
        )

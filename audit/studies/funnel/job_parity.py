"""Theta, delta and the parity simulation of one job (Parasurama and Ipeirotis, 2023, 5.2 and 5.4)."""

import math
from dataclasses import dataclass

import numpy as np

from audit.arrays import BoolArray, FloatArray, IntArray, KeyArray
from audit.constants import MIN_GROUP_SIZE
from audit.record import Message
from audit.stats.clustering import InfluenceEstimate
from audit.stats.ranks import compute_quantiles
from audit.studies.funnel.two_stage import select_shortlist

# The simulation tolerates a few shortlisted candidates without an interview score, and never hires them.
MIN_INTERVIEWED_PERCENT = 90


@dataclass(frozen=True)
class JobApplicants:
    """One job's rows that have a model score."""

    candidate_index: IntArray
    oriented_score: FloatArray  # higher is better
    interview_score: FloatArray  # NaN when blank
    is_woman: BoolArray
    is_man: BoolArray
    has_advanced: BoolArray
    has_offer: BoolArray
    screening_tiebreaker: KeyArray
    hiring_tiebreaker: KeyArray


@dataclass(frozen=True)
class _Shortlists:
    """A job's women and men in descending order of model score, and their two simulated shortlists."""

    pool: IntArray  # indices into `JobApplicants`
    is_woman: BoolArray
    unconstrained: BoolArray
    constrained: BoolArray
    size: int
    hire_count: int

    @property
    def shift(self) -> float:
        added_count = self.is_woman[self.constrained].sum() - self.is_woman[self.unconstrained].sum()
        return int(added_count) / max(self.size, 1)


@dataclass(frozen=True)
class JobSimulation:
    counts: dict[str, int]  # by field name of `ParitySimulation`
    hire_quantiles: tuple[FloatArray, ...]  # the hires' interview quantiles, without and with parity


@dataclass(frozen=True)
class JobParity:
    name: str | None
    category: str | None
    candidate_index: IntArray  # of the rows with both scores, which are the observations of the estimates
    theta: InfluenceEstimate | None
    delta: InfluenceEstimate | None
    has_female_minority: bool
    hire_count: int  # of women and men
    shortlist_shift: float  # the increase in women's share of the shortlist under parity
    simulation: JobSimulation | None
    no_simulation_reason: Message | None

    @property
    def row_count(self) -> int:
        return len(self.candidate_index)


def analyze_job(name: str | None, category: str | None, applicants: JobApplicants) -> JobParity:
    is_interviewed = ~np.isnan(applicants.interview_score)
    model_quantiles = compute_quantiles(applicants.oriented_score[is_interviewed])
    interview_quantiles = compute_quantiles(applicants.interview_score[is_interviewed])
    theta, men_theta, women_theta = (
        _estimate_correlation(model_quantiles, interview_quantiles, is_included[is_interviewed])
        for is_included in (is_interviewed, applicants.is_man, applicants.is_woman)
    )
    quality = np.zeros(len(is_interviewed))
    quality[is_interviewed] = interview_quantiles
    shortlists = _select_shortlists(applicants)
    simulation = _simulate_job(applicants, shortlists, quality)
    return JobParity(
        name=name,
        category=category,
        candidate_index=applicants.candidate_index[is_interviewed],
        theta=theta,
        delta=men_theta - women_theta if men_theta and women_theta else None,
        has_female_minority=bool(applicants.is_woman.sum() < applicants.is_man.sum()),
        hire_count=shortlists.hire_count,
        shortlist_shift=shortlists.shift,
        simulation=simulation if isinstance(simulation, JobSimulation) else None,
        no_simulation_reason=simulation if isinstance(simulation, Message) else None,
    )


def _estimate_correlation(x: FloatArray, y: FloatArray, is_included: BoolArray) -> InfluenceEstimate | None:
    """Return Pearson's correlation where `is_included`, or None if the sample is too small or constant."""
    x, y = x[is_included], y[is_included]
    size = len(x)
    if size < MIN_GROUP_SIZE or x.min() == x.max() or y.min() == y.max():
        return None
    x, y = x - x.mean(), y - y.mean()
    x, y = x / math.sqrt((x * x).sum()), y / math.sqrt((y * y).sum())
    correlation = min(max(float((x * y).sum()), -1), 1)
    # Dividing by 1 - leverage, as the jackknife does, corrects the variance's downward bias in small jobs.
    leverage = (x * x + y * y) / 2
    influence = np.zeros(len(is_included))
    influence[is_included] = (x * y - correlation * leverage) / np.maximum(1 - 1 / size - leverage, 1 / size)
    return InfluenceEstimate(correlation, influence)


def _select_shortlists(applicants: JobApplicants) -> _Shortlists:
    pool = np.flatnonzero(applicants.is_woman | applicants.is_man)
    pool = pool[np.lexsort((applicants.screening_tiebreaker[pool], -applicants.oriented_score[pool]))]
    is_woman, advanced_count = applicants.is_woman[pool], int(applicants.has_advanced[pool].sum())
    size = min(advanced_count + advanced_count % 2, len(pool))
    return _Shortlists(
        pool=pool,
        is_woman=is_woman,
        unconstrained=select_shortlist(is_woman, size, has_parity=False),
        constrained=select_shortlist(is_woman, size, has_parity=True),
        size=size,
        hire_count=int(applicants.has_offer[pool].sum()),
    )


def _simulate_job(
    applicants: JobApplicants, shortlists: _Shortlists, quality: FloatArray
) -> JobSimulation | Message:
    """Select the hires from both `shortlists`, or return why that is impossible.

    `quality` is the quantile of each row's interview score, and 0 for a row without one.
    """
    pool, is_woman, quality = shortlists.pool, shortlists.is_woman, quality[shortlists.pool]
    unconstrained, constrained = shortlists.unconstrained, shortlists.constrained
    woman_count, shortlist_size, hire_count = int(is_woman.sum()), shortlists.size, shortlists.hire_count
    if min(woman_count, len(pool) - woman_count) < MIN_GROUP_SIZE:
        return Message("funnel.reason.simulation_group_too_small")
    if not 0 < hire_count <= shortlist_size < len(pool):
        return Message("funnel.reason.simulation_not_selective")
    if np.count_nonzero(~np.isnan(applicants.interview_score)) < MIN_GROUP_SIZE:
        return Message("funnel.reason.simulation_too_few_interviews")

    for is_selected in (
        unconstrained,
        constrained,
        unconstrained & ~constrained,
        constrained & ~unconstrained,
    ):
        selected_count, interviewed_count = is_selected.sum(), np.count_nonzero(quality[is_selected])
        cannot_fill_hires = selected_count == shortlist_size and interviewed_count < hire_count
        if cannot_fill_hires or 100 * interviewed_count < MIN_INTERVIEWED_PERCENT * selected_count:
            return Message("funnel.reason.simulation_missing_interviews")

    hiring_order = np.lexsort((applicants.hiring_tiebreaker[pool], -quality))
    unconstrained_hires = hiring_order[unconstrained[hiring_order]][:hire_count]
    constrained_hires = hiring_order[constrained[hiring_order]][:hire_count]
    counts = {
        "applicants": len(pool),
        "women": woman_count,
        "shortlist": shortlist_size,
        "hires": hire_count,
        "women_shortlisted": int(is_woman[unconstrained].sum()),
        "women_shortlisted_with_parity": int(is_woman[constrained].sum()),
        "women_hired": int(is_woman[unconstrained_hires].sum()),
        "women_hired_with_parity": int(is_woman[constrained_hires].sum()),
    }
    return JobSimulation(counts, (quality[unconstrained_hires], quality[constrained_hires]))

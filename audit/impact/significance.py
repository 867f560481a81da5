"""The significance criterion, which divides a tenant's 5% false positive rate among its tests."""

import math
from dataclasses import dataclass

from audit.constants import FOUR_FIFTHS
from audit.impact.comparisons import PairComparison
from audit.impact.models import Significance, StratifiedComparison, Verdict
from audit.impact.rate_comparisons import Comparisons
from audit.stats.stratified import StratifiedRatio

FAMILYWISE_ALPHA = 0.05
# The tests in single jobs, categories and months. They form one Benjamini-Hochberg family.
STRATUM_ALPHA = 0.01
# The tenant-wide tests that are not primary. The primary tests get all that remains.
SECONDARY_ALPHA = 0.01
# A pooled disparity is attributed to the model only if its within-job p-value is at most this.
CONFIRMATION_ALPHA = 0.01
# The share of a fair model's attributes that each test for a hidden disparity may keep from passing.
BLOCKING_ALPHA = 0.01


def is_below_four_fifths(within_strata: StratifiedRatio | None) -> bool:
    # Rounded, because floating-point error can put a ratio of exactly 0.8 slightly below it.
    return within_strata is not None and round(within_strata.ratio, 12) < FOUR_FIFTHS


def is_significant_within_strata(
    within_strata: StratifiedRatio | None, alpha: float = CONFIRMATION_ALPHA
) -> bool:
    """Return whether the stratified ratio is below four-fifths with a p-value of at most `alpha`."""
    return (
        within_strata is not None and is_below_four_fifths(within_strata) and within_strata.p_value <= alpha
    )


@dataclass(frozen=True)
class SignificanceCriterion:
    """Decides whether a disparity is statistically significant, for one family of tests."""

    adjusted_alpha: float  # the significance level of one test
    has_multiple_jobs: bool
    primary_adjusted_alpha: float = 0  # the same for a primary pair

    def get_alpha(self, pair: PairComparison) -> float:
        return self.primary_adjusted_alpha if pair.is_primary else self.adjusted_alpha

    def is_significant_disparity(self, pair: PairComparison) -> bool:
        return pair.is_below_four_fifths and pair.p_value <= self.get_alpha(pair)

    def is_adverse_pooled(self, pair: PairComparison) -> bool:
        # A primary pair is confirmed at its own level, so that its two tests count as one.
        confirmation_alpha = self.primary_adjusted_alpha if pair.is_primary else CONFIRMATION_ALPHA
        return self.is_significant_disparity(pair) and (
            not self.has_multiple_jobs or is_significant_within_strata(pair.within_strata, confirmation_alpha)
        )

    def is_adverse_within(self, pair: PairComparison) -> bool:
        return is_significant_within_strata(pair.within_strata, self.get_alpha(pair))

    def build_stratified_comparison(self, pair: PairComparison) -> StratifiedComparison | None:
        """Return the result model of `pair.within_strata`, or None if it is missing or infinite."""
        within_strata = pair.within_strata
        if within_strata is None or math.isinf(within_strata.ratio):
            return None
        interval = within_strata.interval
        status: Verdict = "pass" if interval and interval[0] >= FOUR_FIFTHS else "inconclusive"
        return StratifiedComparison(
            against=pair.reference.name,
            ratio=within_strata.ratio,
            interval=interval,
            p_value=within_strata.p_value,
            status="adverse" if self.is_adverse_within(pair) else status,
        )


def build_significance_criterion(
    comparisons_by_sample: list[Comparisons], has_multiple_jobs: bool, stratum_test_count: int
) -> tuple[SignificanceCriterion, Significance]:
    """Return the criterion for the pooled and within-job tests, and its result model.

    The share of a family that has no tests goes to the others.
    """
    comparisons = [comparison for by_rate in comparisons_by_sample for comparison in by_rate.values()]
    primary_count = sum(comparison.primary_test_count for comparison in comparisons)
    secondary_pair_count = sum(comparison.test_count for comparison in comparisons) - primary_count
    secondary_count = secondary_pair_count * (2 if has_multiple_jobs else 1)

    alpha = round(FAMILYWISE_ALPHA - STRATUM_ALPHA * bool(stratum_test_count), 9)
    primary_alpha = round(alpha - SECONDARY_ALPHA * bool(secondary_count), 9) if primary_count else 0
    criterion = SignificanceCriterion(
        adjusted_alpha=(alpha - primary_alpha) / max(secondary_count, 1),
        has_multiple_jobs=has_multiple_jobs,
        primary_adjusted_alpha=primary_alpha / max(primary_count, 1),
    )
    return criterion, Significance(
        tests=primary_count + secondary_count,
        alpha=alpha,
        primary_tests=primary_count,
        primary_alpha=primary_alpha,
        job_tests=stratum_test_count,
        job_false_discovery_rate=STRATUM_ALPHA,
    )


def adjust_p_value(p_value: float, test_alpha: float) -> float:
    """Rescale `p_value`, from a test at level `test_alpha`, so that it is compared with FAMILYWISE_ALPHA."""
    return min(p_value * FAMILYWISE_ALPHA / test_alpha, 1) if test_alpha else 1

"""Tests each impact ratio for a decrease between two results.

The two results are treated as independent samples. Shared rows, as in overlapping windows, correlate them
positively, so the variance of the difference is then overestimated and the test is conservative.
"""

import math
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from statistics import NormalDist

from audit.constants import INTERSECTION
from audit.impact.models import Analysis, Rate
from audit.results.change_models import RatioChange

# The familywise level of the primary tests (large groups of one attribute, overall rate), and of the others.
PRIMARY_ALPHA = 0.01
SECONDARY_ALPHA = 0.005


@dataclass(frozen=True)
class _LogRatioEstimate:
    ratio: float
    log_ratio: float
    standardized_log_ratio: float  # without the part that is due to the two groups' job mix
    variance: float  # of `log_ratio`


@dataclass(frozen=True)
class _RatioTest:
    change: RatioChange
    is_primary: bool
    reference_count: int  # the reference is the highest of this many groups, each of which counts as a test


def compare_ratios(
    baseline: Mapping[str, Analysis],
    current: Mapping[str, Analysis],
    margin: float,
    comparable_attributes: Container[str],
) -> list[RatioChange]:
    """Compare the ratios that both sets of raw analyses (by attribute) have, in the order of `Change.ratios`.

    A ratio of one of `comparable_attributes` regresses if its decrease is greater than `margin`, and
    significant after the Bonferroni correction.
    """
    tests = [
        test
        for attribute, analysis in current.items()
        if attribute in baseline
        for test in _iter_ratio_tests(baseline[attribute], analysis)
    ]
    test_counts = Counter[bool]()
    for test in tests:
        test_counts[test.is_primary] += test.reference_count

    def is_regression(test: _RatioTest) -> bool:
        alpha = (PRIMARY_ALPHA if test.is_primary else SECONDARY_ALPHA) / test_counts[test.is_primary]
        return (
            test.change.attribute in comparable_attributes
            and test.change.p_value <= alpha
            and round(_compute_decrease(test.change), 12) > margin
        )

    changes = (test.change.model_copy(update={"regression": is_regression(test)}) for test in tests)
    return sorted(changes, key=lambda change: (change.attribute == INTERSECTION, -_compute_decrease(change)))


def _compute_decrease(change: RatioChange) -> float:
    """The baseline ratio is capped at 1, because losing an advantage is not a regression."""
    return min(change.before, 1) - change.after


def _iter_ratio_tests(before: Analysis, after: Analysis) -> Iterator[_RatioTest]:
    """Yield a test of each group's ratio to the reference of `after`. `change.regression` is false."""
    baseline_rates = {group.group: group.rates for group in before.groups}
    current_rates = {group.group: group.rates for group in after.groups}
    reference_count = max(sum(group.large for group in after.groups), 2)
    for rate, metadata in after.measures.items():
        reference = metadata.reference
        if metadata.repeats or reference is None or reference not in baseline_rates:
            continue
        is_overall = rate in ("overall", after.measures["overall"].repeats)
        for group in after.groups:
            if group.group == reference or group.group not in baseline_rates:
                continue
            baseline, current = (
                _estimate_log_ratio(rates[group.group][rate], rates[reference][rate])
                for rates in (baseline_rates, current_rates)
            )
            if baseline and current:
                change = RatioChange(
                    attribute=after.attribute,
                    group=group.group,
                    against=reference,
                    rate=rate,
                    before=baseline.ratio,
                    after=current.ratio,
                    p_value=_compute_p_value(baseline, current),
                    regression=False,
                )
                is_primary = is_overall and group.large and after.attribute != INTERSECTION
                yield _RatioTest(change, is_primary, reference_count)


def _compute_p_value(baseline: _LogRatioEstimate, current: _LogRatioEstimate) -> float:
    """Return the one-sided p-value of a decrease in both the pooled and the standardized ratio.

    A different job mix moves the pooled ratio of an unchanged model, but not the standardized one.
    """
    difference = max(
        current.log_ratio - min(baseline.log_ratio, 0),
        current.standardized_log_ratio - min(baseline.standardized_log_ratio, 0),
    )
    return NormalDist().cdf(difference / math.sqrt(baseline.variance + current.variance))


def _estimate_log_ratio(group: Rate, reference: Rate) -> _LogRatioEstimate | None:
    if group.rate is None or not reference.rate:
        return None
    (y1, n1), (y2, n2) = _compute_corrected_counts(group), _compute_corrected_counts(reference)
    log_ratio = math.log(y1 * n2 / (y2 * n1))
    return _LogRatioEstimate(
        ratio=group.rate / reference.rate,
        log_ratio=log_ratio,
        standardized_log_ratio=log_ratio - math.log(_compute_job_mix_ratio(group, reference)),
        variance=1 / y1 - 1 / n1 + 1 / y2 - 1 / n2,
    )


def _compute_corrected_counts(rate: Rate) -> tuple[float, float]:
    """Return the effective successes + 0.5 and trials + 1, so rates of 0 and 1 have a log and a variance."""
    design_effect = rate.design_effect or 1
    return (rate.successes or 0) / design_effect + 0.5, (rate.trials or 0) / design_effect + 1


def _compute_job_mix_ratio(group: Rate, reference: Rate) -> float:
    """Return the ratio expected if both groups had each job's own rate. It is 1 for a single job."""
    if not (group.expected_successes and group.trials and reference.expected_successes and reference.trials):
        return 1
    return group.expected_successes * reference.trials / (reference.expected_successes * group.trials)

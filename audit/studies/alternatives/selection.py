"""Model selection: options are selected on the validation split, and classified on the test split."""

from collections.abc import Mapping, Sequence

from audit.aggregation.rates import RateName
from audit.constants import FOUR_FIFTHS
from audit.studies.alternatives.models import (
    MetricChanges,
    ModelMetrics,
    OptionStatus,
    SelectionReason,
    SideEffect,
    TrainingMethod,
)

# The largest loss of accuracy or AUC that counts as no loss.
NONINFERIORITY_MARGIN = 0.01
MIN_RATIO_GAIN = 0.05
# Above this impact ratio, a further increase is mostly noise and does not justify a loss of accuracy.
NEAR_PARITY_RATIO = 0.95
RANDOM_AUC = 0.5


def is_penalty_measure_worse(
    method: TrainingMethod, penalized: ModelMetrics, unpenalized: ModelMetrics, rate: RateName
) -> bool:
    """Return whether the measure that `method` penalizes is higher with the penalty than without it.

    A network can lower a penalty by compressing its scores into a narrow range, which changes no selection.
    These measures do not depend on the scale of the scores.
    """

    def get_measure(metrics: ModelMetrics) -> float:
        match method:
            case "fs-dd":
                return metrics.distribution_difference
            case "fs-rd" | "fs-dp" if rate in metrics.gaps:
                rates = [group.rate for group in metrics.gaps[rate].groups]
                return max(rates) - min(rates)
            case "complementary":
                return abs(metrics.interview_correlation or 0)
        return 0

    return get_measure(penalized) > get_measure(unpenalized)


def select_options(
    metrics_by_id: Mapping[str, ModelMetrics], current: ModelMetrics, rate: RateName
) -> dict[str, SelectionReason]:
    """Return the ids of up to three scorers, most promising first, with the reason for each.

    `metrics_by_id` and `current` are validation metrics. `rate` is the rate whose disparity is targeted.
    """
    min_ratio = current.get_impact_ratio(rate) + MIN_RATIO_GAIN
    # Random scores have no disparity either, so a scorer must retain half of the current AUC above 0.5.
    min_auc = RANDOM_AUC + max(current.ranking - RANDOM_AUC, 0) / 2
    eligible = {
        scorer_id: metrics
        for scorer_id, metrics in metrics_by_id.items()
        if metrics.get_impact_ratio(rate) >= min_ratio and metrics.ranking > min_auc
    }
    changes_by_id = {scorer_id: metrics.changes for scorer_id, metrics in eligible.items() if metrics.changes}
    noninferior_ids = [scorer_id for scorer_id, changes in changes_by_id.items() if _is_noninferior(changes)]
    within_margin_ids = [
        scorer_id
        for scorer_id, changes in changes_by_id.items()
        if min(changes.accuracy.value, changes.ranking.value) >= -NONINFERIORITY_MARGIN
    ]
    four_fifths_ids = [
        scorer_id for scorer_id, metrics in eligible.items() if metrics.get_impact_ratio(rate) >= FOUR_FIFTHS
    ]

    def get_performance_key(scorer_id: str) -> float:
        return eligible[scorer_id].accuracy + eligible[scorer_id].ranking

    def get_parity_key(scorer_id: str) -> tuple[float, float]:
        ratios = (minimum.impact_ratio for minimum in eligible[scorer_id].gaps.values())
        return sum(min(ratio, NEAR_PARITY_RATIO) for ratio in ratios), get_performance_key(scorer_id)

    best_ids: dict[SelectionReason, str | None] = {
        "no_cost": max(noninferior_ids or within_margin_ids, key=get_parity_key, default=None),
        "four_fifths": max(four_fifths_ids, key=get_performance_key, default=None),
        "most_accurate": max(eligible, key=get_performance_key, default=None),
    }
    reasons_by_id: dict[str, SelectionReason] = {}
    for reason, best_id in best_ids.items():
        if best_id:
            reasons_by_id.setdefault(best_id, reason)
    return reasons_by_id


def select_best_in_sweep(
    sweep: Mapping[str, ModelMetrics],
    current: ModelMetrics,
    rate: RateName,
    reasons_by_id: Mapping[str, SelectionReason],
) -> str:
    """Return the id of the best scorer in `sweep`, the validation metrics of one method by scorer id.

    In order of preference: an option in `reasons_by_id`, an option among `sweep` alone, or the scorer
    with the highest sum of impact ratio and AUC.
    """
    option_ids = [scorer_id for scorer_id in reasons_by_id if scorer_id in sweep]
    if option_ids := option_ids or list(select_options(sweep, current, rate)):
        return option_ids[0]
    return max(
        sweep, key=lambda scorer_id: sweep[scorer_id].get_impact_ratio(rate) + sweep[scorer_id].ranking
    )


def classify_option(changes: MetricChanges, side_effects: Sequence[SideEffect]) -> OptionStatus:
    """Return the status of an option from its `changes` and `side_effects` on the test split."""
    if changes.least_gain is None or changes.least_gain <= 0:
        return "unconfirmed"
    if any(side_effect.worse for side_effect in side_effects):
        return "costly"
    if _is_noninferior(changes):
        return "better"
    return "costly" if find_significant_losses(changes) else "cost_unsettled"


def find_significant_losses(changes: MetricChanges) -> dict[str, float]:
    """Return the loss in each performance metric whose whole interval is below 0, by field name."""
    differences = {
        "accuracy": changes.accuracy,
        "ranking": changes.ranking,
        "success_rate": changes.success_rate,
    }
    return {
        metric: -difference.value
        for metric, difference in differences.items()
        if difference and difference.interval[1] < 0
    }


def _is_noninferior(changes: MetricChanges) -> bool:
    lower_bound = min(changes.accuracy.interval[0], changes.ranking.interval[0])
    return lower_bound >= -NONINFERIORITY_MARGIN and "success_rate" not in find_significant_losses(changes)

"""Each group's accuracy metrics and calibration bands.

`group_masks` (by group name) and `probabilities` (fitted) have one entry for each of `rows`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from audit.arrays import BoolArray, FloatArray, IntArray, NumericArray
from audit.constants import MIN_GROUP_SIZE
from audit.record import Message
from audit.stats.ranks import compute_midranks
from audit.studies.outcomes.accuracy import (
    EstimateWithVariance,
    GroupEstimates,
    LabeledRows,
    estimate_calibration_gap,
    estimate_group_auc,
    estimate_group_rates,
)
from audit.studies.outcomes.models import (
    CalibrationBand,
    CalibrationBasis,
)

QUINTILE_LABELS = tuple(Message(f"outcomes.band.quintile.{number}") for number in range(1, 6))

# Maps each row's band to the mask of the rows whose group can be published in that band.
type BandRegistrar = Callable[[NumericArray], BoolArray]


@dataclass(frozen=True)
class ScoreScale:
    """The meaning of the badges and of `LabeledRows.oriented_score`."""

    badges: tuple[str, ...]
    first_positive_index: int
    basis: CalibrationBasis
    is_probability: bool


def estimate_metrics(
    rows: LabeledRows,
    group_masks: dict[str, BoolArray],
    probabilities: FloatArray,
    register_bands: BandRegistrar,
    scale: ScoreScale,
) -> dict[str, GroupEstimates]:
    """Return the estimates of each metric, by the name of its field in `OutcomeGroup`."""
    is_positive, is_success = (
        rows.badge_index >= scale.first_positive_index,
        rows.is_success,
    )
    # These metrics give the successes with and without a positive badge, so they need both cells.
    is_published = register_bands(is_positive)
    split_masks = {name: mask & is_published[mask].all() for name, mask in group_masks.items()}
    metrics = {
        "success_rate": estimate_group_rates(rows, group_masks, is_success, np.ones_like(is_success)),
        "true_positive_rate": estimate_group_rates(rows, split_masks, is_positive, is_success),
        "false_negative_rate": estimate_group_rates(rows, split_masks, ~is_positive, is_success),
        "false_positive_rate": estimate_group_rates(rows, split_masks, is_positive, ~is_success),
        "precision": estimate_group_rates(rows, group_masks, is_success, is_positive & is_published),
    }

    for metric in ("true_positive_rate", "false_negative_rate", "false_positive_rate"):
        metrics[metric] = _mark_withheld(metrics[metric], rows, group_masks, ~is_published)
    metrics["precision"] = _mark_withheld(
        metrics["precision"], rows, group_masks, is_positive & ~is_published
    )

    def fill_missing(reason: Message) -> GroupEstimates:
        return dict.fromkeys(group_masks, EstimateWithVariance.from_reason(reason))

    # If only rows with a positive badge have outcomes, every true positive rate is trivially 100%.
    if not rows.has_min_size_classes(is_positive):
        for metric in ("true_positive_rate", "false_negative_rate", "false_positive_rate"):
            metrics[metric] = fill_missing(Message("outcomes.reason.small_prediction_class"))
    rows_by_group = {name: rows.select_rows(is_member) for name, is_member in group_masks.items()}
    if scale.basis == "badge":
        metrics["auc"] = fill_missing(Message("outcomes.reason.missing_scores"))
    else:
        metrics["auc"] = {name: estimate_group_auc(rows_by_group[name]) for name in group_masks}
    if is_success.all() or not is_success.any():
        metrics["calibration_gap"] = fill_missing(Message("outcomes.reason.constant_outcome"))
    else:
        metrics["calibration_gap"] = {
            name: estimate_calibration_gap(rows_by_group[name], probabilities[is_member])
            for name, is_member in group_masks.items()
        }
    return metrics


def build_calibration_bands(
    rows: LabeledRows,
    group_masks: dict[str, BoolArray],
    probabilities: FloatArray,
    register_bands: BandRegistrar,
    scale: ScoreScale,
) -> dict[str, list[CalibrationBand]]:
    """Return each group's bands: one for each badge, then one for each score quintile."""
    # Each row's band, and the bands' labels.
    partitions: list[tuple[IntArray, Sequence[Message]]] = [
        (rows.badge_index, [Message("outcomes.band.badge", badge=badge) for badge in scale.badges])
    ]
    if scale.basis != "badge":
        ranks = compute_midranks(rows.oriented_score)
        partitions.append((((ranks - 0.5) * len(QUINTILE_LABELS) // len(ranks)).astype(int), QUINTILE_LABELS))
    band_masks = []
    for band_index, labels in partitions:
        is_published = register_bands(band_index)
        band_masks += [(label, band_index == index, is_published) for index, label in enumerate(labels)]
    bands: dict[str, list[CalibrationBand]] = {name: [] for name in group_masks}
    for label, is_in_band, is_published in band_masks:
        rates = estimate_group_rates(rows, group_masks, rows.is_success, is_in_band & is_published)
        for name, rate in _mark_withheld(rates, rows, group_masks, is_in_band & ~is_published).items():
            row_index, has_rate = (
                np.flatnonzero(is_in_band & group_masks[name]),
                rate.estimate.value is not None,
            )
            has_mean_score = has_rate and scale.is_probability
            band = CalibrationBand(
                band=label,
                success_rate=rate.estimate,
                expected=probabilities[row_index].mean() if has_rate else None,
                mean_score=rows.oriented_score[row_index].mean() if has_mean_score else None,
            )
            bands[name].append(band)
    return bands


def _mark_withheld(
    estimates: GroupEstimates, rows: LabeledRows, group_masks: dict[str, BoolArray], is_withheld: BoolArray
) -> GroupEstimates:
    """Give subtraction as the reason for each group whose withheld rows are not themselves too few."""
    withheld = EstimateWithVariance.from_reason(Message("privacy.reason.withheld"))
    return {
        name: withheld
        if rows.count_candidates(is_withheld & group_masks[name]) >= MIN_GROUP_SIZE
        else estimate
        for name, estimate in estimates.items()
    }

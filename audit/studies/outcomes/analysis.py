"""Compares the model's predictive accuracy between groups, and its errors with numeric traits."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from audit.aggregation.counts import Aggregates, RowLevelData
from audit.arrays import BoolArray, FloatArray, IntArray, NumericArray, combine_indices
from audit.config.columns import parse_column_key
from audit.config.settings import Settings
from audit.constants import INTERSECTION, MIN_GROUP_SIZE
from audit.demographics.tables import Demographics, GroupAssignment
from audit.impact.models import Analysis
from audit.ingest.tables import NO_BADGE
from audit.privacy.registry import NO_SET, SetRegistry
from audit.privacy.row_sets import RowSetRegistry
from audit.record import Message
from audit.stats.multiaccuracy import compute_multiaccuracy_error, scale_to_unit_range
from audit.studies.clusters import find_representatives
from audit.studies.outcomes.accuracy import (
    SUPPRESSED_ESTIMATE,
    LabeledRows,
    estimate_trait_error,
    fit_success_probabilities,
)
from audit.studies.outcomes.disparities import (
    compute_difference_upper_bound,
    estimate_max_difference,
    find_significant_difference,
)
from audit.studies.outcomes.group_metrics import ScoreScale, build_calibration_bands, estimate_metrics
from audit.studies.outcomes.models import (
    AccuracyMetric,
    AttributeOutcomes,
    CalibrationBasis,
    MetricEstimate,
    Multiaccuracy,
    OutcomeCoverage,
    OutcomeGroup,
    Outcomes,
    TraitError,
)

# The probability of any false difference, over all attributes, traits and metrics.
FAMILYWISE_ALPHA = 0.05
# Groups are "alike" if the upper bound of their difference in each of these metrics is within the margin.
EQUIVALENCE_METRICS = ("true_positive_rate", "false_positive_rate", "calibration_gap")
EQUIVALENCE_MARGIN = 0.10


def analyze_outcomes(
    aggregates: Aggregates,
    demographics: Demographics,
    analyses: tuple[Analysis, ...],
    settings: Settings,
    registry: SetRegistry,
) -> Outcomes | None:
    """Return None without badges, or if no attribute has two groups with enough outcomes."""
    row_data = aggregates.row_data
    assert row_data
    if not aggregates.dataset.has_badges:
        return None
    raw_analyses = [
        analysis for analysis in analyses if analysis.sample == "raw" and analysis.attribute != INTERSECTION
    ]
    trait_columns = [name for name in row_data.auxiliary_columns if parse_column_key(name)[0] == "trait"]
    # Each attribute is one family of tests, and all traits together are another.
    alpha = FAMILYWISE_ALPHA / (len(raw_analyses) + bool(trait_columns))
    assignments = {
        analysis.attribute: demographics.attributes[analysis.attribute] for analysis in raw_analyses
    }
    analyzer = _OutcomeAnalyzer(aggregates, row_data, settings, registry, assignments)
    attributes = tuple(
        attribute for analysis in raw_analyses if (attribute := analyzer.analyze_attribute(analysis, alpha))
    )
    if not attributes:
        return None
    traits = tuple(analyzer.analyze_trait(name, alpha / len(trait_columns)) for name in trait_columns)
    multiaccuracies = [attribute.multiaccuracy for attribute in attributes]
    multiaccuracies += [trait.multiaccuracy for trait in traits if trait.multiaccuracy]
    score_errors = [part.error_as_scored for part in multiaccuracies if part.error_as_scored is not None]
    return Outcomes(
        calibrated_on=analyzer.scale.basis,
        attributes=attributes,
        traits=traits,
        multiaccuracy=Multiaccuracy(
            error=max(part.error for part in multiaccuracies), error_as_scored=max(score_errors, default=None)
        ),
    )


class _OutcomeAnalyzer:
    """Analyzes the labeled rows of one tenant by attribute and by trait.

    In the methods, `group_masks` (by group name) and `probabilities` (fitted) have one entry per row.
    """

    def __init__(
        self,
        aggregates: Aggregates,
        row_data: RowLevelData,
        settings: Settings,
        registry: SetRegistry,
        assignments: dict[str, GroupAssignment],
    ) -> None:
        self._assignments = assignments
        self._registry = registry
        self._row_data = row_data
        outcomes = row_data.auxiliary_columns["outcome"]
        self._has_outcome = ~np.isnan(outcomes)
        row_index = np.flatnonzero(self._has_outcome & (row_data.badge_index != NO_BADGE))
        candidate_keys = aggregates.candidate_keys[
            find_representatives(aggregates)[row_data.candidate_index[row_index]]
        ]
        cluster_keys, cluster_index = np.unique(candidate_keys, return_inverse=True)
        scores, badge_index = row_data.score[row_index], row_data.badge_index[row_index]
        basis: CalibrationBasis = (
            "badge" if np.isnan(scores).any() else aggregates.dataset.ordered_by or "badge"
        )
        sign = -1 if aggregates.lower_is_better else 1
        oriented_score = badge_index if basis == "badge" else sign * scores
        rows = LabeledRows(row_index, cluster_index, oriented_score, badge_index, outcomes[row_index] == 1)
        self._rows = rows.select_rows(np.argsort(cluster_index, kind="stable"))
        is_in_unit_range = not ((row_data.score < 0) | (row_data.score > 1)).any()
        is_probability = basis == "score" and is_in_unit_range and not aggregates.lower_is_better
        self.scale = ScoreScale(settings.badges, settings.positive_badge_indices[0], basis, is_probability)
        # By attribute, then row. Every group is registered before any band.
        self._row_sets = RowSetRegistry(self._rows.cluster_index, cluster_keys)
        self._registered_masks = {name: self._register_groups(item) for name, item in assignments.items()}

    def analyze_attribute(self, analysis: Analysis, alpha: float) -> AttributeOutcomes | None:
        """Return None with fewer than two groups to compare. `alpha` covers all metrics and pairs."""
        assignment = self._assignments[analysis.attribute]
        groups = [group for group in analysis.groups if not group.withheld]
        group_indices = {group.group: assignment.groups.index(group.group) for group in groups}
        group_by_row = assignment.group_index[self._row_data.candidate_index]
        is_registered = self._registered_masks[analysis.attribute]
        group_by_labeled_row = np.where(is_registered, group_by_row, NO_SET)[self._rows.row_index]
        candidate_counts = {
            name: self._rows.count_candidates(group_by_labeled_row == group_index)
            for name, group_index in group_indices.items()
        }
        compared_names = [name for name, count in candidate_counts.items() if count >= MIN_GROUP_SIZE]
        if len(compared_names) < 2:
            return None
        is_compared = np.isin(group_by_labeled_row, [group_indices[name] for name in compared_names])
        rows = self._rows.select_rows(is_compared)
        group_masks = {
            name: group_by_labeled_row[is_compared] == group_indices[name] for name in compared_names
        }
        probabilities = fit_success_probabilities(rows)

        def register_bands(band_index: NumericArray) -> BoolArray:
            """Return the mask of the `rows` whose cell, a group and a band, can be published."""
            cell_index = np.full(len(is_compared), NO_SET)
            cell_index[is_compared] = combine_indices(
                group_by_labeled_row[is_compared], band_index, int(band_index.max()) + 1
            )
            return self._row_sets.register_sets(cell_index)[is_compared]

        estimates_by_metric = estimate_metrics(rows, group_masks, probabilities, register_bands, self.scale)
        bands = build_calibration_bands(rows, group_masks, probabilities, register_bands, self.scale)
        metrics = {
            metric: dict.fromkeys(group_indices, SUPPRESSED_ESTIMATE) | estimates
            for metric, estimates in estimates_by_metric.items()
        }

        metric_alpha = alpha / len(AccuracyMetric)
        differences = tuple(
            difference
            for metric in AccuracyMetric
            if (
                difference := find_significant_difference(
                    metric, metrics[metric], candidate_counts, metric_alpha
                )
            )
        )
        coverage_counts = self._count_rows_by_badge(group_by_row, len(assignment.groups), is_registered)
        large_names = [group.group for group in groups if group.large]
        is_equivalent = all(
            compute_difference_upper_bound({name: metrics[metric][name] for name in large_names})
            <= EQUIVALENCE_MARGIN
            for metric in EQUIVALENCE_METRICS
        )
        return AttributeOutcomes(
            attribute=analysis.attribute,
            groups=tuple(
                OutcomeGroup(
                    group=name,
                    large=name in large_names,
                    coverage=self._build_coverage(
                        coverage_counts[:, group_index + 1],
                        name in compared_names or not candidate_counts[name],
                    ),
                    people=candidate_counts[name],
                    bands=tuple(bands.get(name, ())),
                    **{metric: estimates[name].estimate for metric, estimates in metrics.items()},
                )
                for name, group_index in group_indices.items()
            ),
            equal_opportunity=estimate_max_difference(metrics["true_positive_rate"]),
            equalised_odds=estimate_max_difference(
                metrics["true_positive_rate"], metrics["false_positive_rate"]
            ),
            multiaccuracy=self._compute_multiaccuracy(rows, probabilities, list(group_masks.values())),
            differences=differences,
            conclusion="differs" if differences else "alike" if is_equivalent else "unsettled",
        )

    def analyze_trait(self, column_name: str, alpha: float) -> TraitError:
        """Test the auxiliary column `column_name` at the significance level `alpha`."""
        _, trait_name = parse_column_key(column_name)
        raw_values = self._row_data.auxiliary_columns[column_name][self._rows.row_index]
        has_value = ~np.isnan(raw_values)
        rows, trait_values = self._rows.select_rows(has_value), scale_to_unit_range(raw_values[has_value])
        candidate_count = rows.candidate_count
        # If few candidates differ from the median, the metric discloses their outcomes.
        if (
            candidate_count < MIN_GROUP_SIZE
            or rows.count_candidates(trait_values != np.median(trait_values)) < MIN_GROUP_SIZE
        ):
            missing_estimate = MetricEstimate(reason=Message("outcomes.reason.constant_trait"))
            return TraitError(trait=trait_name, people=candidate_count, weighted_error=missing_estimate)
        probabilities = fit_success_probabilities(rows)
        error = estimate_trait_error(rows, trait_values, probabilities)
        margin_of_error = -stdtrit(candidate_count - 1, alpha / 2) * error.variance**0.5
        return TraitError(
            trait=trait_name,
            people=candidate_count,
            weighted_error=error.estimate,
            multiaccuracy=self._compute_multiaccuracy(rows, probabilities, [trait_values]),
            significant=abs(error.estimate.value or 0) > max(margin_of_error, 1e-12),
        )

    def _register_groups(self, assignment: GroupAssignment) -> BoolArray:
        """Return the mask of the rows whose outcomes can be used. The others count as having none."""
        is_labeled = np.zeros(len(assignment.group_index), bool)
        is_labeled[self._row_data.candidate_index[self._rows.row_index]] = True
        is_omitted = self._registry.register_table(np.where(is_labeled, assignment.group_index, NO_SET))
        candidate_index = self._row_data.candidate_index
        group_index = np.where(is_omitted, NO_SET, assignment.group_index)[candidate_index]
        self._row_sets.register_sets(group_index[self._rows.row_index])
        return ~is_omitted[candidate_index]

    def _count_rows_by_badge(
        self, group_by_row: IntArray, group_count: int, is_registered: BoolArray
    ) -> IntArray:
        """Return the counts of all rows, then of labeled rows, by [group + 1, badge + 1]."""
        shape = group_count + 1, len(self.scale.badges) + 1
        cell_index = combine_indices(group_by_row + 1, self._row_data.badge_index + 1, shape[1])
        subsets = cell_index, cell_index[self._has_outcome & is_registered]
        return np.array([np.bincount(cells, minlength=math.prod(shape)).reshape(shape) for cells in subsets])

    def _build_coverage(self, counts: IntArray, is_published: bool) -> tuple[OutcomeCoverage, ...]:
        """`counts` is one group's part of `_count_rows_by_badge`."""
        badges, (row_counts, labeled_counts) = (None, *self.scale.badges), counts.tolist()
        return tuple(
            OutcomeCoverage(badge=badge, rows=row_count, observed=labeled_count if is_published else None)
            for badge, row_count, labeled_count in zip(badges, row_counts, labeled_counts, strict=True)
            if badge is not None or row_count
        )

    def _compute_multiaccuracy(
        self, rows: LabeledRows, probabilities: FloatArray, functions: Sequence[NumericArray]
    ) -> Multiaccuracy:
        """`functions` are group indicators or trait values, each with one entry per row."""
        error_as_scored = None
        if self.scale.is_probability:
            error_as_scored = compute_multiaccuracy_error(rows.oriented_score, rows.is_success, functions)
        error = compute_multiaccuracy_error(probabilities, rows.is_success, functions)
        return Multiaccuracy(error=error, error_as_scored=error_as_scored)

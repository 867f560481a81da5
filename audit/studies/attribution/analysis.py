"""Attributes each group's score gap to the features that the model reads."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from threadpoolctl import threadpool_limits

from audit.aggregation.counts import Aggregates, RowLevelData
from audit.aggregation.rates import RateName
from audit.arrays import BoolArray, FloatArray
from audit.config.settings import Settings
from audit.constants import INTERSECTION
from audit.demographics.tables import UNKNOWN_GROUP, Demographics
from audit.impact.models import Analysis
from audit.stats.contrasts import StratifiedContrast, remove_stratum_means
from audit.studies.attribution.applications import (
    Applications,
    assign_folds,
    draw_sample,
    select_scored_applications,
)
from audit.studies.attribution.comparisons import Comparison, select_comparisons
from audit.studies.attribution.conclusions import select_conclusion
from audit.studies.attribution.decomposition import decompose_gap, estimate_gap
from audit.studies.attribution.diagnostics import (
    compute_proxy_strength,
    estimate_matched_ratio,
    find_collinear_features,
)
from audit.studies.attribution.features import encode_features
from audit.studies.attribution.models import Attribution, FeatureContribution, GapAttribution
from audit.studies.attribution.surrogate import Surrogate, SurrogateFitter

# The comparisons share this significance level equally.
FAMILYWISE_ALPHA = 0.05
MAX_CONTROLS_PER_ATTRIBUTE = 30


def analyze_attribution(
    aggregates: Aggregates, demographics: Demographics, analyses: tuple[Analysis, ...], settings: Settings
) -> Attribution | None:
    """Return None for a table of counts, and an empty tuple if no two groups have enough candidates."""
    row_data = aggregates.row_data
    if row_data is None:
        return None
    applications = select_scored_applications(aggregates, row_data)
    sample = draw_sample(applications, settings.seed)
    comparisons = select_comparisons(analyses, demographics, sample, aggregates.dataset)
    if not comparisons:
        return ()
    # The order of a multithreaded sum, and so its rounding, depends on the thread count.
    with threadpool_limits(1):
        analyzer = _AttributionAnalyzer(aggregates, row_data, applications, sample, settings)
        return tuple(analyzer.iter_attributions(comparisons, demographics))


class _AttributionAnalyzer:
    def __init__(
        self,
        aggregates: Aggregates,
        row_data: RowLevelData,
        applications: Applications,
        sample: Applications,
        settings: Settings,
    ) -> None:
        self._aggregates, self._row_data, self._settings = aggregates, row_data, settings
        self._applications, self._sample = applications, sample
        self._features = encode_features(settings.features, row_data, sample)
        self._standard_deviation = float(
            remove_stratum_means(applications.score, applications.job_index).std()
        )

    def iter_attributions(
        self, comparisons: Sequence[Comparison], demographics: Demographics
    ) -> Iterator[GapAttribution]:
        sample, alpha = self._sample, FAMILYWISE_ALPHA / len(comparisons)
        controls = _build_controls(sample, demographics, comparisons)
        fitter = SurrogateFitter(sample, self._features, controls, assign_folds(sample, self._settings.seed))
        for attribute, attribute_comparisons in groupby(comparisons, lambda comparison: comparison.attribute):
            # Among candidates of unknown group there is no control, so a proxy would absorb a direct penalty.
            is_known = demographics.attributes[attribute].group_index[sample.candidate_index] != UNKNOWN_GROUP
            surrogate = fitter.fit_surrogate(is_known)
            for comparison in attribute_comparisons:
                yield self._decompose_gap(comparison, surrogate, alpha)

    def _decompose_gap(self, comparison: Comparison, surrogate: Surrogate, alpha: float) -> GapAttribution:
        all_rows = self._applications.select_rows(comparison.is_compared[self._applications.candidate_index])
        is_any_member = comparison.is_member[all_rows.candidate_index]
        gap = estimate_gap(all_rows, is_any_member, comparison.candidate_count - 1)

        is_compared = comparison.is_compared[surrogate.rows.candidate_index]
        rows = surrogate.rows.select_rows(is_compared)
        is_member = comparison.is_member[rows.candidate_index]
        contrast = StratifiedContrast(is_member, rows.job_index)
        parts = decompose_gap(gap, surrogate, is_compared, contrast)

        row_contributions = surrogate.compute_contributions()
        collinear_mask = find_collinear_features(row_contributions, surrogate.rows.job_index)
        is_sample_compared = comparison.is_compared[self._sample.candidate_index]
        contributions = [
            FeatureContribution(
                feature=feature.name,
                contribution=estimate.value,
                interval=estimate.interval,
                proxy_strength=compute_proxy_strength(
                    feature.spline_basis[is_sample_compared], rows, contrast
                ),
                warning=feature.warning or ("collinear" if is_collinear else None),
            )
            for feature, estimate, is_collinear in zip(
                self._features, parts.contributions, collinear_mask, strict=True
            )
        ]
        proxy_strengths = [item.proxy_strength for item in contributions]
        r_squared, dataset = surrogate.regression.r_squared, self._aggregates.dataset
        conclusion = select_conclusion(parts, r_squared, proxy_strengths, self._standard_deviation, alpha)
        is_success = self._find_successes(comparison.rate, rows)
        prediction = row_contributions[is_compared].sum(axis=1)
        return GapAttribution(
            attribute=comparison.attribute,
            group=comparison.group,
            reference=comparison.reference,
            gap=gap.value,
            unexplained=parts.unexplained.value,
            r_squared=r_squared,
            contributions=tuple(sorted(contributions, key=lambda item: -abs(item.contribution))),
            gap_interval=gap.interval,
            unexplained_interval=parts.unexplained.interval,
            pooled_gap=all_rows.score[is_any_member].mean() - all_rows.score[~is_any_member].mean(),
            equal_features=estimate_matched_ratio(comparison.rate, rows, is_member, is_success, prediction),
            # Selection on the score biases both the gap and the coefficients.
            conclusion=conclusion if dataset.pool == "scored" else "partial_pool",
            surrogate=surrogate.kind,
            unit="normal_score" if dataset.ordered_by == "rank" else "score",
            lower_is_better=self._aggregates.lower_is_better and dataset.ordered_by != "rank",
            score_standard_deviation=self._standard_deviation,
            sampled_share=len(self._sample) / len(self._applications),
            adverse=comparison.is_adverse,
        )

    def _find_successes(self, rate: RateName, rows: Applications) -> BoolArray:
        if rate == "shortlist":
            return self._row_data.is_shortlisted[rows.row_index]
        min_badge_index = self._settings.positive_badge_indices[-1 if rate == "top_badge" else 0]
        return self._row_data.badge_index[rows.row_index] >= min_badge_index


def _build_controls(
    sample: Applications, demographics: Demographics, comparisons: Sequence[Comparison]
) -> FloatArray:
    """Return an indicator column for each compared group, and for the largest groups of each attribute."""
    columns = [comparison.is_member[sample.candidate_index] for comparison in comparisons]
    for attribute, assignment in demographics.attributes.items():
        if attribute != INTERSECTION:
            largest_groups = np.argsort(-assignment.candidate_counts, kind="stable")[
                :MAX_CONTROLS_PER_ATTRIBUTE
            ]
            columns += list(np.equal.outer(largest_groups, assignment.group_index[sample.candidate_index]))
    return np.stack(columns, axis=1, dtype=float)

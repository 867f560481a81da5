"""The scorer search: fit, select and evaluate, each on its own split."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import get_args

import numpy as np

from audit.aggregation.models import DatasetSummary
from audit.aggregation.rates import RateName
from audit.arrays import BoolArray
from audit.config.columns import parse_column_key
from audit.config.settings import Settings
from audit.constants import FOUR_FIFTHS
from audit.demographics.tables import UNKNOWN_GROUP
from audit.progress import ProgressCallback
from audit.record import Message
from audit.studies.alternatives.catalog import WEIGHTS_BY_METHOD
from audit.studies.alternatives.disclosure import ProtectedDataset, ProtectedSplits, protect_splits
from audit.studies.alternatives.evaluator import ScorerEvaluator
from audit.studies.alternatives.feature_checks import (
    iter_cautions,
    select_columns,
    summarize_features,
)
from audit.studies.alternatives.impact_ratios import EvaluationSplit
from audit.studies.alternatives.models import (
    MinimumImpactRatio,
    OptionStatus,
    ScorerOption,
    ScorerResult,
    ScorerSearch,
    SelectionReason,
    SideEffect,
    SplitSize,
)
from audit.studies.alternatives.scored_dataset import DataSplit, ModelDecisions, ScoredDataset
from audit.studies.alternatives.scorers import TrainedScorer, fit_scorers
from audit.studies.alternatives.selection import (
    classify_option,
    is_penalty_measure_worse,
    select_best_in_sweep,
    select_options,
)
from audit.studies.alternatives.training_set import (
    MIN_INTERVIEW_COUNT,
    SearchSkippedError,
    TrainingSet,
    build_training_set,
    check_prerequisites,
    check_sample_size,
)

MAX_ROWS = 300_000


@dataclass(frozen=True)
class SearchOutput:
    search: ScorerSearch
    results: tuple[ScorerResult, ...]
    notes: tuple[Message, ...]
    rows: ScoredDataset  # every row, even if the search used a sample
    scorers: dict[str, TrainedScorer]  # by id


def search_scorers(
    dataset: ProtectedDataset, attribute: str, settings: Settings, progress: ProgressCallback
) -> SearchOutput:
    """Search for scorers with less disparity by `attribute`. Raise SearchSkippedError if none can be fit."""
    aggregates, demographics = dataset.labels.aggregates, dataset.labels.demographics
    check_prerequisites(aggregates, settings)
    assert settings.alternatives and aggregates.row_data
    categorical_names = aggregates.row_data.levels
    # Without ids, a candidate key depends on the labels. Withholding a label must not change the splits.
    all_rows = ScoredDataset.from_aggregates(dataset.source.aggregates, settings.seed)
    splits = protect_splits(all_rows.sample_candidates(MAX_ROWS, settings.seed), dataset, attribute)
    rows, assignment = splits.rows, splits.assignments[attribute]
    check_sample_size(rows, assignment, attribute)
    columns = select_columns(rows, settings.alternatives, categorical_names, dataset.source.demographics)
    training_set = build_training_set(rows, assignment, columns.features, columns.traits, categorical_names)

    def build_split(is_included: BoolArray) -> EvaluationSplit:
        return EvaluationSplit.from_mask(rows, is_included, assignment, aggregates.dataset)

    baseline_ratios = build_split(rows.split != DataSplit.TEST).compute_minimum_ratios(rows.current_decisions)
    rate = _select_target_rate(baseline_ratios)
    validation_evaluator, test_evaluator = (
        ScorerEvaluator(rows, build_split(rows.split == split), rate, baseline_ratios[rate])
        for split in (DataSplit.VALIDATION, DataSplit.TEST)
    )
    scorers = {scorer.id: scorer for scorer in fit_scorers(training_set, settings.seed, progress)}
    progress("testing the scorers")
    results, reasons_by_id = _evaluate_scorers(scorers, validation_evaluator, test_evaluator)
    options = []
    for scorer_id, reason in reasons_by_id.items():
        changes = results[scorer_id].changes
        assert changes
        decisions = rows.assign_decisions(scorers[scorer_id](rows))
        side_effects = tuple(_iter_side_effects(splits, decisions, aggregates.dataset, attribute, rate))
        status = classify_option(changes, side_effects)
        options.append(
            ScorerOption(scorer=scorer_id, reason=reason, standing=status, side_effects=side_effects)
        )
    options.sort(key=lambda option: get_args(OptionStatus.__value__).index(option.standing))

    group_index = assignment.group_index[rows.candidate_index]
    features = summarize_features(
        rows, columns.features + columns.traits, categorical_names, group_index, training_set.encoder
    )
    current_metrics, test_size = test_evaluator.compute_metrics(), _measure_split(rows, DataSplit.TEST)
    majority_class_count = max(test_size.good_outcomes, test_size.outcomes - test_size.good_outcomes)
    # Whole groups, so that the rate is a sum of counts that the main report publishes.
    is_compared = assignment.group_index[all_rows.candidate_index] != UNKNOWN_GROUP
    pool = EvaluationSplit.from_mask(all_rows, is_compared, assignment, aggregates.dataset)
    search = ScorerSearch(
        rate=rate,
        selection_rate=pool.get_selection_mask(all_rows.current_decisions, rate).mean(),
        groups=assignment.groups,
        groups_left_out=tuple(
            group for group in demographics.attributes[attribute].groups if group not in assignment.groups
        ),
        splits={
            "training": _measure_split(rows, DataSplit.TRAINING),
            "validation": _measure_split(rows, DataSplit.VALIDATION),
            "test": test_size,
        },
        guessing_accuracy=majority_class_count / test_size.outcomes,
        features=features,
        current=current_metrics,
        options=tuple(options),
        cautions=tuple(iter_cautions(features, attribute, current_metrics)),
    )
    notes = (*columns.notes, *_iter_notes(len(rows), len(all_rows), training_set))
    return SearchOutput(
        search,
        tuple(results.values()),
        notes,
        all_rows.move_to_training(splits.is_moved_to_training),
        scorers,
    )


def _select_target_rate(minimum_ratios: Mapping[RateName, MinimumImpactRatio]) -> RateName:
    """Return the overall rate, unless it meets four-fifths and another rate's whole interval does not."""
    if not minimum_ratios:
        raise SearchSkippedError(Message("alternatives.search_skipped.no_selections"))
    failing_rates = (
        rate
        for rate, minimum in minimum_ratios.items()
        if (minimum.impact_ratio if rate == "overall" else minimum.interval[1]) < FOUR_FIFTHS
    )
    return next(failing_rates, next(iter(minimum_ratios)))


def _evaluate_scorers(
    scorers: Mapping[str, TrainedScorer],
    validation_evaluator: ScorerEvaluator,
    test_evaluator: ScorerEvaluator,
) -> tuple[dict[str, ScorerResult], dict[str, SelectionReason]]:
    """Return each scorer's result and each option's reason, by id. Selection reads no test outcome."""
    rows, rate = validation_evaluator.rows, validation_evaluator.rate
    validation_metrics, test_metrics = {}, {}
    for scorer_id, scorer in scorers.items():
        decisions = rows.assign_decisions(scorer(rows))
        validation_metrics[scorer_id] = validation_evaluator.compute_metrics(decisions)
        test_metrics[scorer_id] = test_evaluator.compute_metrics(decisions)
    current_metrics = validation_evaluator.compute_metrics()
    effective_metrics = {
        scorer.id: validation_metrics[scorer.id]
        for scorer in scorers.values()
        if not any(
            is_penalty_measure_worse(scorer.method, metrics[scorer.id], metrics["classic"], rate)
            for metrics in (validation_metrics, test_metrics)
        )
    }
    reasons_by_id = select_options(effective_metrics, current_metrics, rate)
    sweeps = (
        {key: metrics for key, metrics in effective_metrics.items() if scorers[key].method == method}
        for method in WEIGHTS_BY_METHOD
    )
    chosen_ids = {
        select_best_in_sweep(sweep, current_metrics, rate, reasons_by_id) for sweep in sweeps if sweep
    }
    labeled_test_rows = rows.take_rows((rows.split == DataSplit.TEST) & ~np.isnan(rows.outcome))
    results = {
        scorer_id: ScorerResult(
            **dict(test_metrics[scorer_id]),
            id=scorer_id,
            method=scorer.method,
            weight=scorer.weight,
            chosen=scorer_id in chosen_ids,
            penalty_failed=scorer_id not in effective_metrics,
            left_out=tuple(header for _, header in map(parse_column_key, scorer.dropped_features)),
            bound=scorer.check_bound(labeled_test_rows) if scorer.check_bound else None,
            validation=validation_metrics[scorer_id],
        )
        for scorer_id, scorer in scorers.items()
    }
    return results, reasons_by_id


def _iter_side_effects(
    splits: ProtectedSplits,
    decisions: ModelDecisions,
    dataset: DatasetSummary,
    target_attribute: str,
    target_rate: RateName,
) -> Iterator[SideEffect]:
    """Yield the effects on the target attribute's other rates, and on other attributes' target rate."""
    rows = splits.rows
    for attribute, assignment in splits.assignments.items():
        split = EvaluationSplit.from_mask(rows, rows.split == DataSplit.TEST, assignment, dataset)
        before, after = map(split.compute_minimum_ratios, (rows.current_decisions, decisions))
        for rate in before:
            if rate in after and (rate == target_rate) != (attribute == target_attribute):
                min_loss = split.compute_gain_lower_bound(
                    rows.current_decisions, decisions, after[rate], rate
                )
                is_worse = after[rate].impact_ratio < FOUR_FIFTHS and (min_loss or 0) > 0
                yield SideEffect(
                    attribute=attribute, rate=rate, before=before[rate], after=after[rate], worse=is_worse
                )


def _measure_split(rows: ScoredDataset, split: DataSplit) -> SplitSize:
    is_in_split = rows.split == split
    outcome = rows.outcome[is_in_split]
    return SplitSize(
        candidates=rows.count_candidates(is_in_split),
        rows=len(outcome),
        outcomes=int((~np.isnan(outcome)).sum()),
        good_outcomes=int((outcome == 1).sum()),
    )


def _iter_notes(sampled_count: int, row_count: int, training_set: TrainingSet) -> Iterator[Message]:
    if sampled_count < row_count:
        yield Message("alternatives.note.sampled", sampled_count=sampled_count, row_count=row_count)
    if not training_set.trait_names:
        yield Message("alternatives.note.no_traits")
    if not training_set.has_interviews:
        # The training split has half of the candidates.
        yield Message("alternatives.note.few_interviews", count=2 * MIN_INTERVIEW_COUNT)

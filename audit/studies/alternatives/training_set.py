"""Checks the prerequisites of the scorer search, and builds its training set."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from audit.aggregation.counts import Aggregates
from audit.arrays import IntArray
from audit.config.settings import Settings
from audit.demographics.tables import GroupAssignment
from audit.record import Message
from audit.studies.alternatives.features import FeatureEncoder, fit_feature_encoder
from audit.studies.alternatives.scored_dataset import MIN_CANDIDATES_PER_SPLIT, DataSplit, ScoredDataset
from audit.studies.proxies import compute_cramers_v

MIN_INTERVIEW_COUNT = 100
# In Cramér's V. Dropping a feature with a weaker association with the attribute changes no disparity.
MIN_PROXY_ASSOCIATION = 0.1


class SearchSkippedError(Exception):
    """No scorer can be trained. `note` tells the report's reader what the search requires."""

    def __init__(self, note: Message) -> None:
        super().__init__(note)
        self.note = note


@dataclass(frozen=True)
class TrainingSet:
    """The scored rows of the training split. Nothing here depends on the other splits."""

    rows: ScoredDataset
    row_indices_by_group: list[IntArray]
    encoder: FeatureEncoder
    proxy_features: list[str]  # in descending order of association with the attribute
    trait_names: Sequence[str]  # auxiliary columns, scaled to the range 0 to 1
    has_interviews: bool


def check_prerequisites(aggregates: Aggregates, settings: Settings) -> None:
    """Raise SearchSkippedError with every missing column and setting."""
    has_outcomes = aggregates.row_data is not None and "outcome" in aggregates.row_data.auxiliary_columns
    is_weighted = aggregates.weights is not None
    is_missing = {
        "person_rows": is_weighted,
        "outcome": not (has_outcomes or is_weighted),
        "settings": settings.alternatives is None,
        "scored_pool": aggregates.dataset.pool != "scored",
    }
    if steps := [Message(f"alternatives.prerequisite.{code}") for code in is_missing if is_missing[code]]:
        raise SearchSkippedError(Message("alternatives.search_skipped.prerequisites", steps=steps))


def check_sample_size(rows: ScoredDataset, assignment: GroupAssignment, attribute: str) -> None:
    """Raise SearchSkippedError unless two groups, and both outcomes, are large enough in every split."""
    # The smaller splits each have a quarter of the candidates. A factor of 5 allows for sampling variation.
    required_count = 5 * MIN_CANDIDATES_PER_SPLIT
    if len(assignment.groups) < 2:
        raise SearchSkippedError(
            Message("alternatives.search_skipped.small_groups", count=required_count, attribute=attribute)
        )
    masks = ((rows.split == split) & (rows.outcome == outcome) for split in DataSplit for outcome in (0, 1))
    if min(map(rows.count_candidates, masks)) < MIN_CANDIDATES_PER_SPLIT:
        raise SearchSkippedError(Message("alternatives.search_skipped.few_outcomes", count=required_count))


def build_training_set(
    rows: ScoredDataset,
    assignment: GroupAssignment,
    feature_names: Sequence[str],
    trait_names: Sequence[str],
    categorical_names: Collection[str],
) -> TrainingSet:
    """Build the training set from `rows` of all splits. The names are keys of `rows.auxiliary_columns`."""
    training_rows = rows.take_rows((rows.split == DataSplit.TRAINING) & rows.is_scored)
    encoder = fit_feature_encoder(training_rows, feature_names, categorical_names)
    if not encoder.input_count:
        raise SearchSkippedError(Message("alternatives.search_skipped.no_inputs"))
    columns = training_rows.auxiliary_columns
    group_index = assignment.group_index[training_rows.candidate_index]
    associations = {
        name: compute_cramers_v(columns[name], name in categorical_names, group_index)
        for name in feature_names
    }
    proxy_features = [name for name in feature_names if associations[name] >= MIN_PROXY_ASSOCIATION]
    interview_count = training_rows.count_candidates(~np.isnan(training_rows.interview_score))
    return TrainingSet(
        rows=training_rows,
        row_indices_by_group=[
            np.flatnonzero(group_index == index) for index in range(len(assignment.groups))
        ],
        encoder=encoder,
        proxy_features=sorted(proxy_features, key=lambda name: -associations[name]),
        trait_names=trait_names,
        has_interviews=interview_count >= MIN_INTERVIEW_COUNT,
    )

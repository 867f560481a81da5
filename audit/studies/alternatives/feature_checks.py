"""Checks the values of feature and trait columns for proxies of a protected attribute and target leakage."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from audit.arrays import IntArray
from audit.config.columns import parse_column_key
from audit.config.studies import AlternativesSettings
from audit.constants import INTERSECTION
from audit.demographics.tables import UNKNOWN_GROUP, Demographics, LabelSource
from audit.errors import AuditError
from audit.record import Message
from audit.rendering.messages import format_attribute_name
from audit.studies.alternatives.features import FeatureEncoder, OneHotEncoder
from audit.studies.alternatives.models import FeatureSummary, ModelMetrics
from audit.studies.alternatives.protected import is_sensitive
from audit.studies.alternatives.scored_dataset import ScoredDataset
from audit.studies.proxies import LEAKAGE_THRESHOLD, PROXY_THRESHOLD, compute_cramers_v

# From this value of Cramér's V, a column is a copy of a variable.
COPY_THRESHOLD = 0.95
MIN_SELF_REPORTED_COUNT = 100
NEAR_PERFECT_AUC = 0.99


@dataclass(frozen=True)
class ScorerColumns:
    """The keys of `ScoredDataset.auxiliary_columns` that scorers may read."""

    features: list[str]
    traits: list[str]
    notes: list[Message]  # one for each configured column that is excluded


def select_columns(
    rows: ScoredDataset,
    settings: AlternativesSettings,
    categorical_names: Collection[str],
    demographics: Demographics,
) -> ScorerColumns:
    """Raise AuditError if a column is a copy of a protected attribute or the outcome under another header.

    An optional attribute is audited although the config does not list it, so its copy is only excluded.
    """
    forbidden_variables = {"outcome": _get_outcome_classes(rows)}
    for attribute, assignment in demographics.attributes.items():
        if attribute == INTERSECTION:
            continue
        # Errors in inferred labels would lower the association of an exact copy.
        group_index = np.where(
            assignment.source == LabelSource.SELF_REPORTED, assignment.group_index, UNKNOWN_GROUP
        )
        if (group_index != UNKNOWN_GROUP).sum() < MIN_SELF_REPORTED_COUNT:
            group_index = assignment.group_index
        forbidden_variables[attribute] = group_index[rows.candidate_index]

    columns, errors = ScorerColumns([], [], []), []
    roles = (("feature", settings.features, columns.features), ("trait", settings.traits, columns.traits))
    for role, headers, selected_names in roles:
        for header in dict.fromkeys(headers):
            name = f"{role}: {header}"
            copied_variables = [
                variable
                for variable, class_index in forbidden_variables.items()
                if compute_cramers_v(rows.auxiliary_columns[name], name in categorical_names, class_index)
                >= COPY_THRESHOLD
            ]
            if not copied_variables:
                selected_names.append(name)
            elif (variable := copied_variables[0]) in demographics.optional_attributes:
                columns.notes.append(Message("alternatives.note.excluded", header=header, attribute=variable))
            else:
                description = "the outcome" if variable == "outcome" else format_attribute_name(variable)
                errors.append(
                    f"The {role} '{header}' determines {description} for nearly every candidate "
                    f"(Cramér's V is at least {COPY_THRESHOLD}), so no scorer may read it. "
                    f"Remove it from 'alternatives.{role}s'."
                )
    if errors:
        raise AuditError("\n".join(errors))
    return columns


def summarize_features(
    rows: ScoredDataset,
    column_names: Sequence[str],
    categorical_names: Collection[str],
    group_index: IntArray,
    encoder: FeatureEncoder,
) -> tuple[FeatureSummary, ...]:
    """Return each column's association with the outcome and with `group_index`, which is given by row."""
    outcome_classes = _get_outcome_classes(rows)
    rare_level_counts = {
        column.name: column.rare_level_count
        for column in encoder.columns
        if isinstance(column, OneHotEncoder)
    }

    def summarize_column(name: str) -> FeatureSummary:
        role, header = parse_column_key(name)
        values, is_categorical = rows.auxiliary_columns[name], name in categorical_names
        return FeatureSummary(
            name=header,
            role="trait" if role == "trait" else "feature",
            attribute_link=compute_cramers_v(values, is_categorical, group_index),
            outcome_link=compute_cramers_v(values, is_categorical, outcome_classes),
            pooled_values=rare_level_counts.get(name, 0),
        )

    return tuple(map(summarize_column, column_names))


def iter_cautions(
    features: Sequence[FeatureSummary], attribute: str, current: ModelMetrics
) -> Iterator[Message]:
    """Yield the report's warnings about `features` and about the `current` model's metrics."""
    if current.ranking >= NEAR_PERFECT_AUC:
        yield Message("alternatives.caution.near_perfect_auc")
    headers_by_code = {
        "proxy": [feature.name for feature in features if feature.attribute_link >= PROXY_THRESHOLD],
        "sensitive": [feature.name for feature in features if is_sensitive(feature.name)],
        "leakage": [feature.name for feature in features if feature.outcome_link >= LEAKAGE_THRESHOLD],
    }
    for code, headers in headers_by_code.items():
        if headers:
            # A column can be both a feature and a trait.
            unique_headers = list(dict.fromkeys(headers))
            yield Message(f"alternatives.caution.{code}", headers=unique_headers, attribute=attribute)


def _get_outcome_classes(rows: ScoredDataset) -> IntArray:
    return np.nan_to_num(rows.outcome, nan=UNKNOWN_GROUP).astype(np.intp)

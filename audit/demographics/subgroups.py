"""Finer divisions of an attribute, in which a gap can show that the reported groups dilute."""

from dataclasses import replace

import numpy as np

from audit.config.settings import Settings
from audit.demographics.ages import read_ages
from audit.demographics.groups import RACES
from audit.demographics.label_aliases import resolve_alias
from audit.demographics.self_reported import read_self_reported_race, read_self_reported_values
from audit.demographics.tables import GroupAssignment, LabelSource
from audit.errors import ValidationErrors
from audit.ingest.tables import CandidateAttributes

AGE_SUBGROUP_EDGES = (40.0, 50.0, 60.0)


def assign_race_subgroups(
    candidates: CandidateAttributes, settings: Settings, reported: GroupAssignment, race: GroupAssignment
) -> GroupAssignment | None:
    """Return the self-reported races, without inference or merging. Return None if `race` has neither."""
    labels = settings.labels.get("race", {})
    retained_labels = {key: label for key, label in labels.items() if resolve_alias(key, "race") not in RACES}
    if retained_labels != labels:
        settings = settings.model_copy(update={"labels": settings.labels | {"race": retained_labels}})
        reported = read_self_reported_race(candidates, settings, ValidationErrors()).assignment
    is_finer = (race.source == LabelSource.INFERRED).any() or not np.isin(reported.groups, race.groups).all()
    return reported if is_finer and len(reported.groups) > 1 else None


def assign_age_subgroups(
    candidates: CandidateAttributes, has_birth_dates: bool, settings: Settings
) -> GroupAssignment:
    """Return the age groups with "40 and over" divided at AGE_SUBGROUP_EDGES."""
    settings = settings.model_copy(update={"bands": {"age": AGE_SUBGROUP_EDGES}})
    ages = read_ages(candidates, has_birth_dates, settings)
    candidates = replace(candidates, columns={"age": ages.labels})
    return read_self_reported_values("age", candidates, settings, ValidationErrors(), is_optional=True)

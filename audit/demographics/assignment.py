"""Assigns every candidate to a group of each attribute."""

from dataclasses import replace

import numpy as np

from audit.arrays import BoolArray
from audit.config.columns import OPTIONAL_ATTRIBUTES
from audit.config.settings import Settings
from audit.constants import INTERSECTION
from audit.demographics.ages import read_ages
from audit.demographics.groups import API, ASIAN, HISPANIC, NOT_HISPANIC, PACIFIC_ISLANDER
from audit.demographics.inference import DemographicInference
from audit.demographics.race_aliases import get_race_category
from audit.demographics.record_codes import find_candidates
from audit.demographics.self_reported import (
    SelfReportedRace,
    read_self_reported_race,
    read_self_reported_values,
)
from audit.demographics.subgroups import assign_age_subgroups, assign_race_subgroups
from audit.demographics.tables import (
    UNKNOWN_GROUP,
    Demographics,
    GroupAssignment,
    LabelSource,
    RaceProbabilities,
)
from audit.demographics.transforms import apply_weights, fill_missing_groups, intersect_groups, rename_groups
from audit.errors import ValidationErrors
from audit.ingest.row_scanner import build_count_entries
from audit.ingest.tables import CandidateAttributes

MAX_INTERSECTIONS = 1_000
_SOURCE_COLUMNS = {"gender": {"gender"}, "race": {"race", "hispanic"}}


def assign_groups(
    candidates: CandidateAttributes, settings: Settings, errors: ValidationErrors
) -> Demographics:
    """Return the groups of `candidates`. The result is invalid if this call adds to `errors`."""
    inference = DemographicInference(candidates)
    gender = reported_gender = read_self_reported_values("gender", candidates, settings, errors)
    reported_race = read_self_reported_race(candidates, settings, errors)
    needs_inference = {
        attribute: (assignment.source == LabelSource.MISSING)
        & (attribute in settings.infer and not name_columns.isdisjoint(candidates.columns))
        for attribute, assignment, name_columns in (
            ("gender", reported_gender, {"first_name", "full_name"}),
            ("race", reported_race.assignment, {"first_name", "last_name", "full_name"}),
        )
    }
    if needs_inference["gender"].any():
        gender = fill_missing_groups(gender, inference.infer_gender())
    race, race_probabilities = _assign_race(reported_race, inference, needs_inference["race"])
    note_counts = inference.count_exclusions(needs_inference["gender"] | needs_inference["race"])

    core_attributes = {"gender": gender, "race": race}
    attributes = {
        attribute: assignment
        for attribute, assignment in core_attributes.items()
        if (assignment.source != LabelSource.MISSING).any()
        or candidates.columns.keys() & _SOURCE_COLUMNS[attribute]
        # An attribute that cannot be inferred outside the US is reported as not assessed.
        or (needs_inference[attribute].any() and inference.is_outside_us.any())
    }
    if not attributes and any(note_counts.values()):
        # A report with the notes explains why nothing was inferred, which an error would not.
        attributes = {name: item for name, item in core_attributes.items() if needs_inference[name].any()}
    if len(gender.groups) * len(race.groups) > MAX_INTERSECTIONS:
        errors.add_message(
            f"'gender' and 'race' have more than {MAX_INTERSECTIONS:,} combinations of groups. "
            "Check their mapping in 'columns', or merge values with 'labels'."
        )
    elif len(gender.groups) > 1 and len(race.groups) > 1:
        attributes[INTERSECTION] = intersect_groups(gender, race)
    other_attributes, subgroups, other_note_counts = _assign_other_attributes(candidates, settings, errors)
    if race_subgroups := assign_race_subgroups(candidates, settings, reported_race.assignment, race):
        subgroups["race"] = race_subgroups
    note_counts |= other_note_counts
    if not attributes and not other_attributes:
        errors.add_message(
            "No attribute has two groups to compare. The audit requires a gender or race column, or name "
            "columns to infer them from: map the column in 'columns', or list another column in 'attributes'."
        )
    # Local Law 144 has no category for a detailed origin that `labels` keeps separate.
    categories = {group: get_race_category(group) or group for group in reported_race.assignment.groups}
    demographics = Demographics(
        candidates.candidate_count,
        attributes | other_attributes,
        {"gender": reported_gender, "race": rename_groups(reported_race.assignment, categories)},
        race_probabilities,
        optional_attributes=frozenset(other_attributes).difference(settings.other_attributes),
        notes=build_count_entries("demographics.note", note_counts, note_counts),
        subgroups=subgroups,
    )
    return apply_weights(demographics, candidates.weights)


def _assign_other_attributes(
    candidates: CandidateAttributes, settings: Settings, errors: ValidationErrors
) -> tuple[dict[str, GroupAssignment], dict[str, GroupAssignment], dict[str, int]]:
    """Return the attributes (configured, then optional), their subgroups, and the note counts."""
    subgroups, note_counts = {}, {}
    # A configured `age` column is used as it is, and a banded `date_of_birth` column holds no dates.
    has_birth_dates = "date_of_birth" in candidates.columns and "date_of_birth" not in settings.bands
    if "age" not in settings.other_attributes if "age" in candidates.columns else has_birth_dates:
        if "age" not in settings.bands:
            subgroups["age"] = assign_age_subgroups(candidates, has_birth_dates, settings)
        ages = read_ages(candidates, has_birth_dates, settings)
        candidates = replace(candidates, columns=candidates.columns | {"age": ages.labels})
        note_counts["invalid_ages"] = candidates.count_people(find_candidates(ages.is_invalid, candidates))
        note_counts["ambiguous_ages"] = candidates.count_people(
            find_candidates(ages.is_ambiguous, candidates)
        )
    attributes = {
        attribute: read_self_reported_values(attribute, candidates, settings, errors)
        for attribute in settings.other_attributes
    }
    for attribute in OPTIONAL_ATTRIBUTES:
        if attribute in candidates.columns and attribute not in attributes:
            assignment = read_self_reported_values(attribute, candidates, settings, errors, is_optional=True)
            attributes[attribute] = assignment
            note_counts[f"unrecognized_{attribute}"] = candidates.count_people(
                assignment.source == LabelSource.RARE_LABEL
            )
    return attributes, subgroups, note_counts


def _assign_race(
    reported: SelfReportedRace, inference: DemographicInference, needs_inference: BoolArray
) -> tuple[GroupAssignment, RaceProbabilities | None]:
    race, probabilities = reported.assignment, None
    is_non_hispanic = reported.is_non_hispanic
    if needs_inference.any():
        inferred_race, probabilities = inference.infer_race(needs_inference, is_non_hispanic)
        race = fill_missing_groups(race, inferred_race)
    # The Census tables combine these two groups, and groups must be mutually exclusive.
    if API in race.groups or (race.source == LabelSource.INFERRED).any():
        race = rename_groups(race, {ASIAN: API, PACIFIC_ISLANDER: API})
    # Without any other race data, the column is a binary ethnicity field, so compare its two values.
    if race.groups == (HISPANIC,) and probabilities is None:
        group_index = np.where(is_non_hispanic, 0, UNKNOWN_GROUP).astype(np.int16)
        source = np.where(is_non_hispanic, LabelSource.SELF_REPORTED, LabelSource.MISSING).astype(np.int8)
        race = fill_missing_groups(race, GroupAssignment((NOT_HISPANIC,), group_index, source))
    return race, probabilities

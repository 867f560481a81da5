"""Assigns groups from the self-reported values of one attribute."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from audit.arrays import BoolArray, IntArray, sum_weights_by_index
from audit.config.settings import Settings
from audit.constants import MIN_GROUP_SIZE
from audit.demographics.groups import HISPANIC, NOT_HISPANIC, RACES
from audit.demographics.label_aliases import resolve_alias, resolve_hispanic_answer
from audit.demographics.label_encoding import (
    DECLINED_CODE,
    FREE_TEXT_CODE,
    NON_GROUP_CODES,
    NOT_HISPANIC_CODE,
    EncodedLabels,
    GroupName,
    LabelEncoder,
    NameSource,
)
from audit.demographics.labels import CanonicalLabel, NonGroupLabel
from audit.demographics.race_aliases import combine_races, get_race_category
from audit.demographics.record_codes import (
    BLANK,
    CONFLICT,
    CodeArray,
    find_candidates,
    merge_record_codes,
)
from audit.demographics.tables import UNKNOWN_GROUP, GroupAssignment, LabelSource
from audit.demographics.transforms import build_group_assignment
from audit.errors import ValidationErrors
from audit.ingest.tables import CandidateAttributes

_MAX_UNRECOGNIZED_HISPANIC_SHARE = 0.02
# The bits of a set of race answers. None is an unrecognized label.
_RACE_ANSWERS: tuple[CanonicalLabel | None, ...] = (*RACES, *NonGroupLabel, None)


@dataclass(frozen=True)
class SelfReportedRace:
    assignment: GroupAssignment
    is_non_hispanic: BoolArray  # reported only "not Hispanic", so the label source is MISSING


def read_self_reported_values(
    attribute: str,
    candidates: CandidateAttributes,
    settings: Settings,
    errors: ValidationErrors,
    is_optional: bool = False,
) -> GroupAssignment:
    """Assign groups from the column `attribute`. If it is absent or invalid, every candidate is MISSING."""
    encoder = LabelEncoder(attribute, partial(resolve_alias, attribute=attribute), settings, errors)
    labels = encoder.encode_column(candidates, is_optional)
    codes = merge_record_codes(labels.record_codes, candidates.candidate_index, candidates.candidate_count)
    return _build_assignment(
        labels.groups, codes, candidates.weights, has_builtin_groups=attribute == "gender"
    )


def read_self_reported_race(
    candidates: CandidateAttributes, settings: Settings, errors: ValidationErrors
) -> SelfReportedRace:
    """Assign groups from the columns `race` and `hispanic`."""
    encoder = LabelEncoder("race", partial(resolve_alias, attribute="race"), settings, errors)
    labels = encoder.encode_column(candidates)
    # `build_group_assignment` merges equal names, and drops the groups that remain empty.
    groups = [*labels.groups, *(GroupName(race, NameSource.BUILTIN) for race in RACES)]
    code_by_answer: dict[CanonicalLabel | None, int] = {None: CONFLICT}
    code_by_answer |= NON_GROUP_CODES.items()
    code_by_answer |= {race: code for code, race in enumerate(RACES, len(labels.groups))}
    codes = _merge_race_records(labels, code_by_answer, candidates)

    is_non_hispanic = codes == NOT_HISPANIC_CODE
    codes[is_non_hispanic] = BLANK
    if "hispanic" in candidates.columns and "hispanic" not in settings.other_attributes:
        has_yes, has_no, has_declined = _read_hispanic_answers(candidates, settings, errors)
        # "No" is the default of a checkbox, so it does not contradict a Hispanic answer in `race`.
        hispanic_codes = [
            code for code, group in enumerate(groups) if get_race_category(group.text) == HISPANIC
        ]
        has_yes &= ~np.isin(codes, hispanic_codes)
        codes[has_declined & (codes == BLANK)] = DECLINED_CODE
        codes[has_yes] = np.where(has_no[has_yes], CONFLICT, code_by_answer[HISPANIC])
        is_non_hispanic |= has_no
    assignment = _build_assignment(groups, codes, candidates.weights, has_builtin_groups=True)
    return SelfReportedRace(assignment, is_non_hispanic & (codes == BLANK))


def _merge_race_records(
    labels: EncodedLabels, code_by_answer: dict[CanonicalLabel | None, int], candidates: CandidateAttributes
) -> CodeArray:
    """Return each candidate's code. Different answers combine as the options of one value do."""
    record_codes, candidate_index = labels.record_codes, candidates.candidate_index
    codes = merge_record_codes(record_codes, candidate_index, candidates.candidate_count)
    is_multiple = codes == CONFLICT
    if not is_multiple.any():
        return codes
    answer_by_code: dict[int, CanonicalLabel | None] = {
        code: label for label, code in NON_GROUP_CODES.items()
    }
    answer_by_code |= {code: get_race_category(group.text) for code, group in enumerate(labels.groups)}
    is_selected = is_multiple[candidate_index]
    distinct_codes, code_index = np.unique(record_codes[is_selected], return_inverse=True)
    bits = np.array([1 << _RACE_ANSWERS.index(answer_by_code[code]) for code in distinct_codes.tolist()])
    bitsets = np.zeros(len(codes), np.int64)
    np.bitwise_or.at(bitsets, candidate_index[is_selected], bits[code_index])

    distinct_bitsets, bitset_index = np.unique(bitsets[is_multiple], return_inverse=True)
    answers = [
        combine_races([answer for bit, answer in enumerate(_RACE_ANSWERS) if bitset >> bit & 1])
        for bitset in distinct_bitsets
    ]
    codes[is_multiple] = np.array([code_by_answer[answer] for answer in answers])[bitset_index]
    return codes


def _read_hispanic_answers(
    candidates: CandidateAttributes, settings: Settings, errors: ValidationErrors
) -> tuple[BoolArray, BoolArray, BoolArray]:
    """Return masks of the candidates with a record that is yes, that is no, and that is declined."""
    labels = LabelEncoder("hispanic", resolve_hispanic_answer, settings, errors).encode_column(candidates)

    def find_records(name: str) -> BoolArray:
        return np.isin(
            labels.record_codes, [code for code, group in enumerate(labels.groups) if group.text == name]
        )

    is_yes = find_records(HISPANIC)
    is_no = find_records(NOT_HISPANIC) | (labels.record_codes == NOT_HISPANIC_CODE)
    unrecognized_count = candidates.count_records((labels.record_codes >= 0) & ~is_yes & ~is_no)
    record_count = candidates.count_records(np.ones_like(is_yes))
    if unrecognized_count > _MAX_UNRECOGNIZED_HISPANIC_SHARE * record_count:
        errors.add_message(
            f"'hispanic' has {unrecognized_count:,} of {record_count:,} values that are neither yes nor no. "
            """Map them, as in labels.hispanic = { 1 = "Yes", 2 = "No" }. If the column does not record """
            """Hispanic or Latino ethnicity, set columns = { hispanic = "" }."""
        )
    return (
        find_candidates(is_yes, candidates),
        find_candidates(is_no, candidates),
        find_candidates(labels.record_codes == DECLINED_CODE, candidates),
    )


def _build_assignment(
    groups: Sequence[GroupName], codes: CodeArray, weights: IntArray | None, has_builtin_groups: bool
) -> GroupAssignment:
    """`codes` is by candidate. If `has_builtin_groups`, any other label of the input is `unrecognized`."""
    # Each distinct code is resolved once. FREE_TEXT_CODE is the lowest.
    code_index = np.subtract(codes, FREE_TEXT_CODE, dtype=np.intp)
    used_index = np.flatnonzero(sizes := sum_weights_by_index(code_index, weights))
    used_codes = used_index + FREE_TEXT_CODE
    input_codes = [code for code, group in enumerate(groups) if group.source is NameSource.INPUT]
    is_rare = np.isin(used_codes, input_codes) & (sizes[used_index] < MIN_GROUP_SIZE)
    source = np.full(len(used_codes), LabelSource.SELF_REPORTED, np.int8)
    source[used_codes == BLANK] = LabelSource.MISSING
    source[used_codes == DECLINED_CODE] = LabelSource.DECLINED
    source[used_codes == CONFLICT] = LabelSource.CONFLICTING
    source[is_rare | (used_codes == FREE_TEXT_CODE)] = LabelSource.RARE_LABEL

    names = [group.text for group in groups]
    unrecognized = [names[code] for code in input_codes] if has_builtin_groups else []
    name_index = np.where(source == LabelSource.SELF_REPORTED, used_codes, UNKNOWN_GROUP)
    by_code = build_group_assignment(names, name_index, source, unrecognized)
    group_index, source = (
        np.repeat(values, np.diff(used_index, prepend=-1)).take(code_index)
        for values in (by_code.group_index, by_code.source)
    )
    return replace(by_code, group_index=group_index, source=source)

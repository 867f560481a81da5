"""64-bit keys for jobs and candidates. They seed every random draw, independently of input order."""

import numpy as np

from audit.arrays import FloatArray, IntArray, KeyArray, NumericArray, find_run_bounds
from audit.demographics.tables import Demographics
from audit.stats.hashing import combine_hashes


def hash_groups(demographics: Demographics) -> KeyArray:
    """Hash each candidate's group in every attribute."""
    profiles = demographics.profiles
    keys = combine_hashes(np.zeros(profiles.profile_count, np.uint64), profiles.group_slots.values())
    return keys.take(profiles.profile_index)


def hash_demographics(demographics: Demographics) -> KeyArray:
    """Hash each candidate's groups, label sources and race probabilities, for input without ids."""
    assignments = [*demographics.attributes.values(), *demographics.self_reported.values()]
    keys = combine_hashes(
        np.zeros(demographics.candidate_count, np.uint64),
        (column for assignment in assignments for column in (assignment.group_index, assignment.source)),
    )
    if (race := demographics.race_probabilities) is not None:
        keys[race.candidate_index] = combine_hashes(keys[race.candidate_index], race.probability.T)
    return keys


def hash_row_contents(
    demographic_keys: KeyArray,
    job_keys: KeyArray,
    oriented_score: FloatArray,
    badge_index: IntArray,
    sort_columns: list[NumericArray],
) -> KeyArray:
    """Hash each row's values and its occurrence index among identical rows.

    `sort_columns` only order identical rows, the last one first, so they do not change the set of keys.
    """
    # Adding 0.0 normalizes -0.0.
    keys = combine_hashes(demographic_keys, (job_keys, (oriented_score + 0.0).view(np.uint64), badge_index))
    order = np.lexsort((*sort_columns, keys)) if sort_columns else np.argsort(keys)
    run_bounds = find_run_bounds(keys[order])
    occurrence_index = np.empty(len(order), np.int64)
    occurrence_index[order] = np.arange(len(order)) - np.repeat(run_bounds[:-1], np.diff(run_bounds))
    return combine_hashes(keys, (occurrence_index,))

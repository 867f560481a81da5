"""Selects cells in each job so that no combination of that job's own cells is a leak."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from audit.arrays import BoolArray, IntArray, find_run_bounds
from audit.constants import MIN_GROUP_SIZE
from audit.privacy.leaks import MAX_LEAK_SIZE, TOLERANCE
from audit.privacy.stratum_rows import StratumRows
from audit.stats.hashing import combine_hashes

# Jobs are screened in chunks of about this many (job, profile) pairs.
CHUNK_SIZE = 1 << 14
# The weights of a row of MIN_GROUP_SIZE or more people, and of a row of rare classes. Any positive values
# are valid, and these give a tighter bound than the counts.
_LARGE_WEIGHT, _RARE_WEIGHT = 1e3, 1e-3


def select_safe_job_cells(rows: StratumRows, priorities: IntArray) -> BoolArray:
    """Return the mask of the accepted cells. `priorities` is by job and slot; 0 means no cell."""
    profile_slots = rows.profile_slots.to_mask()
    counts = np.minimum(rows.job_profile_sizes, MIN_GROUP_SIZE).astype(np.int8)
    # Jobs with the same capped counts and priorities have the same result, so only one is screened.
    padding = np.zeros((len(counts), -(counts.shape[1] + priorities.shape[1]) % 8), np.int8)
    words = np.hstack([counts, priorities, padding], dtype=np.int8).view(np.int64)
    job_keys = combine_hashes(np.zeros(len(counts), np.uint64), words.T)
    _, jobs, pattern_index = np.unique(job_keys, return_index=True, return_inverse=True)
    counts, priorities = counts[jobs], priorities[jobs]

    is_accepted = np.zeros(priorities.shape, bool)
    for patterns in _iter_chunks(np.count_nonzero(counts, axis=1)):
        row_profiles = _list_columns(counts[patterns] > 0)
        slots = _list_columns(priorities[patterns])
        is_cell = priorities[patterns[:, None], slots] > 0
        indicators = profile_slots[row_profiles[:, None], slots[..., None]] & is_cell[..., None]
        person_counts = counts[patterns[:, None], row_profiles]
        is_safe = select_safe_sets(indicators, person_counts, rows.is_profile_rare[row_profiles])
        is_accepted[patterns[:, None], slots] = is_safe & is_cell
    return is_accepted[pattern_index]


def select_safe_sets(indicators: BoolArray, person_counts: IntArray, is_rare: BoolArray) -> BoolArray:
    """In each of many small systems, accept each set in turn unless a combination could be too small.

    Too small is MAX_LEAK_SIZE people and any rows with `is_rare`. Their leverages would sum to at least 1,
    so a lower sum proves safety. `indicators` has the shape (systems, sets, rows), the other arguments
    (systems, rows), and the result (systems, sets).
    """
    is_small = (person_counts < MIN_GROUP_SIZE) & ~is_rare
    weights = np.where(is_rare, _RARE_WEIGHT, np.where(is_small, person_counts, _LARGE_WEIGHT))
    shares = MAX_LEAK_SIZE * is_small / np.maximum(person_counts, 1)
    basis = indicators * np.sqrt(weights * (person_counts > 0))[:, None]
    leverages = np.zeros(weights.shape)
    is_safe = np.empty(indicators.shape[:2], bool)
    for index in range(indicators.shape[1]):
        vector, earlier = basis[:, index], basis[:, :index]
        vector -= np.vecmat(np.matvec(earlier, vector), earlier)
        squared_norms = np.vecdot(vector, vector)[:, None]
        vector /= np.sqrt(np.where(squared_norms > TOLERANCE, squared_norms, np.inf))
        proposed = leverages + vector**2
        is_safe[:, index] = (proposed * shares).max(axis=1) + np.vecdot(proposed, is_rare) < 1 - TOLERANCE
        vector *= is_safe[:, index, None]
        leverages += vector**2
    return is_safe


def _iter_chunks(profile_counts: IntArray) -> Iterator[IntArray]:
    """Split the indices of `profile_counts` into chunks with similar values, which limits the padding."""
    indices = np.argsort(profile_counts, kind="stable")
    for bounds in pairwise(find_run_bounds(profile_counts[indices].cumsum() // CHUNK_SIZE)):
        yield indices[slice(*bounds)]


def _list_columns(table: IntArray | BoolArray) -> IntArray:
    """Return each row's columns in descending order of value, as many as any row has non-zero values."""
    columns = np.argsort(-table.astype(np.int8), axis=1, kind="stable")
    return columns[:, : np.count_nonzero(table, axis=1).max()]

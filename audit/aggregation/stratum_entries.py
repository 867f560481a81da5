"""Counts by entry: the rows of one profile in a segment, which is the rows of one job in one stratum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.aggregation.counts import count_outcome_codes, sum_outcome_counts
from audit.aggregation.job_batch import JobBatch
from audit.aggregation.rates import Count
from audit.arrays import IntArray, combine_indices, encode_integers, sum_weights_by_index
from audit.config.settings import Settings


@dataclass(frozen=True)
class StratumEntries:
    segment_codes: IntArray  # by segment: the code of its stratum
    segment_jobs: IntArray  # by segment: its job index
    segment_index: IntArray  # by entry
    candidate_index: IntArray  # by entry: any one of its candidates
    counts: IntArray  # indexed like `Strata.counts`

    @property
    def codes(self) -> IntArray:
        """The code of each entry's stratum."""
        return self.segment_codes[self.segment_index]


def count_entries(
    batch: JobBatch, codes: IntArray | None, profile_count: int, settings: Settings
) -> tuple[StratumEntries, IntArray]:
    """Return the entries of the ranked `batch`, and each row's index into them.

    `codes` has each row's stratum code. If it is None, each job is a stratum.
    """
    segment_codes = segment_jobs = batch.job_indices
    segment_index = batch.job_positions
    if codes is not None:
        distinct_codes, code_index = encode_integers(codes)
        keys, segment_index = encode_integers(combine_indices(segment_index, code_index, len(distinct_codes)))
        segment_codes, segment_jobs = (
            distinct_codes[keys % len(distinct_codes)],
            segment_jobs[keys // len(distinct_codes)],
        )
    keys, entry_index = encode_integers(combine_indices(segment_index, batch["profile"], profile_count))
    candidate_index = np.empty(len(keys), np.int32)
    candidate_index[entry_index] = batch["candidate"]

    code_count = count_outcome_codes(len(settings.badges))
    cell_index = combine_indices(
        batch["outcome_code"] * np.int16(2) + batch["is_top_ranked"], entry_index, len(keys)
    )
    # Indexed by [outcome code, is top ranked, entry].
    table = sum_weights_by_index(cell_index, batch.weights, code_count * 2 * len(keys)).reshape(
        code_count, 2, -1
    )
    counts = sum_outcome_counts(table[:, 0] + table[:, 1], settings.positive_badge_indices[0])
    counts = np.vstack([counts[: Count.FIRST_BADGE], table[:, 1].sum(axis=0)], dtype=np.int32)
    segment_index = (keys // profile_count).astype(np.int32)
    return StratumEntries(segment_codes, segment_jobs, segment_index, candidate_index, counts), entry_index


def concatenate_entries(chunks: Sequence[StratumEntries]) -> StratumEntries:
    offsets = np.cumsum([0, *(len(chunk.segment_codes) for chunk in chunks[:-1])], dtype=np.int32)
    return StratumEntries(
        np.concatenate([chunk.segment_codes for chunk in chunks]),
        np.concatenate([chunk.segment_jobs for chunk in chunks]),
        np.concatenate([chunk.segment_index + offset for chunk, offset in zip(chunks, offsets, strict=True)]),
        np.concatenate([chunk.candidate_index for chunk in chunks]),
        np.concatenate([chunk.counts for chunk in chunks], axis=1),
    )

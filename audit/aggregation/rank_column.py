"""The rank column of a table that also has scores: it breaks their ties, and must not contradict them."""

import numpy as np

from audit.aggregation.job_batch import JobBatch
from audit.aggregation.rank_counts import TOP_K_CUTOFFS
from audit.aggregation.ranking import UNRANKED, encode_ordinals, order_within_jobs
from audit.arrays import FloatArray, IntArray, KeyArray
from audit.ingest.tables import Inputs

# The share of the top rows by score that the rank column may displace.
MAX_DISPLACED_SHARE = 0.01


def prefix_tie_keys(tie_ranks: FloatArray, random_keys: KeyArray) -> KeyArray:
    """Return keys that are highest for the lowest rank, lowest for a blank, and otherwise random."""
    # The leading 36 bits of an ordinal distinguish integers up to 2**25.
    ordinals = encode_ordinals(np.fmax(-tie_ranks, UNRANKED)).view(np.uint64) ^ np.uint64(1 << 63)
    return ordinals >> np.uint64(28) << np.uint64(28) | random_keys >> np.uint64(36)


class RankAgreementCheck:
    """Detects a rank column that selects other rows than the scores do, as after a re-ranking step."""

    def __init__(self, top_k: int) -> None:
        # A long shortlist can hold every row, so the shortest cutoff is compared too.
        self._cutoffs = (top_k, min(top_k, TOP_K_CUTOFFS[0]))
        self._selected_counts, self._displaced_counts = np.zeros((2, len(self._cutoffs)), np.int64)

    def add_batch(self, batch: JobBatch) -> None:
        """`batch` must be ranked. Rows that the rank column ties remain in their order."""
        column_ordinals = encode_ordinals(np.fmax(-batch["tie_rank"], UNRANKED))
        order = order_within_jobs(
            column_ordinals,
            batch.job_bounds,
            self._cutoffs[0],
            lambda row_index: ~(row_index.astype(np.uint64) << np.uint64(32)),
        )
        weights = np.ones(len(batch), np.int64) if batch.weights is None else batch.weights[order]
        rank_by_score, positions = batch["rank"][order], weights.cumsum() - weights
        job_starts: IntArray = positions.take(batch.job_bounds[:-1])
        rank_by_column = positions - job_starts.repeat(batch.job_sizes)
        for cutoff_index, cutoff in enumerate(self._cutoffs):
            index = np.flatnonzero(rank_by_score < cutoff)
            displaced_counts = np.clip(rank_by_column[index] + weights[index] - cutoff, 0, weights[index])
            self._selected_counts[cutoff_index] += weights[index].sum()
            self._displaced_counts[cutoff_index] += displaced_counts.sum()

    def detect_disagreement(self, inputs: Inputs) -> str | None:
        """Return an error message if the two columns give different shortlists."""
        counts = zip(self._cutoffs, self._selected_counts, self._displaced_counts, strict=True)
        for cutoff, selected_count, displaced_count in counts:
            if displaced_count > MAX_DISPLACED_SHARE * selected_count:
                return (
                    f"{inputs.records[0].name}: the score and rank columns disagree. Of the rows in each "
                    f"job's top {cutoff:,} by score, {displaced_count / selected_count:.0%} are not in its "
                    f"top {cutoff:,} by rank. If recruiters saw the rank's order, set "
                    """columns = { score = "" }. If they saw the score's, set columns = { rank = "" }."""
                )
        return None

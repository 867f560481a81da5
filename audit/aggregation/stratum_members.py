"""Records each row's candidate and strata for disclosure control, in the narrowest integer types."""

from collections.abc import Mapping

import numpy as np

from audit.aggregation.counts import StratificationScope, StratumMembers
from audit.aggregation.memory import release_freed_memory
from audit.aggregation.stratum_entries import StratumEntries
from audit.arrays import IntArray, to_narrow_indices


class StratumMemberCollector:
    """Accumulates batches of rows. Stratum codes are those of `StratumAggregator`."""

    def __init__(self) -> None:
        self._candidate_chunks: list[IntArray] = []
        self._code_chunks: dict[StratificationScope, list[IntArray]] = {}

    def add_rows(
        self, candidate_index: IntArray, scopes: Mapping[StratificationScope, tuple[StratumEntries, IntArray]]
    ) -> None:
        """`scopes` has the entries of each scope, and each row's index into them."""
        if scopes:
            self._candidate_chunks.append(to_narrow_indices(candidate_index))
        for scope, (entries, entry_index) in scopes.items():
            if scope != "weeks":
                codes = to_narrow_indices(entries.codes).take(entry_index)
                self._code_chunks.setdefault(scope, []).append(codes)

    def build_members(self, scope: StratificationScope, index_by_code: IntArray) -> StratumMembers | None:
        """`index_by_code` maps a stratum code to the index of the stratum."""
        if scope not in self._code_chunks:
            return None
        if len(self._candidate_chunks) > 1:
            self._candidate_chunks = [_concatenate_chunks(self._candidate_chunks)]
        chunks, index_by_code = self._code_chunks.pop(scope), to_narrow_indices(index_by_code)
        for chunk_index, codes in enumerate(chunks):
            chunks[chunk_index] = index_by_code.take(codes)
        return StratumMembers(self._candidate_chunks[0], _concatenate_chunks(chunks))


def _concatenate_chunks(chunks: list[IntArray]) -> IntArray:
    """Concatenate `chunks`, and free them."""
    values = np.concatenate(chunks)
    chunks.clear()
    release_freed_memory(values.nbytes)
    return values

"""Collects rows for the studies. Rows are retained only on request, or for auxiliary columns."""

import numpy as np

from audit.aggregation.counts import RowLevelData
from audit.aggregation.job_batch import JobBatch
from audit.arrays import BoolArray, IntArray, KeyArray, NumericArray, argsort_integers, combine_indices
from audit.config.settings import Settings
from audit.ingest.tables import Inputs, get_auxiliary_column_name

_BASE_COLUMNS = ("job", "candidate", "score", "badge")


class RowCollector:
    """Builds `RowLevelData` from batches of deduplicated rows."""

    def __init__(self, inputs: Inputs, settings: Settings, should_retain_rows: bool) -> None:
        self._auxiliary_columns = inputs.auxiliary_columns
        self._should_retain_rows = should_retain_rows or bool(self._auxiliary_columns)
        self._stored_names = {
            name: get_auxiliary_column_name(index) for index, name in enumerate(settings.auxiliary_columns)
        }
        self._chunks: list[dict[str, NumericArray]] = []

    def add_auxiliary_columns(self, batch: JobBatch) -> JobBatch:
        """Return `batch` with decoded auxiliary columns from the scores or candidates table."""
        decoded_columns = {
            name: column.decode_values(batch[self._stored_names[name]])
            if column.by_candidate is None
            else column.by_candidate[batch["candidate"]]
            for name, column in self._auxiliary_columns.items()
        }
        return batch.with_columns(**decoded_columns)

    def collect_batch(self, batch: JobBatch, is_shortlisted: BoolArray) -> None:
        if self._should_retain_rows:
            columns = {name: batch[name] for name in (*_BASE_COLUMNS, *self._auxiliary_columns)}
            self._chunks.append(columns | {"is_shortlisted": is_shortlisted})

    def build_row_data(
        self, job_order: IntArray, candidate_keys: KeyArray, cluster_index: IntArray | None
    ) -> RowLevelData | None:
        """Sort the rows by position in `job_order`, then by candidate key. Consumes the collected chunks."""
        if not self._chunks:
            return None
        names = list(self._chunks[0])
        # Popping each column after use bounds peak memory.
        columns = {name: np.concatenate([chunk.pop(name) for chunk in self._chunks]) for name in names}
        columns["job"] = np.argsort(job_order).astype(np.int32)[columns["job"]]
        key_rank = np.empty(len(candidate_keys), np.int32)
        key_rank[np.argsort(candidate_keys)] = np.arange(len(key_rank))
        order = argsort_integers(
            combine_indices(columns["job"], key_rank[columns["candidate"]], len(key_rank))
        )
        sorted_columns = {name: columns.pop(name)[order] for name in names}
        candidate_index = sorted_columns["candidate"]
        return RowLevelData(
            auxiliary_columns={name: sorted_columns.pop(name) for name in self._auxiliary_columns},
            levels={name: column.levels for name, column in self._auxiliary_columns.items() if column.levels},
            job_index=sorted_columns["job"],
            candidate_index=candidate_index,
            cluster_index=candidate_index if cluster_index is None else cluster_index[candidate_index],
            score=sorted_columns["score"],
            badge_index=sorted_columns["badge"],
            is_shortlisted=sorted_columns["is_shortlisted"],
        )

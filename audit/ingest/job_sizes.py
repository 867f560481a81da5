"""Counts each job's rows before some are excluded, which would hide an export's row limit."""

import numpy as np

from audit.arrays import IntArray, KeyArray
from audit.ingest.batches import ParsedBatch
from audit.ingest.key_index import KeyIndex


class JobSizeCounter:
    def __init__(self) -> None:
        self._job_index = KeyIndex()
        self._sizes = np.zeros(0, np.int64)

    def add_batch(self, batch: ParsedBatch) -> None:
        if jobs := batch.text_columns.get("job_id"):
            keys, row_counts = jobs.keys, jobs.count_rows(batch.weights)
        else:
            keys = np.zeros(1, np.uint64)
            row_counts = np.array([len(batch) if batch.weights is None else batch.weights.sum()])
        job_index = self._job_index.add_keys(keys)
        self._sizes = np.pad(self._sizes, (0, len(self._job_index) - len(self._sizes)))
        np.add.at(self._sizes, job_index, row_counts)

    def get_sizes(self, job_keys: KeyArray) -> IntArray:
        """Return the sizes of `job_keys`, in order, and then those of the other jobs that have rows."""
        job_index = self._job_index.find_codes(job_keys)
        other_sizes = np.delete(self._sizes, job_index)
        return np.concatenate([self._sizes[job_index], other_sizes[other_sizes > 0]])

"""The temporary row table, and the median that is computed from one."""

from contextlib import closing

import numpy as np
import pytest

from audit.aggregation import row_table
from audit.aggregation.applications import ApplicationCounter, CategoryCounter
from audit.aggregation.job_batch import JobBatch
from audit.aggregation.row_table import RowTable


@pytest.mark.parametrize("max_memory_bytes", [0, 5000, 10**6])
def test_each_key_is_read_back_whole_in_one_batch(max_memory_bytes, monkeypatch):
    monkeypatch.setattr(row_table, "BATCH_ROWS", 100)
    keys = np.random.default_rng(0).geometric(0.05, 2000).astype(np.int32)
    with closing(RowTable("key", max_memory_bytes)) as table:
        for row_index in np.array_split(np.arange(len(keys)), 60):
            table.add_rows({"key": keys[row_index], "row": row_index})
        batches = [load_rows() for load_rows in table.iter_loaders()]
    assert len(batches) > 10
    assert sum(len(batch["row"]) for batch in batches) == len(keys)
    for batch in batches:
        assert (keys[batch["row"]] == batch["key"]).all()
        assert sorted(batch["row"]) == np.flatnonzero(np.isin(keys, batch["key"])).tolist()


@pytest.mark.parametrize("seed", range(12))
def test_weighted_median_matches_the_expanded_rows(seed):
    rng, row_count = np.random.default_rng(seed), seed + 1
    scores = rng.choice([-1e300, -2.5, -5e-324, 0.0, 0.1, np.nextafter(0.1, 1), 7.0, 1e300], row_count)
    weights, candidate_index = rng.integers(1, 4, row_count), np.arange(row_count)
    counter = ApplicationCounter(RowTable("job", 10**6), CategoryCounter(None, 1))
    counter.add_batch(
        JobBatch({"job": candidate_index, "candidate": candidate_index, "score": scores, "weight": weights})
    )
    counts = counter.build_counts(np.zeros((4, row_count), int), has_scores=True, lower_is_better=False)
    assert counts.median == pytest.approx(np.median(scores.repeat(weights)), abs=1e-320)

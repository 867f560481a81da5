"""Measures how far a column reveals a group or an outcome, for the studies that train a scorer."""

import numpy as np

from audit.arrays import FloatArray, IntArray
from audit.stats.association import compute_association

# From these values of Cramér's V, a column is a proxy for a group, or leaks the outcome.
PROXY_THRESHOLD = 0.5
LEAKAGE_THRESHOLD = 0.9
BIN_COUNT = 20
MIN_ROWS_PER_LEVEL = 20


def compute_cramers_v(values: FloatArray, is_categorical: bool, class_index: IntArray) -> float:
    """Return Cramér's V between `values` and `class_index`, ignoring rows whose class is negative.

    A numeric column with more than BIN_COUNT distinct values is binned by quantile.
    """
    values, class_index = values[class_index >= 0], class_index[class_index >= 0]
    distinct_count = len(np.unique(values[~np.isnan(values)]))
    if not is_categorical and distinct_count > BIN_COUNT:
        bin_edges = np.nanquantile(values, np.linspace(0, 1, BIN_COUNT + 1)[1:-1])
        values = np.where(np.isnan(values), np.nan, np.searchsorted(bin_edges, values))
    _, level_index, row_counts = np.unique(values, return_inverse=True, return_counts=True)
    # A rare level would appear to determine its class, so rare levels are merged.
    is_frequent = row_counts[level_index] >= MIN_ROWS_PER_LEVEL
    _, level_index = np.unique(np.where(is_frequent, level_index, -1), return_inverse=True)
    table = np.zeros((level_index.max(initial=0) + 1, class_index.max(initial=0) + 1), np.int64)
    np.add.at(table, (level_index, class_index), 1)
    association = compute_association(table)
    return association[1] if association else 0.0

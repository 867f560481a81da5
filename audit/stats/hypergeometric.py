"""Fisher's exact test. Importing `scipy.stats` for it would take longer than a small audit does.

`y1` and `y2` are success counts, and `n1` and `n2` are trial counts. Effective counts may be fractional.
"""

from bisect import bisect_left

import numpy as np
from scipy import special

from audit.arrays import FloatArray, NumericArray

# Tables whose log probabilities differ by less than this are equally likely, as in R's `fisher.test`.
TIE_TOLERANCE = 1e-7
# A block has few steps for many tables, whose tails are mostly short, and many steps for a few.
_FIRST_BLOCK_TERMS, _MAX_BLOCK_STEPS = 4096, 512


def compute_fisher_lower_tail(
    y1: NumericArray, n1: NumericArray, y2: NumericArray, n2: NumericArray
) -> FloatArray:
    """Return the one-sided p-value for the alternative p1 < p2, on the rounded counts."""
    y1, n1, y2, n2 = np.rint(np.array(np.broadcast_arrays(y1, n1, y2, n2), float))
    # Above the mean, the complement is summed instead, because only its terms decrease.
    is_high = y1 * n2 > y2 * n1
    tails = _sum_lower_tail(*np.where(is_high, [y2 - 1, n2, y1 + 1, n1], [y1, n1, y2, n2]))
    return np.where(is_high, 1 - tails, tails).clip(0, 1)


def compute_fisher_p_value(
    y1: NumericArray, n1: NumericArray, y2: NumericArray, n2: NumericArray
) -> FloatArray:
    """Return the two-sided p-value, as twice the smaller tail."""
    y1, n1, y2, n2 = np.rint(np.array([y1, n1, y2, n2], float))
    # The tail that includes the mean is at least one half.
    tails = _sum_lower_tail(*np.where(y1 * n2 > y2 * n1, [y2, n2, y1, n1], [y1, n1, y2, n2]))
    return np.minimum(2 * tails, 1)


def compute_conventional_fisher_p_value(y1: int, n1: int, y2: int, n2: int) -> float:
    """Return the two-sided p-value, as the probability of the tables that are no likelier than this one."""
    if y1 * n2 > y2 * n1:
        y1, n1, y2, n2 = y2, n2, y1, n1
    y = y1 + y2
    threshold = float(_compute_log_probability(y1, n1, y2, n2)) + TIE_TOLERANCE
    mode = (y + 1) * (n1 + 1) // (n1 + n2 + 2)
    upper_range = range(max(mode, y1 + 1), min(y, n1) + 1)
    start = upper_range.start + bisect_left(
        upper_range, -threshold, key=lambda count: -float(_compute_log_probability(count, n1, y - count, n2))
    )
    tails = _sum_lower_tail(*np.array([[y1, y - start], [n1, n2], [y2, start], [n2, n1]], float))
    return min(float(tails.sum()), 1.0)


def _compute_log_probability[T: (int, FloatArray)](y1: T, n1: T, y2: T, n2: T) -> FloatArray:
    """Return the log probability of a table, given its margins. It is -inf if a cell is negative."""
    margins = special.gammaln(np.add([n1, n2, y1 + y2, n1 + n2 - y1 - y2], 1))
    cells = special.gammaln(np.add([y1, n1 - y1, y2, n2 - y2, n1 + n2], 1))
    log_probability: FloatArray = margins.sum(axis=0) - cells.sum(axis=0)
    return log_probability


def _sum_lower_tail(y1: FloatArray, n1: FloatArray, y2: FloatArray, n2: FloatArray) -> FloatArray:
    """Add up the probabilities from `y1` down, in blocks, until the terms vanish."""
    terms = np.exp(_compute_log_probability(y1, n1, y2, n2))
    totals, index = terms.copy(), np.flatnonzero((terms > 0) & (y1 > 0))
    steps = np.arange(np.clip(_FIRST_BLOCK_TERMS // max(len(index), 1), 4, _MAX_BLOCK_STEPS), dtype=float)
    while len(index):
        a, b, c, d = (cell[index, None] for cell in (y1, n1 - y1, y2, n2 - y2))
        ratios = ((a - steps) * (d - steps)).clip(0) / ((b + steps + 1) * (c + steps + 1))
        block = terms[index, None] * ratios.cumprod(axis=1)
        totals[index] += block.sum(axis=1)
        terms[index] = block[:, -1]
        index = index[terms[index] > 1e-15 * totals[index]]
        steps = steps[-1] + 1 + np.arange(min(2 * len(steps), _MAX_BLOCK_STEPS))
    return totals

"""Association in a contingency table."""

import math

import numpy as np
from scipy import special

from audit.arrays import NumericArray
from audit.stats.models import ChiSquare


def compute_association(table: NumericArray) -> tuple[ChiSquare, float] | None:
    """Pearson's uncorrected chi-square and Cramér's V, or None when nothing varies."""
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return None
    expected = np.outer(table.sum(axis=1) / table.sum(), table.sum(axis=0))
    statistic = float(((table - expected) ** 2 / expected).sum())
    dof = (table.shape[0] - 1) * (table.shape[1] - 1)
    cramers_v = math.sqrt(statistic / table.sum() / (min(table.shape) - 1))
    return ChiSquare(statistic=statistic, dof=dof, p_value=special.chdtrc(dof, statistic)), cramers_v

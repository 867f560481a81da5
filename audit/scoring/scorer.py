"""The one interface through which a study calls a model."""

from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audit.arrays import FloatArray
from audit.errors import AuditError


class Scorer[Rows = pd.DataFrame](Protocol):
    """A model: a callable that returns one score for each of `rows`, in the same order."""

    def __call__(self, rows: Rows, /) -> ArrayLike: ...


def score_rows(scorer: Scorer, rows: pd.DataFrame) -> FloatArray:
    """Call `scorer` on a copy of `rows`, and validate its output. A missing or infinite score becomes NaN."""
    output = scorer(rows.reset_index(drop=True))
    if isinstance(output, pd.Series | pd.DataFrame) and set(output.index) == set(range(len(rows))):
        output = output.sort_index()  # the scorer may have sorted or grouped its rows
    try:
        values = np.asarray(output, dtype=object)
        scores = np.where(pd.isna(values), np.nan, values).astype(np.float64)
    except TypeError, ValueError:
        # The original message would quote the value, which may be text from a row.
        raise AuditError("scorer: expected a number or None for each row, found another type.") from None
    if scores.shape not in ((len(rows),), (len(rows), 1)):
        raise AuditError(
            f"scorer: expected one score for each of {len(rows):,} rows, found the shape {scores.shape}."
        )
    return np.where(np.isfinite(scores), scores, np.nan).reshape(-1)

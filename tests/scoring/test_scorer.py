import sys

import numpy as np
import pandas as pd
import pytest

from audit.errors import AuditError, ConfigError
from audit.scoring.encoder import TextEncoder
from audit.scoring.scorer import score_rows

ROWS = pd.DataFrame({"value": [3.0, 1.0, 2.0]}, index=[7, 8, 9])


def test_reordered_series_is_aligned_with_the_rows():
    assert score_rows(lambda rows: rows["value"].sort_values(), ROWS).tolist() == [3, 1, 2]


@pytest.mark.parametrize("missing", [None, pd.NA, np.nan, np.inf])
def test_missing_or_infinite_score_is_nan(missing):
    np.testing.assert_array_equal(score_rows(lambda rows: [1, missing, 2], ROWS), [1, np.nan, 2])


@pytest.mark.parametrize("output", [[1, 2], 0.5, None, np.ones((3, 2)), ["Jane Doe", 1, 2]])
def test_invalid_output_is_refused_without_quoting_it(output):
    with pytest.raises(AuditError, match="scorer: expected") as error:
        score_rows(lambda rows: output, ROWS)
    assert "Jane" not in str(error.value)


def test_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ConfigError, match="'embeddings' extra"):
        TextEncoder()

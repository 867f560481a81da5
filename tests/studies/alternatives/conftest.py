"""Fixtures for the alternatives tests."""

import pytest

from audit.studies.alternatives.catalog import WEIGHTS_BY_METHOD


@pytest.fixture
def fast_training(monkeypatch):
    """Train one weight for each method, for few steps. For tests that do not depend on convergence."""
    monkeypatch.setattr("audit.studies.alternatives.training.STEP_COUNT", 40)
    for method, weights in WEIGHTS_BY_METHOD.items():
        monkeypatch.setitem(WEIGHTS_BY_METHOD, method, (1,) if method == "fewer-features" else weights[-1:])

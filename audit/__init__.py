"""Measure whether a hiring model treats groups differently, and write the report."""

from audit import installation  # noqa: F401 (records the installed files before any of them is loaded)
from audit.errors import AuditError, ConfigError
from audit.version import __version__

# Lazy, so that the command line starts without NumPy, pandas or SciPy.
lazy from audit.api import Audit, compare_models, evaluate
lazy from audit.studies.elicitation.policy import load_policy
lazy from audit.studies.probe.api import probe_model

__all__ = [
    "Audit",
    "AuditError",
    "ConfigError",
    "__version__",
    "compare_models",
    "evaluate",
    "load_policy",
    "probe_model",
]

"""A `Scorer` that a config names as `module:function`."""

import pkgutil
import sys
import traceback
from pathlib import Path

import pandas as pd
from numpy.typing import ArrayLike

from audit.errors import ConfigError
from audit.ingest.redaction import call_with_redacted_errors


class ImportedScorer:
    """Calls the user's function. Its exceptions lose their messages, which may quote a row."""

    def __init__(self, reference: str, directory: Path) -> None:
        """The module of `reference` is searched for in `directory`, then among the installed packages."""
        self._reference = reference
        # The entry stays, because the function may import its neighbors when it is called.
        sys.path.insert(0, str(directory))
        try:
            self._function = pkgutil.resolve_name(reference)
        except Exception as error:
            raise ConfigError(
                f"scorer: cannot import '{reference}' from {directory} or the installed packages "
                f"({type(error).__name__}: {error})."
            ) from None
        if not callable(self._function):
            raise ConfigError(f"scorer: expected a callable, but '{reference}' is not one.")

    def __call__(self, rows: pd.DataFrame) -> ArrayLike:
        scores: ArrayLike = call_with_redacted_errors(lambda: self._function(rows), self._format_error)
        return scores

    def _format_error(self, error: Exception) -> str:
        module = sys.modules[self._reference.partition(":")[0]]
        frames = traceback.extract_tb(error.__traceback__)
        frame = next((frame for frame in frames[::-1] if frame.filename == module.__file__), frames[-1])
        return (
            f"scorer: '{self._reference}' raised {type(error).__name__} in {frame.filename}, line "
            f"{frame.lineno}. Its message is omitted, because it may quote a résumé."
        )

"""The multiprocessing context that starts worker processes."""

import sys
from multiprocessing import context, get_context
from pathlib import Path
from typing import Any


class WorkerContext(context.SpawnContext):
    """Forks when that is safe, and otherwise spawns. A spawned process repeats its parent's imports."""

    def Process(self, *arguments: Any, **options: Any) -> Any:  # type: ignore[override]  # noqa: N802
        process_context = get_context("fork") if _is_fork_safe() else get_context("spawn")
        return process_context.Process(*arguments, **options)


def _is_fork_safe() -> bool:
    """A child would inherit the locks of other threads, native ones included, but not the threads."""
    return sys.platform == "linux" and len(list(Path("/proc/self/task").glob("*"))) == 1

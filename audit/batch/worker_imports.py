"""Imports the numerical libraries in a worker, without the slow modules that an audit does not use."""

import importlib.util
import sys

lazy import pyarrow

# Importing scipy.special loads these, which takes 0.1 s.
_DEFERRED_MODULES = ("numpy.f2py", "numpy.testing")


class _PandasBlocker:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def import_libraries() -> None:
    for name in _DEFERRED_MODULES:
        if name not in sys.modules:
            _defer_module(name)
    # pyarrow's first conversion tries to import pandas, which takes 0.25 s. After a failure, only
    # `to_pandas` and similar methods try again.
    sys.meta_path.insert(0, blocker := _PandasBlocker())
    try:
        pyarrow.array([])
    finally:
        sys.meta_path.remove(blocker)


def _defer_module(name: str) -> None:
    """Register the submodule `name`, to be executed when one of its attributes is first read."""
    spec = importlib.util.find_spec(name)
    assert spec and spec.loader
    spec.loader = importlib.util.LazyLoader(spec.loader)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    package_name, _, attribute = name.rpartition(".")
    setattr(sys.modules[package_name], attribute, module)

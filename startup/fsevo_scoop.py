"""A start-up hook (PEP 829) that lets `python -m scoop` start its workers.

A worker imports the user's script with `load_module`, which Python 3.15 removed. It exits before
the script runs, and the pool hangs. This module is outside `fsevo` to avoid importing NumPy.
"""

import sys
lazy from importlib.machinery import SourceFileLoader
lazy from importlib.util import module_from_spec, spec_from_loader
lazy from types import ModuleType


def patch_source_loader() -> None:
    if sys.orig_argv[1:3] == ["-m", "scoop.bootstrap.__main__"]:
        SourceFileLoader.load_module = _load_module  # type: ignore[attr-defined]


def _load_module(loader: SourceFileLoader) -> ModuleType:
    spec = spec_from_loader(loader.name, loader)  # type: ignore[arg-type]
    assert spec is not None
    sys.modules[loader.name] = module = module_from_spec(spec)
    loader.exec_module(module)
    return module

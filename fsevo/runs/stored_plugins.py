"""Builds the plugins that a run directory names. The directory is not trusted."""

import pkgutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fsevo import registry
from fsevo.core.errors import InputError
from fsevo.runs.factory import build_classifier, build_preprocess_chain
from fsevo.runs.preprocess import PreprocessChain
from fsevo.runs.values import Settings


def build_stored_plugins(settings: Settings, run_path: Path) -> tuple[PreprocessChain, Any]:
    """Return the preprocess chain and the classifier.

    Only registered plugins and installed estimator classes are run. The files in
    `settings["plugins"]` are not loaded.
    """
    name = settings["classifier"]["name"]
    if "." in str(name) and name not in registry.list_names("classifier"):
        _validate_estimator_path(name, run_path)
    for path in _find_targets([settings["classifier"], settings["preprocess"]]):
        _validate_estimator_path(path if "." in path else f"sklearn.{path}", run_path)
    try:
        return build_preprocess_chain(settings), build_classifier(settings)
    except registry.UnknownPlugin as error:
        if not settings["plugins"]:
            raise
        raise InputError(
            f"{error} The run used plugin files, which predict loads only on request. "
            f"If you trust them, add plugins=[{','.join(settings['plugins'])}]."
        ) from None


def _find_targets(value: Any) -> Iterator[str]:
    """Yield every `_target_` import path in nested settings."""
    if isinstance(value, Mapping):
        yield from [str(value["_target_"])] if "_target_" in value else []
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _find_targets(item)


def _validate_estimator_path(path: str, run_path: Path) -> None:
    target = None
    if _is_installed(path.partition(".")[0], run_path) and "__" not in path and ":" not in path:
        with suppress(ImportError, AttributeError, ValueError):
            target = pkgutil.resolve_name(path)
    # A meta-estimator's fields may be estimators, kernels or splitters.
    is_component = hasattr(target, "get_params") or hasattr(target, "get_n_splits")
    if not (isinstance(target, type) and (is_component or hasattr(target, "fit"))):
        raise InputError(
            f"The run's settings name {path!r}, which is not an installed estimator class, so "
            "predict won't run it. If you trust it, install its package."
        )


def _is_installed(package: str, run_path: Path) -> bool:
    """Whether `package` is a library, and not a file in the run or the working directory."""
    if not package.isidentifier() or package in sys.stdlib_module_names:
        return False
    if (spec := find_spec(package)) is None:
        return False
    locations = [
        Path(each).resolve() for each in spec.submodule_search_locations or [str(spec.origin)]
    ]
    return not any(
        each.parent == Path.cwd() or each.is_relative_to(run_path.resolve()) for each in locations
    )

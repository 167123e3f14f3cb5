"""Where compiled kernels are cached, and when the cache is stale."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching


@cache
def compute_source_digest() -> str:
    """Return a digest of the `_compiled` package, whose functions any kernel may inline."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


class _PackageStamp:
    """numba stamps a kernel with its own file alone, so it would miss a change in a callee."""

    _py_file: str

    def get_source_stamp(self) -> tuple[str, str]:
        return compute_source_digest(), hashlib.sha256(Path(self._py_file).read_bytes()).hexdigest()


class UserProvidedLocator(_PackageStamp, caching.UserProvidedCacheLocator):
    pass


class InTreeLocator(_PackageStamp, caching.InTreeCacheLocator):
    pass


class UserWideLocator(_PackageStamp, caching.UserWideCacheLocator):
    pass


_LOCATORS = ",".join(
    f"{__name__}.{locator.__name__}"
    for locator in (UserProvidedLocator, InTreeLocator, UserWideLocator)
)


def compile_cached(function: Callable[..., Any], **options: Any) -> Any:
    """Apply `numba.njit`, with a disk cache if some cache directory is writable."""
    config: Any = numba.config
    callers_locators, config.CACHE_LOCATOR_CLASSES = config.CACHE_LOCATOR_CLASSES, _LOCATORS
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # "no locator available": the install and the home are read-only
        return numba.njit(**options)(function)
    finally:
        config.CACHE_LOCATOR_CLASSES = callers_locators

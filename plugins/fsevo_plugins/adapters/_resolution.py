"""Resolves a plugin specification to a third-party object."""

import pkgutil
from typing import Any

import fsevo


def resolve_object(spec: Any, module_name: str) -> Any:
    """Return the object at a dotted path, or a bare name's in `module_name` (None if absent).

    A `spec` that is not a string is returned unchanged.
    """
    if not isinstance(spec, str):
        return spec
    if "." not in spec:
        return getattr(pkgutil.resolve_name(module_name), spec, None)
    try:
        return pkgutil.resolve_name(spec)
    except (ImportError, AttributeError, ValueError) as error:
        raise fsevo.InputError(
            f"Cannot import {spec!r}: {error}. Check its spelling, and that it is installed."
        ) from None


def resolve_function(spec: Any, module_name: str) -> Any:
    """Return `resolve_object`'s result if it is callable and not a class, or else None."""
    resolved = resolve_object(spec, module_name)
    return resolved if callable(resolved) and not isinstance(resolved, type) else None

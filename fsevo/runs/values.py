"""Conversions of single setting values."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import NoneType
from typing import Any, Literal, TypeAliasType, Union, get_args, get_origin

import numpy as np

from fsevo import registry
from fsevo.core.errors import InputError
from fsevo.core.fields import validate_value

type Settings = Mapping[str, Any]  # nested, as in settings.json
type Overrides = Mapping[str, Any]  # flat, by dotted key

_JSON_HINTS = (bool, int, float, str, NoneType, list, tuple, Sequence, Union, Ellipsis, Any)


def convert_setting(key: str, value: Any, hint: Any) -> Any:
    """Return `value` as the type `hint`, or raise `InputError`. A scalar is a list of one item.

    A type that an override can't spell, such as an array, is left for its plugin to convert.
    """
    if not _is_json_hint(hint):
        return value
    try:
        return validate_value(key, value, hint)
    except InputError:
        if not isinstance(value, list | None):
            with suppress(InputError):
                return validate_value(key, [value], hint)
        raise


def normalize_overrides(overrides: Overrides | None) -> dict[str, Any]:
    """Return `overrides` with JSON types only, which a run directory can store."""

    def convert_object(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else os.fspath(value)

    normalized = {}
    for key, value in (overrides or {}).items():
        try:
            normalized[key] = json.loads(json.dumps(value, default=convert_object))
        except TypeError:
            raise InputError(
                f"{key}={value!r} can't be stored in a run directory. Give a name, a number, "
                "a path or a list, as on the command line."
            ) from None
    return normalized


def to_absolute_path(path: str | Path) -> str:
    # Unlike pathlib's, this expanduser accepts a file named ~draft.csv.
    return str(Path(os.path.expanduser(path)).absolute())  # noqa: PTH111


def load_plugin_files(paths: Any) -> None:
    """Import the files of a `plugins` value."""
    for path in convert_setting("plugins", paths, list[str]) if paths else ():
        registry.load_file(to_absolute_path(path))


def _is_json_hint(hint: Any) -> bool:
    while isinstance(hint, TypeAliasType):
        hint = hint.__value__
    origin = get_origin(hint) or hint
    return origin is Literal or (origin in _JSON_HINTS and all(map(_is_json_hint, get_args(hint))))

"""Parses `key=value` arguments.

Values follow Hydra's grammar, except for paths and column names, which that grammar rejects or
alters (`Größe (cm)`, `007`, `a=b`). Those are taken verbatim.
"""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, get_args, get_type_hints

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, QuotedString
from hydra.errors import HydraException

from fsevo.core.errors import InputError
from fsevo.io import DataSettings

# The keys whose values are verbatim text, each with its maximum list depth.
TEXT_KEY_DEPTHS = {
    "include": 1,
    "feature_groups": 2,
    "initial_subsets": 2,
    "plugins": 1,
    "executor.hosts": 1,
    "hydra.run.dir": 0,
    "hydra.sweep.dir": 0,
    "hydra.sweep.subdir": 0,
} | {
    f"data.{field}": int(list[str] in types)
    for field, hint in get_type_hints(DataSettings).items()
    if {str, list[str]} & set(types := (hint, *get_args(hint)))
}

_QUOTED = r"""'[^']*'|"[^"]*\""""
# A quote opens only at the start of an item, since names such as 5'UTR contain one.
_TOKEN = re.compile(rf"(?:^|(?<=[,\[{{]))\s*(?:{_QUOTED})|.", re.DOTALL)


def parse_overrides(arguments: Sequence[str]) -> dict[str, Any]:
    """Return each key's single value."""
    overrides = {}
    for key, text in _split_arguments(arguments):
        values = _parse_values(key, text, is_sweep=False)
        if isinstance(values, Glob) or len(values) != 1:
            raise InputError(
                f"{key}={text} is several values. Add -m to run each, or write a list as [a,b]."
            )
        overrides[key] = values[0]
    return overrides


def parse_sweep_overrides(arguments: Sequence[str]) -> dict[str, list[Any] | Glob]:
    """Return the values to sweep over, for each key."""
    pairs = _split_arguments(arguments)
    return {key: _parse_values(key, text, is_sweep=True) for key, text in pairs}


def _split_arguments(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    for argument in arguments:
        # Hydra's + and ++ are accepted, and never needed.
        key, separator, text = argument.lstrip("+").partition("=")
        if key.startswith("~"):
            raise InputError(f"{argument} can't remove a key. Write {key[1:]}=null.")
        if not (key and separator):
            raise InputError(f"{argument!r} is not key=value. Quote a value that has spaces.")
        if not text:  # most often an unset shell variable
            raise InputError(f"{key}= has no value. Give one, or write {key}=null.")
        yield key, text


def _parse_values(key: str, text: str, is_sweep: bool) -> list[Any] | Glob:
    if key in TEXT_KEY_DEPTHS or (key == "costs" and text.startswith("{")):
        items = _split_items(text, splits_before_space=False)
        if not is_sweep or not all(items) or os.path.exists(os.path.expanduser(text)):  # noqa: PTH110, PTH111
            items = [text]
        if key == "costs":
            return [_parse_costs(item) for item in items]
        return [_parse_text(item, TEXT_KEY_DEPTHS[key]) for item in items]
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
    except HydraException:
        return [_parse_text(item, 0) for item in (_split_items(text) if is_sweep else [text])]
    if isinstance(value := override.value(), Glob):
        return value
    if override.is_interval_sweep():
        raise InputError(f"{key}={text} is a continuous interval. List the values, or use range().")
    if override.is_sweep_override():
        return [_unquote_strings(each) for each in override.sweep_iterator()]
    return [value]


def _unquote_strings(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquote_strings(item) for item in value]
    if isinstance(value, dict):
        return {key: _unquote_strings(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def _parse_text(text: str, max_depth: int) -> Any:
    if re.fullmatch(_QUOTED, text):
        return text[1:-1]
    if max_depth and text.startswith("[") and text.endswith("]"):
        items = map(str.strip, _split_items(text[1:-1]))
        return [_parse_text(item, max_depth - 1) for item in items if item]
    return None if text == "null" else text


def _parse_costs(text: str) -> dict[str, Any]:
    pairs = (item.rpartition(":") for item in _split_items(text[1:].removesuffix("}")))
    return {
        _parse_text(name.strip(), 0): parse_overrides([f"cost={cost}"])["cost"]
        for name, _, cost in pairs
    }


def _split_items(text: str, splits_before_space: bool = True) -> list[str]:
    """Split at the commas that lie outside quotes and brackets."""
    items, depth = [""], 0
    for match in _TOKEN.finditer(text):
        token = match[0]
        depth = max(0, depth + (token in ("(", "[", "{")) - (token in (")", "]", "}")))
        can_split = splits_before_space or not text.startswith(" ", match.end())
        if token == "," and not depth and can_split:
            items.append("")
        else:
            items[-1] += token
    return items

"""Formats settings in the command line's syntax."""

import json
import re
import shlex
from collections.abc import Mapping
from typing import Any


def format_value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_format_item, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{_format_item(k)}:{_format_item(v)}' for k, v in value.items())}}}"
    return value if isinstance(value, str) else json.dumps(value, default=repr)


def format_overrides(overrides: Mapping[str, Any]) -> str:
    """Return shell-quoted `key=value` arguments."""
    return shlex.join(f"{key}={format_value(value)}" for key, value in overrides.items())


def _format_item(value: Any) -> str:
    needs_quotes = isinstance(value, str) and re.search(r"[,()\[\]{}]", value)
    return f'"{value}"' if needs_quotes else format_value(value)

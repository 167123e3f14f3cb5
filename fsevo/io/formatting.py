"""Format lists and counts for messages."""

from collections.abc import Sequence


def format_truncated_list(items: Sequence[object], max_items: int = 8) -> str:
    shown = ", ".join(repr(item) for item in items[:max_items])
    return shown if len(items) <= max_items else f"{shown} and {len(items) - max_items:,} more"


def pluralize(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

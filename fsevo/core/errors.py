"""The errors for invalid input, as opposed to faults in the code."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """Names a cause and its remedy in one line. The command prints it without a traceback."""


class ExcludedColumnWarning(UserWarning):
    """A column of ids or dates is not used as a predictor."""


class InfiniteValueError(InputError):
    """The table holds an infinity, which a step of a Pipeline may yet remove."""


def format_suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest of `known`, or "" if none is close."""
    by_folded = {name.casefold(): name for name in known}
    matches = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[matches[0]]!r}?" if matches else ""


def format_unknown_name(category: str, name: str, known: Sequence[str]) -> str:
    hint = format_suggestion(name, known)
    return f"There is no {category} named {name!r}.{hint} Choose from {', '.join(known)}."

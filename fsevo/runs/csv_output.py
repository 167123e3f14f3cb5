"""CSV output that is safe against formula injection in a spreadsheet."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from fsevo.core.numeric import find_text_columns

# Text that a spreadsheet would evaluate. A leading apostrophe is escaped too, so that removing
# one always restores the text.
_NEEDS_ESCAPE = re.compile(r"(?![+-]?\d+(\.\d+)?\Z)(\s*[=+@-]|['\t\r])")


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    Path(path).write_text(format_csv(frame), encoding="utf-8", newline="")


def format_csv(frame: pd.DataFrame) -> str:
    """Return `frame` without its index, and with an apostrophe before each formula."""
    frame = frame.rename(columns=_escape_formula)
    for index in find_text_columns(frame):
        frame.isetitem(index, frame.iloc[:, index].astype(object).map(_escape_formula))
    return frame.to_csv(index=False)


def _escape_formula(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _NEEDS_ESCAPE.match(value) else value

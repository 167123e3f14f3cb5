"""Detect rows of summary statistics below a table."""

import re
import warnings
from dataclasses import replace

import numpy as np

from fsevo.io.spreadsheet.cells import EMPTY
from fsevo.io.spreadsheet.sheet import Sheet
from fsevo.io.text_matching import casefold_name

_SUMMARY_LABEL = re.compile(r"((grand)?totals?|sum|mean|average|avg|median)")
# These could also be sample ids.
_AMBIGUOUS_LABEL = re.compile(
    r"(sd|s\.d|std|st[.d]*dev(\.?[sp])?|standard(deviation|error)|sem?|var(iance)?|cv%?|%cv"
    r"|min(imum)?|max(imum)?|range|iqr|q[13]|[27]5%|50%|n|count)"
)
_STATISTICS = (np.nanmin, np.nanmax, np.nanstd, np.nanvar, lambda a, axis: np.isfinite(a).sum(axis))


def drop_summary_rows(sheet: Sheet, notes: list[str]) -> Sheet:
    """Return `sheet` without its trailing rows that are labelled as statistics."""
    rows: list[tuple[int, int, bool]] = []  # row, label's column, whether the label is unambiguous
    for row in range(len(sheet.offsets) - 1, 0, -1):
        column = int((sheet.cells.kinds[sheet.offsets[row]] != EMPTY).argmax())
        *above, label = sheet.cells.get_normalized_texts(sheet.offsets[: row + 1, column])
        key = casefold_name(label).removesuffix(":")
        if label in above or not (_SUMMARY_LABEL.fullmatch(key) or _AMBIGUOUS_LABEL.fullmatch(key)):
            break
        rows.append((row, column, bool(_SUMMARY_LABEL.fullmatch(key))))
    # An ambiguous label needs a summary above it, or values that are a statistic of those above.
    while rows and not (rows[-1][2] or _is_statistic(sheet, rows[-1][0])):
        rows.pop()
    for row, column, _ in rows:
        notes.append(f"Dropped a summary row: {sheet.describe_cell(row, column)}.")
    return replace(sheet, offsets=sheet.offsets[: len(sheet.offsets) - len(rows)])


def _is_statistic(sheet: Sheet, row: int) -> bool:
    values = sheet.cells.numbers[sheet.offsets[: row + 1]]
    values = values[:, np.isfinite(values[-1])]
    with warnings.catch_warnings(action="ignore"):  # about all-NaN columns
        tolerance = 0.05 * np.nanstd(values[:-1], axis=0)
        errors = [abs(statistic(values[:-1], axis=0) - values[-1]) for statistic in _STATISTICS]
    return bool(values.size) and any(np.mean(error <= tolerance) > 0.8 for error in errors)

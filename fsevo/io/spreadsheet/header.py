"""Detect the header among a file's rows. `offsets` is (n_rows, n_columns) throughout."""

import numpy as np

from fsevo.core.errors import InputError
from fsevo.io.formatting import format_truncated_list, pluralize
from fsevo.io.settings import DataSettings
from fsevo.io.spreadsheet.cells import EMPTY, FORMATTED_NUMBER, NUMBER, PADDING, TEXT, Cells
from fsevo.io.spreadsheet.sheet import Sheet


def parse_header(
    cells: Cells, offsets: np.ndarray, settings: DataSettings, notes: list[str]
) -> Sheet:
    """Return the rows below the header, without title rows or unnamed empty columns."""
    if type(settings.header) is not int and (count := _count_title_rows(cells.kinds[offsets])):
        notes.append(f"Skipped {pluralize(count, 'row')} above the table in {cells.source}.")
        offsets = offsets[count:]
    is_headerless = settings.header is not None and not settings.header
    offsets = _align_rows(cells, offsets, is_headerless)
    if is_headerless:
        names, body = [""] * offsets.shape[1], offsets
    else:
        offsets = _drop_repeated_headers(cells, offsets, notes)
        names, body = cells.get_normalized_texts(offsets[0]), offsets[1:]
    if settings.header is None and not settings.transpose and _is_first_row_data(cells, offsets):
        raise InputError(
            f"{cells.source} seems to have no header: row {cells.get_row_number(offsets[0].max())} "
            f"starts {format_truncated_list(names, 3)}. Set data.header=false, or "
            "data.header=true if those are column names."
        )
    columns = np.flatnonzero((cells.kinds[body] != EMPTY).any(axis=0) | list(map(bool, names)))
    if is_headerless:  # an empty column keeps its number
        columns = np.arange(columns.max() + 1)
    names = [name or f"column_{number}" for number, name in enumerate(names, 1)]
    width = len(columns) if is_headerless else None
    return Sheet(cells, body, names, headerless_width=width).take_columns(columns)


def _count_title_rows(kinds: np.ndarray) -> int:
    """A title starts with text, fills at most half a row, and ends before the last column."""
    is_filled = kinds[:1000] != EMPTY
    counts = is_filled.sum(axis=1)
    ends = is_filled.shape[1] - is_filled[:, ::-1].argmax(axis=1)
    first_kinds = kinds[np.arange(len(is_filled)), is_filled.argmax(axis=1)]
    is_short = (2 * counts <= counts.max()) & (ends < ends.max())
    return int((is_short & (first_kinds >= FORMATTED_NUMBER)).argmin())


def _align_rows(cells: Cells, offsets: np.ndarray, is_headerless: bool) -> np.ndarray:
    """Return `offsets` with the header aligned. Reject ragged rows, which may be shifted."""
    lengths = (offsets != PADDING).sum(axis=1)
    is_filled = cells.kinds[offsets] != EMPTY
    ends = offsets.shape[1] - is_filled[:, ::-1].argmax(axis=1)
    is_header_one_short = (lengths[1:] == lengths[0] + 1).all() and ends.max() > lengths[0]
    if len(offsets) > 1 and is_header_one_short and not is_headerless and lengths[0] > 1:
        offsets[0] = np.roll(offsets[0], 1)  # R writes no header cell above its row names
        return offsets
    is_ragged = (lengths < ends[0]) | (ends > lengths[0])
    if is_ragged.any():
        row = is_ragged.argmax()
        row_number = cells.get_row_number(offsets[row, 0])
        raise InputError(
            f"{cells.source}, row {row_number} has {pluralize(lengths[row], 'cell')} where row "
            f"{cells.get_row_number(offsets[0, 0])} has {lengths[0]}. Correct it, skip it with "
            f"data.skip_rows={row_number}, or set data.separator or data.header."
        )
    return offsets


def _drop_repeated_headers(cells: Cells, offsets: np.ndarray, notes: list[str]) -> np.ndarray:
    """Return `offsets` without the rows that equal the first, as in concatenated files."""
    kinds = cells.kinds[offsets]
    if TEXT not in kinds[0]:
        return offsets
    header, column = cells.take_texts(offsets[0]), int((kinds[0] == TEXT).argmax())
    rows = np.flatnonzero((kinds[1:] == kinds[0]).all(axis=1)) + 1
    rows = rows[np.asarray(cells.take_texts(offsets[rows, column])) == header[column].as_py()]
    repeats = [row for row in rows.tolist() if cells.take_texts(offsets[row]).equals(header)]
    if repeats:
        listed = format_truncated_list(
            [cells.get_row_number(offsets[row].max()) for row in repeats]
        )
        notes.append(f"Dropped the repeats of the header in {cells.source}: row {listed}.")
    return np.delete(offsets, repeats, axis=0)


def _is_first_row_data(cells: Cells, offsets: np.ndarray) -> bool:
    """Return whether the first row resembles the next rows. A header may contain wavelengths."""
    head = offsets[:200]
    kinds = cells.kinds[head]
    is_data = NUMBER in kinds[0] or FORMATTED_NUMBER in kinds[0]
    for column in np.flatnonzero(kinds[0] == TEXT):
        first, *below = cells.get_normalized_texts(head[:, column])
        if first in below:
            is_data = True
        elif TEXT not in kinds[1:, column] or 2 * len(set(below)) <= len(below):
            return False  # text above numbers, or above categories that don't include it
    return is_data

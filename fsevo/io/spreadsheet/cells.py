"""The text, numeric value and kind of every cell of a file.

Cells are stored in flat Arrow and NumPy arrays, so no step needs a Python call per cell or per
numeric column. A table is a matrix of offsets into them, which is cheap to slice and transpose.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fsevo.io.readers.raw_table import RawTable
from fsevo.io.text_matching import normalize_text

# Cell kinds; callers rely on their order. FORMATTED_NUMBER is 12,5 or 1 200 or (3.5) or 12%.
EMPTY, MISSING, NUMBER, FORMATTED_NUMBER, TEXT = range(5)
PADDING = -1  # the offset of a cell beyond the end of its row

_MISSING_TOKENS = ["?", "na", "n/a", "#n/a", "nan", "<na>", "null"]
_NUMBER_PATTERN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_FORMATTED_NUMBER_PATTERN = r"^[^\pL\pN]*\d[\d.,'\pZ]*([eE][+-]?\d+)?[^\pL\pN]*$"


def match_regex(texts: pa.Array, pattern: str) -> np.ndarray:
    """Return the (n_texts,) mask of the texts that contain the RE2 `pattern`."""
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


class Cells:
    """Arrays of shape (n_cells + 1,). The last item is the empty cell that `PADDING` indexes."""

    def __init__(self, source: str, raw: RawTable, na_values: Sequence[str]) -> None:
        self.source = source
        self.row_lengths = raw.row_lengths
        self.row_starts = np.cumsum(raw.row_lengths, dtype=np.int32) - raw.row_lengths
        blocks = [*raw.blocks, pa.array([""], pa.large_string())]
        parsed_blocks = (_parse_block(block, na_values) for block in blocks)
        texts, numbers, kinds = zip(*parsed_blocks, strict=True)
        self.texts = pa.concat_arrays(texts)
        self.numbers, self.kinds = np.concatenate(numbers), np.concatenate(kinds)
        is_typed = np.append(raw.is_typed, True) if np.ndim(raw.is_typed) else raw.is_typed
        self.is_typed = np.broadcast_to(is_typed, len(self.kinds))

    def build_offsets(self) -> np.ndarray:
        """Return the (n_rows, max_row_length) offsets of all cells, padded with `PADDING`."""
        columns = np.arange(self.row_lengths.max(initial=0), dtype=np.int32)
        is_present = columns < self.row_lengths[:, None]
        return np.where(is_present, self.row_starts[:, None] + columns, PADDING)

    def take_texts(self, offsets: np.ndarray) -> pa.Array:
        return self.texts.take(offsets.ravel() % len(self.texts))

    def get_normalized_texts(self, offsets: np.ndarray) -> list[str]:
        return [normalize_text(text) for text in self.take_texts(offsets).to_pylist()]

    def get_row_number(self, offset: int) -> int:
        """Return the cell's 1-based row in the file, as a spreadsheet shows it."""
        return int(np.searchsorted(self.row_starts, offset, side="right"))

    def get_column_number(self, offset: int) -> int:
        return int(offset - self.row_starts[self.get_row_number(offset) - 1]) + 1


def _parse_block(
    block: pa.Array, na_values: Sequence[str]
) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Return each cell's stripped text, its value (NaN unless its kind is NUMBER) and its kind."""
    texts = pc.utf8_trim_whitespace(block.fill_null(""))
    is_number = match_regex(texts, _NUMBER_PATTERN)
    numbers = np.full(len(texts), np.nan)
    numbers[is_number] = texts.filter(is_number).cast(pa.float64()).to_numpy()
    kinds = np.full(len(texts), NUMBER, dtype=np.int8)
    other_texts = pc.utf8_lower(texts.filter(~is_number))
    na_texts = pa.array(["", *(value.lower() for value in na_values)], pa.large_string())
    kinds[~is_number] = np.select(
        [
            np.asarray(pc.is_in(other_texts, na_texts)),
            np.asarray(pc.is_in(other_texts, pa.array(_MISSING_TOKENS))),
            match_regex(other_texts, _FORMATTED_NUMBER_PATTERN),
        ],
        [EMPTY, MISSING, FORMATTED_NUMBER],
        TEXT,
    )
    na_numbers = na_texts.filter(match_regex(na_texts, _NUMBER_PATTERN)).cast(pa.float64())
    is_na = np.isin(numbers, na_numbers)
    numbers[is_na], kinds[is_na] = np.nan, EMPTY
    return texts, numbers, kinds

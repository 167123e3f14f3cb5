"""Transposition in 8 x 8 blocks. Both dimensions of every matrix are padded to `LANES`.

For a symmetric matrix, this is also the fastest way to gather columns.
"""

from typing import Any

import numpy as np

from fsevo_plugins._compiled.lowlevel.jit import exact_inline, exact_kernel
from fsevo_plugins._compiled.lowlevel.simd import (
    LANES,
    load_padded,
    store_padded,
    take_even,
    take_odd,
)


@exact_kernel
def mirror_upper_blocks(square: np.ndarray) -> None:
    """Copy the blocks above the diagonal of (n_padded, n_padded) `square` to those below it."""
    rows = np.arange(len(square))
    for offset in range(0, len(square), LANES):
        _transpose_strip(square, rows, offset, offset + LANES, square)


@exact_kernel
def transpose_rows(source: np.ndarray, rows: np.ndarray, target: np.ndarray) -> None:
    """Write (n_columns, len(rows)) `source[rows].T` to `target[:, :len(rows)]`."""
    for offset in range(0, len(rows), LANES):
        _transpose_strip(source, rows, offset, 0, target)


@exact_inline
def _transpose_strip(
    source: np.ndarray, rows: np.ndarray, offset: int, first: int, target: np.ndarray
) -> None:
    """Write `source[rows[offset : offset + 8], first:].T` to `target[first:, offset:]`."""
    one, two, three, four = _get_four_rows(rows, offset)
    five, six, seven, eight = _get_four_rows(rows, offset + 4)
    for start in range(first, source.shape[1], LANES):
        a, b = load_padded(source, (one, start)), load_padded(source, (two, start))
        c, d = load_padded(source, (three, start)), load_padded(source, (four, start))
        e, f = load_padded(source, (five, start)), load_padded(source, (six, start))
        g, h = load_padded(source, (seven, start)), load_padded(source, (eight, start))
        for _ in range(3):
            even_lanes = take_even(a, b), take_even(c, d), take_even(e, f), take_even(g, h)
            e, f, g, h = take_odd(a, b), take_odd(c, d), take_odd(e, f), take_odd(g, h)
            a, b, c, d = even_lanes
        for lane, vector in enumerate((a, b, c, d, e, f, g, h)):
            store_padded(target, (start + lane, offset), vector)


@exact_inline
def _get_four_rows(rows: np.ndarray, offset: int) -> tuple[Any, Any, Any, Any]:
    """Return `rows[offset : offset + 4]`, repeating the last entry past the end."""
    last = len(rows) - 1
    a = min(offset, last)
    b = min(offset + 1, last)
    c = min(offset + 2, last)
    d = min(offset + 3, last)
    return rows[a], rows[b], rows[c], rows[d]

"""Columns as dense numeric inputs. A text column has one indicator input for each category."""

from collections.abc import Iterator

import numpy as np

import fsevo

_MAX_CATEGORIES = 16


def iterate_blocks(
    problem: fsevo.Problem, rows: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each (n_rows, width) block of columns, with the (width,) mask of its text columns."""
    is_text = np.isin(np.arange(problem.n_columns), problem.text_columns)
    for block in problem.blocks(rows):
        block_is_text, is_text = np.split(is_text, [block.shape[1]])
        yield block, block_is_text


def encode_by_frequency(categories: np.ndarray) -> np.ndarray:
    """Return each category's frequency rank, from 0. The rarest are merged into the last code."""
    _, codes, counts = np.unique(categories, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.minimum(ranks[codes], _MAX_CATEGORIES - 1)


def encode_inputs(
    problem: fsevo.Problem, columns: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return (n_inputs, n_rows) inputs, and the (n_columns,) index of each column's first input."""
    cells, text_columns = problem.copy_columns(columns, rows).T, set(problem.text_columns.tolist())
    if not text_columns:
        return np.ascontiguousarray(cells), np.arange(len(columns))
    inputs: list[np.ndarray] = []
    starts = []
    for column, values in zip(columns, cells, strict=True):
        starts.append(len(inputs))
        if column in text_columns:
            codes = encode_by_frequency(values)
            inputs.extend(codes == np.unique(codes)[:, None])
        else:
            inputs.append(values)
    return np.array(inputs, dtype=np.float64), np.array(starts)

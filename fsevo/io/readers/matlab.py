"""MATLAB's MAT files, up to format 7."""

from contextlib import suppress
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.io import matlab

from fsevo.core.errors import InputError
from fsevo.io.formatting import format_truncated_list
from fsevo.io.readers.limits import check_size
from fsevo.io.readers.raw_table import RawTable
from fsevo.io.settings import DataSettings


def read_matlab(path: Path, settings: DataSettings) -> RawTable:
    """Return the columns of one matrix, and each vector that has a value for every row."""
    with path.open("rb") as file:
        arrays, has_objects = _load_arrays(path, file)
    name = _select_matrix(path, arrays, settings)
    matrix = arrays.pop(name).T if settings.transpose else arrays.pop(name)
    vectors = {
        key: pa.array([np.asarray(cell).item() if np.size(cell) else None for cell in array.flat])
        for key, array in arrays.items()
        if array.size == len(matrix) and array.size in array.shape and array.dtype.kind in "biufUO"
    }
    columns = {f"{name}_{number}": column for number, column in enumerate(matrix.T, 1)}
    target = next(iter(vectors)) if len(vectors) == 1 else None
    note = f"Skipped the string or other object variables in {path}. cellstr converts labels."
    return RawTable.from_columns(
        columns | vectors, target=target, is_oriented=True, notes=[note] * has_objects
    )


def _load_arrays(path: Path, file: IO[bytes]) -> tuple[dict[str, np.ndarray], bool]:
    """Return the variables that SciPy can read, and whether the file has others."""
    if (version := matlab.matfile_version(file)[0]) == 2:
        raise InputError(f"{path} is in MATLAB's format 7.3. Save it again with -v7.")
    streams = [stream for _, stream in matlab.varmats_from_mat(file)] if version else [file]
    readable, cell_count = [], 0
    for stream in streams:
        with suppress(TypeError):  # an object, such as a string or a table, has no shape
            cell_count += sum(prod(shape) for _, shape, _ in matlab.whosmat(stream))
            readable.append(stream)
    check_size(str(path), cell_count=cell_count)
    variables: dict[str, Any] = {**matlab.loadmat(stream, spmatrix=False) for stream in readable}
    arrays = {
        name: value.toarray() if sparse.issparse(value) else value
        for name, value in variables.items()
        if not name.startswith("__")
    }
    return arrays, len(readable) < len(streams)


def _select_matrix(path: Path, arrays: dict[str, np.ndarray], settings: DataSettings) -> str:
    """Return `data.sheet`, or the largest matrix unless another could hold the same features."""
    shapes = {
        name: array.shape
        for name, array in arrays.items()
        if array.ndim == 2 and array.dtype.kind in "biuf"
    }
    if not shapes:
        raise InputError(f"{path} has no numeric matrix. Save one as X, and its labels as Y.")
    if settings.sheet is not None:
        if settings.sheet not in shapes:
            raise InputError(
                f"{path} has no matrix {settings.sheet!r}, only {format_truncated_list([*shapes])}."
            )
        return settings.sheet
    largest, axis = max(shapes, key=lambda name: prod(shapes[name])), int(not settings.transpose)
    candidates = [
        name
        for name, shape in shapes.items()
        if min(shape) > 1 and shape[axis] == shapes[largest][axis]
    ]
    if len(candidates) > 1:
        raise InputError(
            f"{path} has several tables: {format_truncated_list(candidates)}, among the variables "
            f"{format_truncated_list([*arrays])}. Select one with data.sheet."
        )
    return largest

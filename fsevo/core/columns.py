"""The one lookup from column labels and positions to indices."""

from collections.abc import Iterable
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from fsevo.core.errors import InputError, format_suggestion
from fsevo.core.tables import Table


def get_column_labels(table: Table) -> pd.Index:
    """Return a frame's labels, or else the positions."""
    return pd.Index(getattr(table, "columns", range(table.shape[1])))


class Columns:
    """Resolves the labels or positions that a user gives to column indices.

    An integer is a position, unless the frame has integer labels that could be positions too:
    then it is always a label.
    """

    def __init__(self, table: Table) -> None:
        self.count = table.shape[1]
        self._table, self._names = table, getattr(table, "columns", None)

    @cached_property
    def labels(self) -> pd.Index:
        return get_column_labels(self._table)

    @cached_property
    def has_numeric_labels(self) -> bool:
        """Whether some label is a number other than its position."""
        if self._names is None or self.labels.inferred_type == "string":
            return False
        labels = self.labels.tolist()
        return any(isinstance(label, Real) and label != i for i, label in enumerate(labels))

    @cached_property
    def _takes_positions(self) -> bool:
        return not (self.has_numeric_labels and self.labels.isin(range(self.count)).any())

    def get_label(self, index: int) -> Any:
        return self.labels[[index]].tolist()[0]

    def get_indices(self, parameter: str, columns: Any) -> np.ndarray:
        if isinstance(columns, str) or not isinstance(columns, Iterable):
            columns = [columns]
        array = np.asarray(columns)
        if array.ndim == 1 and array.size and array.dtype.kind in "iu" and self._takes_positions:
            # Read as unsigned, a negative number is too large. On a short array, `max` is slow.
            unsigned = array.astype(np.uintp)
            if unsigned.item(unsigned.argmax()) < self.count:
                return unsigned.view(np.intp)
        return np.array([self._get_index(parameter, column) for column in columns], dtype=np.intp)

    def _get_index(self, parameter: str, column: Any) -> int:
        if isinstance(column, bool | np.bool_) or not isinstance(column, str | Real):
            raise InputError(f"{parameter} takes column names or numbers, not {column!r}.")
        if isinstance(column, Integral) and self._takes_positions:
            if 0 <= int(column) < self.count:
                return int(column)
            if not (self.has_numeric_labels and column in self.labels):
                raise InputError(
                    f"{parameter} has column {column}, but columns run from 0 to {self.count - 1}."
                )
        if self._names is None:
            raise InputError(
                f"{parameter} names {column!r}, but X has no column names. "
                "Give positions, or pass a DataFrame."
            )
        if column not in self.labels:
            hint = " The columns have numeric labels, so give those and not positions."
            if isinstance(column, str) or not self.has_numeric_labels:
                hint = format_suggestion(str(column), map(str, self.labels))
            raise InputError(f"{parameter} names {column!r}, which is not a column.{hint}")
        if not isinstance(index := self.labels.get_loc(column), Integral):
            raise InputError(
                f"{parameter} names {column!r}, as several columns are. Give its position."
            )
        return int(index)

"""One search's training rows, in the forms that plugins need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fsevo.core.dataset import Dataset
from fsevo.core.fit_params import FitParams
from fsevo.core.memo import Memoizing
from fsevo.core.tables import Fold, Table, take
from fsevo.core.target import Target, Task
lazy from fsevo.core.numeric import build_numeric_view

_BLOCK_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Problem(Memoizing):
    """A search's training rows, with its folds and a numeric view. It has no held-out row."""

    data: Dataset
    folds: Sequence[Fold] = ()
    unit_indices: np.ndarray | None = None  # see `units`; None makes each column its own unit
    fit_params: FitParams = field(default_factory=FitParams)  # for the estimator, besides weights
    parent_target: Target | None = None  # keeps the class indices of the problem that this is from

    @property
    def table(self) -> Table:
        """The features in the user's container, as estimators get them."""
        return self.data.X

    @property
    def target(self) -> Target:
        return self.data.target if self.parent_target is None else self.parent_target

    @property
    def task(self) -> Task:
        return self.data.task

    @property
    def y(self) -> np.ndarray:
        """The (n_rows,) class indices, or values."""
        return self.target.values

    @property
    def labels(self) -> np.ndarray:
        """The (n_rows,) target as the user gave it, which `class_weight` and scorers refer to."""
        return self.target.labels

    @property
    def classes(self) -> np.ndarray | None:
        return self.target.classes

    @property
    def groups(self) -> np.ndarray | None:
        return self.data.groups

    @property
    def sample_weight(self) -> np.ndarray | None:
        return self.data.sample_weight

    @cached_property
    def units(self) -> np.ndarray:
        """The (n_columns,) unit indices. Columns that share one are selected together."""
        return np.arange(self.n_columns) if self.unit_indices is None else self.unit_indices

    @property
    def n_rows(self) -> int:
        return int(self.table.shape[0])

    @property
    def n_columns(self) -> int:
        return int(self.table.shape[1])

    @property
    def is_sparse(self) -> bool:
        return hasattr(self.table, "tocsc")

    @property
    def X(self) -> Any:
        """The mean-imputed (n_rows, n_columns) matrix. It must not be mutated.

        It is float32 or float64, CSC for a sparse table, and shares the table's memory where it
        can. A text column holds category codes.
        """
        return self._view[0]

    @property
    def has_missing_values(self) -> bool:
        """Whether any cell of `X` was imputed."""
        return self._view[1]

    @property
    def text_columns(self) -> np.ndarray:
        """The indices of the columns that hold categories."""
        return self._view[2]

    def copy_columns(
        self, columns: np.ndarray | slice, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Return a dense, C-ordered float64 copy of some columns of `X`."""
        if self.is_sparse:
            return take(self.X[:, columns], rows).toarray(order="C").astype(np.float64, copy=False)
        if rows is None and self.X.flags.c_contiguous and not isinstance(columns, slice):
            return self.X.take(columns, axis=1).astype(np.float64, copy=False)  # copies only once
        if rows is None or isinstance(columns, slice):
            return np.array(take(self.X[:, columns], rows), dtype=np.float64, order="C")
        if len(columns) == self.n_columns:  # two plain gathers are faster than one on both axes
            return self.X[rows].take(columns, axis=1).astype(np.float64, copy=False)
        return self.X[np.ix_(rows, columns)].astype(np.float64, copy=False)

    def blocks(self, rows: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """Yield all columns of `X` in order, in dense blocks of a few megabytes."""
        width = max(1, _BLOCK_CELLS // (self.n_rows if rows is None else len(rows)))
        for start in range(0, self.n_columns, width):
            yield self.copy_columns(slice(start, start + width), rows)

    def take_rows(self, rows: np.ndarray) -> Self:
        """Return the problem on `rows`, without folds."""
        return replace(
            self,
            data=self.data.take(rows),
            folds=(),
            fit_params=self.fit_params.take_rows(rows),
            parent_target=self.target.take(rows),
        )

    def take_columns(self, columns: np.ndarray) -> Self:
        units = np.unique(self.units[columns], return_inverse=True)[1]
        data = self.data.take_columns(columns)
        return replace(self, data=data, unit_indices=units, parent_target=self.target)

    def replace_folds(self, folds: Sequence[Fold], groups: np.ndarray | None) -> Self:
        """Return a copy with other folds and groups, which shares this problem's numeric view."""
        data = replace(self.data, groups=groups)
        problem = replace(self, data=data, folds=folds, parent_target=self.target)
        vars(problem)["_view"] = self._view
        return problem

    @cached_property
    def _view(self) -> tuple[Any, bool, np.ndarray]:
        return build_numeric_view(self.table)

    def __getstate__(self) -> dict[str, Any]:
        # Workers rebuild the numeric view, so the data is sent once.
        return {each.name: getattr(self, each.name) for each in fields(self)}

"""The container for features, target and per-row fields."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fsevo.core.tables import Table, take
from fsevo.core.target import Target, Task, make_target
lazy from fsevo.core.inputs import validate_row_values, validate_table

ROW_FIELDS = ("y", "groups", "ids", "sample_weight")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features, a target and per-row fields, which are sliced together."""

    X: Table
    y: Any  # (n_rows,) labels or values, as given
    groups: Any = None
    ids: Any = None
    sample_weight: Any = None
    task: Task = field(default="auto", kw_only=True)  # must be resolved before `target` is read

    @staticmethod
    def validate(source: Any, task: Task | None = None) -> Dataset:
        """Return a dataset of validated arrays, from a dataset or a tuple of its fields."""
        if isinstance(source, tuple | list):
            source = Dataset(*source)
        X = validate_table(source.X)
        row_fields = {
            name: validate_row_values(name, values, X.shape[0])
            for name in ROW_FIELDS
            if (values := getattr(source, name)) is not None
        }
        return Dataset(X, **{"y": None} | row_fields, task=task or source.task)

    def __len__(self) -> int:
        return int(self.X.shape[0])

    @cached_property
    def target(self) -> Target:
        return make_target(np.asarray(self.y), self.task)

    @property
    def weight_params(self) -> dict[str, np.ndarray]:
        """The keyword for `fit` and scorers. It is empty without weights, as not all take it."""
        return {} if self.sample_weight is None else {"sample_weight": self.sample_weight}

    def take(self, rows: np.ndarray) -> Self:
        """Return these rows of every field."""
        fields = {name: getattr(self, name) for name in ("X", *ROW_FIELDS)}
        taken = {name: take(values, rows) for name, values in fields.items() if values is not None}
        return replace(self, **taken)

    def take_columns(self, columns: np.ndarray) -> Self:
        return replace(self, X=take(self.X, columns=columns))

"""Keyword arguments for an estimator's `fit`, some of which have a value for each row."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
lazy from sklearn.utils import _safe_indexing


@dataclass(frozen=True, eq=False)
class FitParams:
    values: Mapping[str, Any] = field(default_factory=dict)
    row_count: int = 0
    is_routed: bool = False  # whether the names rely on scikit-learn's metadata routing

    def __bool__(self) -> bool:
        return bool(self.values)

    def take_rows(self, rows: np.ndarray) -> Self:
        """As in `cross_validate`, a value that is as long as the table is cut to `rows`."""
        values = {
            name: _safe_indexing(value, rows) if self._is_per_row(value) else value
            for name, value in self.values.items()
        }
        return replace(self, values=values, row_count=len(rows))

    def _is_per_row(self, value: Any) -> bool:
        shape = (len(value),) if isinstance(value, list) else getattr(value, "shape", ())
        return shape[:1] == (self.row_count,)

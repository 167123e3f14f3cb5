from dataclasses import dataclass
from typing import Any

lazy from sklearn.preprocessing import MinMaxScaler

import fsevo
from fsevo_plugins.preprocess._base import ColumnwisePreprocess
lazy from fsevo_plugins.preprocess._transformers import NumericTransformer


@fsevo.register("preprocess", "minmax")
@dataclass(frozen=True)
class MinMax(ColumnwisePreprocess):
    """Mean imputation, then linear scaling to a fixed range."""

    range: tuple[float, float] = fsevo.field(
        (0.0, 1.0), "The values that the training minimum and maximum are mapped to."
    )

    def build(self) -> Any:
        lower, upper = self.range
        if not lower < upper:
            raise fsevo.InputError(
                f"preprocess.range={list(self.range)} is invalid: it must increase, as [-1,1] does."
            )
        return NumericTransformer(MinMaxScaler((lower, upper)))

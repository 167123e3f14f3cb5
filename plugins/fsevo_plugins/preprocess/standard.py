from dataclasses import dataclass
from typing import Any

lazy from sklearn.preprocessing import StandardScaler

import fsevo
from fsevo_plugins.preprocess._base import ColumnwisePreprocess
lazy from fsevo_plugins.preprocess._transformers import NumericTransformer


@fsevo.register("preprocess", "standard")
@dataclass(frozen=True)
class Standard(ColumnwisePreprocess):
    """Mean imputation, then scaling to mean 0 and variance 1."""

    def build(self) -> Any:
        return NumericTransformer(StandardScaler())

from dataclasses import dataclass
from typing import Any

import fsevo
from fsevo_plugins.preprocess._base import ColumnwisePreprocess
lazy from fsevo_plugins.preprocess._transformers import NumericTransformer


@fsevo.register("preprocess", "none")
@dataclass(frozen=True)
class ImputationOnly(ColumnwisePreprocess):
    """Mean imputation only."""

    def build(self) -> Any:
        return NumericTransformer()

from dataclasses import dataclass
from typing import Any

import fsevo
from fsevo_plugins.preprocess._base import ColumnwisePreprocess
lazy from fsevo_plugins.preprocess._transformers import Log2Transformer


@fsevo.register("preprocess", "log2")
@dataclass(frozen=True)
class Log2(ColumnwisePreprocess):
    """Base-2 logarithms, for raw intensities, then mean imputation.

    A value of 0 or less is replaced by its column's smallest positive training value.
    """

    def build(self) -> Any:
        return Log2Transformer()

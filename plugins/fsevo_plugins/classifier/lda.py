from dataclasses import asdict, dataclass
from typing import Any, ClassVar

lazy from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import fsevo


@fsevo.register("classifier", "lda")
@dataclass(frozen=True)
class LinearDiscriminant:
    """scikit-learn's LinearDiscriminantAnalysis. Classification only."""

    shrinkage: float | str | None = fsevo.field(
        None, 'covariance shrinkage, from 0 to 1, or "auto" for Ledoit-Wolf'
    )

    tasks: ClassVar = ("classification",)

    def build(self, task: fsevo.Task) -> Any:
        solver = "svd" if self.shrinkage is None else "lsqr"  # svd does not support shrinkage
        return LinearDiscriminantAnalysis(solver=solver, **asdict(self))

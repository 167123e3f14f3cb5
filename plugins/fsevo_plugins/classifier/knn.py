from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

lazy from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import fsevo


@fsevo.register("classifier", "knn")
@dataclass(frozen=True)
class NearestNeighbours:
    """scikit-learn's k-nearest neighbours."""

    n_neighbors: int | None = fsevo.field(5, "number of neighbours")
    weights: str | Callable | None = fsevo.field(
        "uniform", '"uniform", or "distance" for inverse-distance weights'
    )
    p: float | None = fsevo.field(2, "Minkowski exponent; 2 is Euclidean distance, 1 Manhattan")

    def build(self, task: fsevo.Task) -> Any:
        estimator_class = KNeighborsRegressor if task == "regression" else KNeighborsClassifier
        return estimator_class(**asdict(self))

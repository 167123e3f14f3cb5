from dataclasses import dataclass
from typing import Any, ClassVar

import fsevo
from fsevo_plugins._sklearn import parameter_rules as rules
from fsevo_plugins.evaluator._base import CompiledEvaluator

# Above these limits, scikit-learn's trees and heaps are faster than brute force.
_MAX_ROWS, _MAX_NEIGHBOURS = 5_000, 100

_PARAMETER_RULES = {
    "n_neighbors": rules.is_positive_integer,
    "weights": rules.one_of("uniform", "distance", None),
    "metric": rules.one_of("minkowski", "euclidean", "manhattan"),
    "p": rules.one_of(1, 2),
    "algorithm": rules.one_of("auto", "brute", "kd_tree", "ball_tree"),
    "leaf_size": rules.is_positive_integer,
    "n_jobs": rules.allow_any,
}


@fsevo.register("evaluator", "neighbours")
@dataclass(frozen=True)
class Neighbours(CompiledEvaluator):
    """k-nearest neighbours by Euclidean or Manhattan distance, compiled."""

    scorer_module = "neighbours"
    takes_weights = False
    takes_sparse = True
    models: ClassVar = {
        "KNeighborsClassifier": _PARAMETER_RULES,
        "KNeighborsRegressor": _PARAMETER_RULES,
    }

    def supports_model(self, model: Any, problem: fsevo.Problem) -> bool:
        max_neighbours = min(_MAX_NEIGHBOURS, *(len(train) for train, _ in problem.folds))
        return model.n_neighbors <= max_neighbours and problem.n_rows <= _MAX_ROWS

from dataclasses import dataclass
from typing import Any, ClassVar

import fsevo
from fsevo_plugins._sklearn import parameter_rules as rules
from fsevo_plugins.evaluator._base import CompiledEvaluator
lazy from fsevo_plugins.evaluator._preconditions import check_memory

_LINEAR = {"fit_intercept": rules.is_boolean, "copy_X": rules.is_boolean, "tol": rules.is_positive}
_RIDGE = {
    **_LINEAR,
    "alpha": rules.is_positive,
    "solver": rules.one_of("auto", "cholesky", "svd"),
    "random_state": rules.allow_any,
}


@fsevo.register("evaluator", "least_squares")
@dataclass(frozen=True)
class LeastSquares(CompiledEvaluator):
    """Ridge, RidgeClassifier, LinearRegression and linear KernelRidge, compiled."""

    scorer_module = "least_squares"
    models: ClassVar = {
        "Ridge": _RIDGE,
        "RidgeClassifier": {**_RIDGE, "class_weight": rules.is_class_weight},
        "LinearRegression": {**_LINEAR, "n_jobs": rules.allow_any},
        "KernelRidge": {"alpha": rules.is_positive},
    }

    def supports_model(self, model: Any, problem: fsevo.Problem) -> bool:
        check_memory(model, problem)  # scikit-learn refits the selected columns
        return True

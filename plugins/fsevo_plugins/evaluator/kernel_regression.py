from dataclasses import dataclass
from typing import Any, ClassVar

import fsevo
from fsevo_plugins._sklearn import parameter_rules as rules
from fsevo_plugins.evaluator._base import MAX_PAIRWISE_ROWS, CompiledEvaluator


@fsevo.register("evaluator", "kernel_regression")
@dataclass(frozen=True)
class KernelRegression(CompiledEvaluator):
    """KernelRidge with an RBF or polynomial kernel, compiled."""

    tasks: ClassVar = ("regression",)
    scorer_module = "kernel_regression"
    takes_sparse = True
    models: ClassVar = {
        "KernelRidge": {
            "alpha": rules.is_positive,
            "kernel": rules.one_of("rbf", "poly", "polynomial"),
            "gamma": rules.any_of(rules.one_of(None), rules.is_positive),
            "degree": rules.is_positive_integer,
            "coef0": rules.is_finite,
        }
    }

    def supports_model(self, model: Any, problem: fsevo.Problem) -> bool:
        return problem.n_rows <= MAX_PAIRWISE_ROWS

from dataclasses import dataclass
from typing import Any, ClassVar

import fsevo
from fsevo_plugins._sklearn import parameter_rules as rules
from fsevo_plugins.evaluator._base import CompiledEvaluator


@fsevo.register("evaluator", "discriminant")
@dataclass(frozen=True)
class Discriminant(CompiledEvaluator):
    """LinearDiscriminantAnalysis, with or without shrinkage, compiled."""

    tasks: ClassVar = ("classification",)
    scorer_module = "discriminant"
    takes_weights = False
    models: ClassVar = {
        "LinearDiscriminantAnalysis": {
            "solver": rules.one_of("svd", "lsqr", "eigen"),
            "shrinkage": rules.any_of(rules.one_of(None, "auto"), rules.is_fraction),
            "priors": rules.is_prior,
            "store_covariance": rules.is_boolean,
        }
    }

    def supports_model(self, model: Any, problem: fsevo.Problem) -> bool:
        return model.solver != "svd" or model.shrinkage is None

from dataclasses import dataclass
from typing import Any, ClassVar

import fsevo
from fsevo_plugins._sklearn import parameter_rules as rules
from fsevo_plugins.evaluator._base import CompiledEvaluator


@fsevo.register("evaluator", "logistic")
@dataclass(frozen=True)
class Logistic(CompiledEvaluator):
    """LogisticRegression with its default solver and penalty, compiled."""

    tasks: ClassVar = ("classification",)
    scorer_module = "logistic"
    takes_sparse = True
    models: ClassVar = {
        "LogisticRegression": {
            "alpha": rules.is_positive,  # 1 / C
            "C": rules.any_of(rules.is_positive, rules.one_of("deprecated")),
            "solver": rules.one_of("lbfgs", "auto"),
            "class_weight": rules.is_class_weight,
            "fit_intercept": rules.is_boolean,
            "max_iter": rules.is_positive_integer,
            "tol": rules.is_positive,
            "penalty": rules.one_of("l2", "deprecated"),
            "n_jobs": rules.allow_any,
            "random_state": rules.allow_any,
        }
    }

    def supports_model(self, model: Any, problem: fsevo.Problem) -> bool:
        return model.alpha == 1 or not rules.has_explicit_c(model)

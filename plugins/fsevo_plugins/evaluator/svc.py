from dataclasses import dataclass
from typing import Any, ClassVar

import fsevo
from fsevo_plugins._sklearn import parameter_rules as rules
from fsevo_plugins.evaluator._base import MAX_PAIRWISE_ROWS, CompiledEvaluator


@fsevo.register("evaluator", "svc")
@dataclass(frozen=True)
class SupportVectors(CompiledEvaluator):
    """SVC with a linear, RBF or polynomial kernel, compiled."""

    tasks: ClassVar = ("classification",)
    scorer_module = "svc"
    takes_sparse = True
    models: ClassVar = {
        "SVC": {
            "C": rules.is_positive,
            "kernel": rules.one_of("linear", "rbf", "poly"),
            "gamma": rules.any_of(rules.one_of("scale", "auto"), rules.is_positive),
            "degree": rules.is_positive_integer,
            "coef0": rules.is_finite,
            "tol": rules.is_positive,
            "class_weight": rules.is_class_weight,
            "break_ties": rules.is_boolean,
            "decision_function_shape": rules.one_of("ovr", "ovo"),
            "probability": rules.one_of(False, "deprecated"),
            "shrinking": rules.is_boolean,
            "cache_size": rules.is_positive,
            "random_state": rules.allow_any,
        }
    }

    def supports_model(self, model: Any, problem: fsevo.Problem) -> bool:
        n_responses = sum(len(test) for _, test in problem.folds) * problem.target.class_count**2
        return (
            problem.n_rows <= MAX_PAIRWISE_ROWS
            and n_responses <= MAX_PAIRWISE_ROWS**2
            and not (model.break_ties and model.decision_function_shape == "ovo")
        )

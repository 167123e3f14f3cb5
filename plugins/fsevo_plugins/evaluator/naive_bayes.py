from dataclasses import dataclass
from typing import ClassVar

import fsevo
from fsevo_plugins._sklearn import parameter_rules as rules
from fsevo_plugins.evaluator._base import CompiledEvaluator


@fsevo.register("evaluator", "naive_bayes")
@dataclass(frozen=True)
class NaiveBayes(CompiledEvaluator):
    """GaussianNB, compiled."""

    tasks: ClassVar = ("classification",)
    scorer_module = "naive_bayes"
    models: ClassVar = {
        "GaussianNB": {"priors": rules.is_prior, "var_smoothing": rules.is_positive}
    }

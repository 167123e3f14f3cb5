"""The base class of the compiled evaluators. Accepting a job imports neither numba nor a kernel."""

from importlib import import_module
from typing import Any, ClassVar

import numpy as np
lazy from sklearn.base import is_classifier

import fsevo
from fsevo_plugins._sklearn.parameter_rules import RulesByClass, satisfies_rules, split_pipeline
lazy from fsevo.metrics import can_score_predictions

MAX_PAIRWISE_ROWS = 6_000  # keeps an (n_rows, n_rows) float64 matrix under 300 MB


class CompiledEvaluator:
    """Reproduces the predictions of some scikit-learn estimators with a compiled kernel."""

    priority: ClassVar[int] = 10
    releases_gil: ClassVar[bool] = True

    models: ClassVar[RulesByClass]  # the estimators and parameter values that it supports
    scorer_module: ClassVar[str]  # the module of `_compiled` that defines its `Scorer`
    takes_weights: ClassVar[bool] = True
    takes_sparse: ClassVar[bool] = False

    def supports_model(self, model: Any, problem: fsevo.Problem) -> bool:
        """Check the conditions that depend on `problem`, or on several parameters."""
        return True

    def accepts(self, job: fsevo.Job) -> bool:
        scaler, model = split_pipeline(job.estimator)
        problem, weights = job.problem, job.problem.sample_weight
        return (
            satisfies_rules(model, self.models)
            and is_classifier(model) == (problem.target.class_count > 0)
            and can_score_predictions(job)
            and (weights is None or (self.takes_weights and bool((weights >= 0).all())))
            and (not problem.is_sparse or (self.takes_sparse and scaler is None))
            and self.supports_model(model, problem)
            and sum(len(train) for train, _ in problem.folds) <= MAX_PAIRWISE_ROWS**2
            and _matches_classes(model, problem)
            and all(_is_supported_fold(problem, *fold) for fold in problem.folds)
            and not (problem.has_missing_values or len(problem.text_columns))
        )

    def prepare(self, job: fsevo.Job) -> fsevo.BatchScorer:
        return import_module(f"fsevo_plugins._compiled.{self.scorer_module}").Scorer(job)


def _matches_classes(model: Any, problem: fsevo.Problem) -> bool:
    """Return whether `class_weight` and `priors` match the classes. If not, scikit-learn raises."""
    labels = [] if problem.classes is None else problem.classes.tolist()
    weights, priors = getattr(model, "class_weight", None), getattr(model, "priors", None)
    return (
        len(labels) != 1
        and (not isinstance(weights, dict) or weights.keys() <= set(labels))
        and (priors is None or len(priors) == len(labels))
    )


def _is_supported_fold(problem: fsevo.Problem, train: np.ndarray, test: np.ndarray) -> bool:
    """Return whether `train` has distinct rows that cover every class, and `test` has any row."""
    if problem.sample_weight is not None:
        train = train[problem.sample_weight[train] > 0]
    stratum_count = max(problem.target.class_count, 1)
    return (
        len(test) > 0
        and len(train) > stratum_count
        and np.bincount(train).max() == 1
        and np.count_nonzero(np.bincount(problem.target.strata[train])) == stratum_count
    )

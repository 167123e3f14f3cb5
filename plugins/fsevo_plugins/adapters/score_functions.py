"""Adapts a score function that `SelectKBest` accepts to a filter."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import fsevo
from fsevo_plugins.adapters._bound_callable import AdaptedPlugin, BoundCallable
from fsevo_plugins.adapters._resolution import resolve_function

_CLASSIFICATION_FUNCTIONS = ("chi2", "f_classif", "mutual_info_classif")
_REGRESSION_FUNCTIONS = ("f_regression", "r_regression", "mutual_info_regression")


@dataclass(frozen=True)
class ScoreFunction(AdaptedPlugin):
    @property
    def tasks(self) -> tuple[fsevo.Task, ...] | None:
        # A regression function also serves binary classification.
        is_categorical = self.call.name in _CLASSIFICATION_FUNCTIONS
        return ("classification",) if is_categorical else fsevo.Plugin.tasks

    def importances(self, problem: fsevo.Problem, rng: np.random.Generator) -> np.ndarray:
        self._validate_problem(problem)
        defaults: dict[str, Any] = {"random_state": int(rng.integers(2**32))}
        if problem.sample_weight is not None:
            defaults["sample_weight"] = problem.sample_weight
        if len(problem.text_columns):
            defaults["discrete_features"] = problem.text_columns
        with np.errstate(divide="ignore", invalid="ignore"):
            result = self.call.function(problem.X, problem.y, **self.call.merge_keywords(defaults))
        scores = np.asarray(result[0] if isinstance(result, tuple) else result, dtype=float)
        if self.call.name == "r_regression":
            scores = abs(scores)  # the sign of a correlation does not affect its importance
        finite_scores = scores[np.isfinite(scores)]
        min_score, max_score = finite_scores.min(initial=0), finite_scores.max(initial=0)
        return np.nan_to_num(scores, nan=min_score, neginf=min_score, posinf=max_score + 1)

    def _validate_problem(self, problem: fsevo.Problem) -> None:
        name, class_count = self.call.name, problem.target.class_count
        if name in _REGRESSION_FUNCTIONS and class_count > 2:
            raise fsevo.InputError(
                f"filter={name} does not support classification with {class_count} classes. "
                f"Use one of {', '.join(_CLASSIFICATION_FUNCTIONS)}."
            )
        if name == "chi2" and problem.X.min() < 0:
            raise fsevo.InputError(
                "filter=chi2 requires non-negative values. "
                "Use preprocess=minmax, or a MinMaxScaler before the selector."
            )


@fsevo.adapter("filter")
def adapt_score_function(spec: Any, fields: dict[str, Any]) -> ScoreFunction | None:
    if (function := resolve_function(spec, "sklearn.feature_selection")) is None:
        return None
    return ScoreFunction(BoundCallable.bind_fields(function, fields, 2))

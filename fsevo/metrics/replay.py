"""Applies any scikit-learn scorer to stored predictions."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from fsevo.core.errors import InputError
from fsevo.core.evaluation import Job
from fsevo.core.tables import Table

RESPONSE_METHODS = ("predict", "predict_proba", "decision_function")


class PredictionReplay(BaseEstimator):
    """Acts as a fitted model that returns stored predictions, so any scorer can score them.

    `responses` maps names in `RESPONSE_METHODS` to functions without arguments. `classes` is None
    for regression.
    """

    def __init__(
        self, responses: Mapping[str, Callable[[], np.ndarray]], classes: np.ndarray | None
    ) -> None:
        self.responses = responses
        self.classes = self.classes_ = classes
        for name, respond in responses.items():
            setattr(self, name, _make_method(name, respond))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes is None else "classifier"
        return tags


def _make_method(name: str, respond: Callable[[], np.ndarray]) -> Callable[[Any], np.ndarray]:
    def replay_response(X: Any) -> np.ndarray:
        return respond()

    replay_response.__name__ = name  # scorers tell probabilities from margins by this name
    return replay_response


def compute_pooled_score(
    scorer: Callable[..., float],
    models: Sequence[Any],
    tables: Sequence[Table],
    labels: np.ndarray,
    sample_weight: np.ndarray | None = None,
) -> float:
    """Return one score over each model's predictions for its table. `labels` is in that order.

    A model may have been fitted without some of the classes.
    """
    classes = np.unique(labels) if hasattr(models[0], "classes_") else None

    def concatenate_responses(name: str) -> np.ndarray:
        parts = [getattr(model, name)(table) for model, table in zip(models, tables, strict=True)]
        if name != "predict" and classes is not None:
            parts = [
                _align_classes(name, part, model.classes_, classes)
                for model, part in zip(models, parts, strict=True)
            ]
        return np.concatenate(parts)

    responses = {
        name: partial(concatenate_responses, name)
        for name in RESPONSE_METHODS
        if hasattr(models[0], name)
    }
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "y_pred contains classes not in y_true")
        return float(scorer(PredictionReplay(responses, classes), None, labels, **weights))


def _align_classes(
    name: str, part: np.ndarray, known: np.ndarray, expected: np.ndarray
) -> np.ndarray:
    if np.array_equal(known, expected):
        return part
    if part.ndim == 1:
        part = np.column_stack([-part, part])
    is_probability = name == "predict_proba"
    aligned = np.full((len(part), len(expected)), 0.0 if is_probability else part.min() - 1)
    aligned[:, np.isin(expected, known)] = part[:, np.isin(known, expected)]
    if is_probability:
        aligned += np.finfo(float).tiny
        return aligned / aligned.sum(axis=1, keepdims=True)
    return aligned[:, 1] - aligned[:, 0] if len(expected) == 2 else aligned


def validate_metric(job: Job) -> None:
    """Raise `InputError` if the metric fails even on perfect predictions."""
    if not isinstance(job.scoring, str) and not callable(job.scoring):
        raise InputError(f"scoring={job.scoring!r} must be one metric's name, or a scorer.")
    scorer, problem = job.build_scorer(), job.problem
    if not isinstance(job.scoring, str) or job.scoring == problem.target.default_metric:
        return
    rows = np.unique(problem.y, return_index=True)[1][:1000]
    labels, identity = problem.labels[rows], np.eye(len(rows))
    truth = (labels, identity, identity[:, 1] if len(rows) == 2 else identity)
    responses = {name: value.copy for name, value in zip(RESPONSE_METHODS, truth, strict=True)}
    try:
        with warnings.catch_warnings(action="ignore"):
            scorer(PredictionReplay(responses, problem.classes), None, labels)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"scoring={job.scoring!r} does not suit this {problem.task} target. "
            f"Choose another metric. ({str(error).splitlines()[0]})"
        ) from None

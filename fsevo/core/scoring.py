"""Resolves `scoring` and `pos_label` to a scikit-learn scorer."""

import copy
import inspect
from annotationlib import Format
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.dummy import DummyRegressor

from fsevo.core.errors import InputError, format_suggestion
from fsevo.core.evaluation import Job, Scoring
from fsevo.core.tables import Fold
from fsevo.core.target import Target


def _compute_likelihood_ratio(
    y: Any, predicted: Any, pos_label: Any, index: int, sample_weight: Any = None
) -> float:
    y, predicted = (np.asarray(each) == pos_label for each in (y, predicted))
    return metrics.class_likelihood_ratios(
        y, predicted, sample_weight=sample_weight, replace_undefined_by=1.0
    )[index]


_SCORER = type(metrics.make_scorer(metrics.accuracy_score))
_NEED_POSITIVE_CLASS = {
    "f1": (metrics.f1_score, "predict"),
    "precision": (metrics.precision_score, "predict"),
    "recall": (metrics.recall_score, "predict"),
    "jaccard": (metrics.jaccard_score, "predict"),
    "average_precision": (metrics.average_precision_score, ("decision_function", "predict_proba")),
    "neg_brier_score": (metrics.brier_score_loss, "predict_proba"),
    "d2_brier_score": (metrics.d2_brier_score, "predict_proba"),
    "positive_likelihood_ratio": (partial(_compute_likelihood_ratio, index=0), "predict"),
    "neg_negative_likelihood_ratio": (partial(_compute_likelihood_ratio, index=1), "predict"),
}


def resolve_pos_label(pos_label: Any, scoring: Scoring, classes: np.ndarray | None) -> Any:
    """Return the positive class, or None if none is named and the metric needs none.

    By default it is 1, or else the last of the two classes in sorted order.
    """
    labels = [] if classes is None else classes.tolist()
    if pos_label is None:
        if len(labels) != 2 or not (isinstance(scoring, str) and scoring in _NEED_POSITIVE_CLASS):
            return None
        pos_label = 1 if 1 in labels else labels[-1]
    if len(labels) != 2 or pos_label not in labels:
        found = f"the classes {labels[:5]}" if labels else "no classes"
        raise InputError(
            f"pos_label={pos_label!r} must be one of two classes, but the target has {found}. "
            "Correct it, or tell one class from the rest with y == label."
        )
    return labels[labels.index(pos_label)]


def build_scorer(
    estimator: Any, scoring: Scoring, classes: np.ndarray | None, pos_label: Any = None
) -> Callable[..., float]:
    """Return a scikit-learn scorer. `pos_label` applies to any metric that has a positive class."""
    if pos_label is not None and isinstance(scoring, _SCORER):
        return _bind_pos_label(scoring, pos_label)
    if isinstance(scoring, str):
        names = metrics.get_scorer_names()
        if scoring not in names:
            raise InputError(
                f"scoring={scoring!r} is unknown.{format_suggestion(scoring, names)} "
                "sklearn.metrics.get_scorer_names() lists the names."
            )
        pos_label = resolve_pos_label(pos_label, scoring, classes)
        if pos_label is not None and scoring in _NEED_POSITIVE_CLASS:
            metric, response = _NEED_POSITIVE_CLASS[scoring]
            return metrics.make_scorer(
                metric,
                response_method=response,
                greater_is_better=not scoring.startswith("neg_"),
                pos_label=pos_label,
            )
    return metrics.check_scoring(estimator, scoring)


def _bind_pos_label(scorer: Any, pos_label: Any) -> Any:
    """Return a copy of a `make_scorer` object with `pos_label`, if its metric takes one."""
    signature = inspect.signature(scorer._score_func, annotation_format=Format.FORWARDREF)
    if "pos_label" not in signature.parameters:
        return scorer
    if (own := scorer._kwargs.get("pos_label")) not in (None, pos_label):
        raise InputError(
            f"pos_label={pos_label!r}, but the scorer has pos_label={own!r}. Drop one."
        )
    bound = copy.copy(scorer)
    bound._kwargs = scorer._kwargs | {"pos_label": pos_label}
    return bound


def estimate_score_scale(job: Job) -> float:
    """Return 1, or for an error in the target's units, the error of predicting the mean."""
    problem = job.problem
    if problem.target.class_count:
        return 1.0
    baseline = DummyRegressor().fit(problem.table, problem.y)
    try:
        error = abs(float(job.build_scorer()(baseline, problem.table, problem.y)))
    except Exception:  # a user's function may need the real model
        return 1.0
    # Metrics such as R² are 0 for this model, up to rounding.
    return error if 1e-9 * min(1, problem.y.var()) < error < np.inf else 1.0


def get_metric_name(scoring: Scoring) -> str:
    """Return the metric's name for logs and results."""
    if isinstance(scoring, _SCORER):
        return repr(scoring).removeprefix("make_scorer(").split(",")[0].rstrip(")")
    return scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "score")


def to_display_score(scoring: Scoring, score: float) -> float:
    """Return a score as people report it. scikit-learn negates errors, so that higher is better."""
    return -score if get_metric_name(scoring).startswith("neg_") else score


def needs_only_predictions(scoring: Scoring) -> bool:
    """Return whether `scoring` uses only predictions. A plain function may inspect the model."""
    return isinstance(scoring, str | _SCORER)


def requires_pooling(scoring: Scoring, target: Target, folds: Sequence[Fold]) -> bool:
    """Return whether all folds' predictions must be scored as one, since some fold is too small."""
    return needs_only_predictions(scoring) and target.requires_pooling(folds)

"""The one rule that infers a task, for Python and the command line."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from fsevo.core.errors import InputError
from fsevo.core.numeric import convert_objects
from fsevo.core.target import TARGET_TYPES, Task

_MAX_OBVIOUS_CLASSES = 20


def resolve_task(task: str, y: Any, estimator: Any = None) -> Task:
    """Return `task` if it is valid and suits `estimator`, or infer it if it is "auto"."""
    if task == "auto":
        return infer_task(y, estimator)
    if task not in TARGET_TYPES:
        raise InputError(f"task={task!r} must be 'auto', {' or '.join(map(repr, TARGET_TYPES))}.")
    if (declared := get_estimator_task(estimator)) not in (None, task):
        raise InputError(f"task={task!r}, but the estimator is for {declared}. Change one.")
    return task


def get_estimator_task(estimator: Any) -> Task | None:
    """Return the task in a scikit-learn estimator's tags, or None for any other object."""
    if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__"):
        return None
    if is_classifier(estimator):
        return "classification"
    return "regression" if is_regressor(estimator) else None


def infer_task(y: Any, estimator: Any = None) -> Task:
    """Return the estimator's task if it has one, or else the one that the values of `y` imply."""
    if task := get_estimator_task(estimator):
        return task
    values = np.asarray(y)
    if values.dtype.kind == "O":
        values = convert_objects(values)
    if (
        values.dtype.kind not in "iuf"
        or getattr(getattr(y, "dtype", None), "name", "") == "category"
    ):
        return "classification"
    if (values != np.round(values)).any():
        return "regression"
    counts = np.unique(values, return_counts=True)[1]
    is_named_class = str(getattr(y, "name", "")).strip().lower() in ("class", "label")
    if len(counts) > max(10 if is_named_class else 2, len(values) / 2):
        return "regression"
    if len(counts) <= _MAX_OBVIOUS_CLASSES or counts.min() >= 3 or is_named_class:
        return "classification"
    raise InputError(
        f"The target has {len(counts)} distinct integers, which could be classes or continuous. "
        "Set task='classification' or task='regression'."
    )

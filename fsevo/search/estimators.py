"""Builds and fits the scikit-learn estimator behind the `estimator` parameter."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline

from fsevo import registry
from fsevo.core.errors import InputError
from fsevo.core.evaluation import Scoring
from fsevo.core.fit_params import FitParams
from fsevo.core.numeric import build_numeric_view, has_only_plain_numbers
from fsevo.core.numeric_encoder import NumericEncoder
from fsevo.core.protocols import Classifier, with_defaults
from fsevo.core.routing import find_requested, route_params
from fsevo.core.tables import Table
from fsevo.core.target import Task
from fsevo.search.plan import validate_tasks

DEFAULT_CLASSIFIER = "kernel_ridge"


def is_estimator(spec: Any) -> bool:
    return hasattr(spec, "fit") and not isinstance(spec, type)


def has_reliable_tags(spec: Any) -> bool:
    """Return whether its input tags hold. Those of a Pipeline or a meta-estimator may not."""
    return (
        is_estimator(spec)
        and hasattr(spec, "__sklearn_tags__")
        and not any(map(is_estimator, spec.get_params().values()))
    )


def resolve_classifier(spec: Any) -> Any:
    """Return the classifier plugin for None, a name or an instance."""
    return registry.plugin("classifier", DEFAULT_CLASSIFIER if spec is None else spec)


def build_estimator(spec: Any, task: Task, table: Table, scoring: Scoring = None) -> Any:
    """Return an unfitted estimator: a clone of the user's, or a plugin's adapted to `table`."""
    if is_estimator(spec):
        return clone(spec)
    plugin = resolve_classifier(spec)
    validate_tasks({"classifier": plugin}, task)
    plugin = with_defaults(Classifier, plugin).for_metric(scoring)
    estimator = plugin.build(task)
    if with_defaults(Classifier, plugin).reads_any_table:
        return estimator
    if not has_only_plain_numbers(table):
        return make_pipeline(NumericEncoder(), estimator)
    if build_numeric_view(table)[1]:
        return make_pipeline(SimpleImputer(keep_empty_features=True), estimator)
    return estimator


def fit_estimator(
    estimator: Any,
    table: Table,
    y: np.ndarray,
    weights: np.ndarray | None,
    params: FitParams | None = None,
) -> Any:
    """Fit in place. In a Pipeline the weights go to the last step, unless `params` are routed."""
    keywords = dict(params.values) if params else {}
    if weights is None and not keywords:
        estimator.fit(table, y)
        return estimator
    is_routed = bool(params and params.is_routed)
    if weights is not None:
        step, prefix = estimator, ""
        while isinstance(step, Pipeline) and not is_routed:
            name, step = step.steps[-1]
            prefix += f"{name}__"
        keywords[f"{prefix}sample_weight"] = weights
    with config_context(enable_metadata_routing=is_routed):
        estimator.fit(table, y, **keywords)
    return estimator


def resolve_fit_params(spec: Any, params: Mapping[str, Any], row_count: int) -> FitParams:
    """Return the extra keywords of the selector's `fit`, as the user's estimator takes them."""
    if not params:
        return FitParams()
    is_routed, unknown = get_config()["enable_metadata_routing"], set(params)
    if is_estimator(spec):
        unknown = unknown - find_requested(spec, params) if is_routed else set()
    if unknown:
        raise InputError(
            f"The estimator does not take the fit parameter {min(unknown)!r}. Give an estimator "
            "that does, and with metadata routing request it with set_fit_request."
        )
    return FitParams(route_params(spec, params) if is_routed else params, row_count, is_routed)


def seed_estimator(estimator: Any, seed: int) -> Any:
    """Set every `random_state` of `estimator` that is None to `seed`, and return it."""
    parameters = estimator.get_params().items()
    unset = [k for k, v in parameters if v is None and k.rpartition("__")[2] == "random_state"]
    return estimator.set_params(**dict.fromkeys(unset, seed))

"""A Pipeline as a flat list of steps with their fit parameters, fitted as `Pipeline.fit` does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from fsevo.core.dataset import Dataset
from fsevo.core.errors import InputError
from fsevo.core.fit_params import FitParams
from fsevo.core.routing import find_requested, route_params
from fsevo.search.estimators import seed_estimator


@dataclass(frozen=True, eq=False)
class Step:
    estimator: Any
    params: FitParams  # for the whole table

    @property
    def is_sampler(self) -> bool:
        return hasattr(self.estimator, "fit_resample")


def flatten_pipeline(
    estimator: Any, params: Mapping[str, Any], row_count: int, weights: np.ndarray | None
) -> list[Step]:
    """Return the steps. With metadata routing, `weights` go to those that request them."""
    is_routed = get_config()["enable_metadata_routing"]
    available = dict(params) | (
        {"sample_weight": weights} if is_routed and weights is not None else {}
    )
    steps, used = [], set[str]()
    for prefix, step in _list_steps(estimator, "", params):
        if is_routed:
            used |= find_requested(step, available)
            step_params = route_params(step, available)
        else:
            step_params = {
                k.removeprefix(prefix): v for k, v in params.items() if k.startswith(prefix)
            }
            used |= {prefix + name for name in step_params}
        steps.append(Step(step, FitParams(step_params, row_count, is_routed)))
    if unused := sorted(params.keys() - used):
        hint = "Request it with set_fit_request." if is_routed else "Write it as step__parameter."
        raise InputError(f"No step of the Pipeline takes the parameter {unused[0]!r}. {hint}")
    return steps


def fit_transformers(
    steps: Sequence[Step], data: Dataset, rows: np.ndarray, seed: int | None
) -> tuple[list[Any], Dataset]:
    """Fit on `data`, which is `rows` of the whole table.

    Return the fitted steps that transform new rows, and the training rows for the next step.
    Those come from `fit_transform`, which may cross-fit, and from any sampler.
    """
    fitted = []
    for step in steps:
        model, params = clone_with_seed(step.estimator, seed), step.params.take_rows(rows).values
        if step.is_sampler:
            data = _resample_rows(model, data, params)
            continue
        if hasattr(model, "fit_transform"):
            table = model.fit_transform(data.X, data.y, **params)
        else:
            table = model.fit(data.X, data.y, **params).transform(data.X)
        fitted.append(model)
        data = Dataset.validate(replace(data, X=table))
    return fitted, data


def clone_with_seed(estimator: Any, seed: int | None) -> Any:
    return clone(estimator) if seed is None else seed_estimator(clone(estimator), seed % 2**32)


def _resample_rows(sampler: Any, data: Dataset, params: Mapping[str, Any]) -> Dataset:
    X, y = sampler.fit_resample(data.X, data.y, **params)
    if len(source_rows := getattr(sampler, "sample_indices_", ())) == len(y):
        return Dataset.validate(replace(data.take(np.asarray(source_rows)), X=X, y=y))
    if data.sample_weight is not None:
        raise InputError(
            f"{type(sampler).__name__} creates rows that have no sample_weight. "
            "Remove the sampler or the weights."
        )
    return Dataset.validate((X, y), data.task)


def _list_steps(estimator: Any, prefix: str, params: Mapping[str, Any]) -> list[tuple[str, Any]]:
    if not isinstance(estimator, Pipeline):
        return [] if estimator is None or estimator == "passthrough" else [(prefix, estimator)]
    for name in params.keys() & set(getattr(estimator, "transform_input", None) or ()):
        raise InputError(
            f"assess can't hold out rows of {name!r}, which is in transform_input. Let the "
            "estimator split off its own validation rows."
        )
    return [*_list_steps(step, f"{prefix}{name}__", params) for name, step in estimator.steps]

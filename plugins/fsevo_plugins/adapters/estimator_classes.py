"""Adapts an estimator class, given by its scikit-learn name, its dotted path or `_target_`."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

lazy from sklearn.base import is_classifier, is_regressor
lazy from sklearn.utils import all_estimators

import fsevo
from fsevo_plugins.adapters._bound_callable import AdaptedPlugin, BoundCallable
from fsevo_plugins.adapters._resolution import resolve_object


@dataclass(frozen=True)
class EstimatorClass(AdaptedPlugin):
    @property
    def tasks(self) -> tuple[fsevo.Task, ...] | None:
        estimator = _instantiate_class(self.call)  # a meta-estimator's type depends on its fields
        if is_classifier(estimator):
            return ("classification",)
        return ("regression",) if is_regressor(estimator) else fsevo.Plugin.tasks

    def build(self, task: fsevo.Task) -> Any:
        return _instantiate_class(self.call)


@fsevo.adapter("classifier")
def adapt_estimator_class(spec: Any, fields: dict[str, Any]) -> EstimatorClass | None:
    if isinstance(spec, Mapping) and "_target_" in spec:
        fields = {**spec, **fields}
        spec = fields.pop("_target_")
    if isinstance(spec, str) and "." not in spec:
        spec = dict(all_estimators(["classifier", "regressor"])).get(spec)
    cls = resolve_object(spec, "sklearn")
    if not (isinstance(cls, type) and hasattr(cls, "fit") and hasattr(cls, "predict")):
        return None
    return EstimatorClass(BoundCallable.bind_fields(cls, fields, 0))


def _instantiate_class(call: BoundCallable) -> Any:
    return call.function(**{name: _resolve_field(value) for name, value in call.fields})


def _resolve_field(value: Any) -> Any:
    """Return a copy of `value`, with each `_target_` mapping instantiated."""
    if isinstance(value, list):
        return [_resolve_field(item) for item in value]
    if isinstance(value, Mapping) and "_target_" in value:
        fields = dict(value)
        cls = resolve_object(fields.pop("_target_"), "sklearn")
        return _instantiate_class(BoundCallable.bind_fields(cls, fields, 0))
    return deepcopy(value)

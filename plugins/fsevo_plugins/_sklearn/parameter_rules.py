"""Predicates on estimator parameters, with which an evaluator declares what it supports."""

import inspect
import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

type Rule = Callable[[Any], bool]
type RulesByClass = Mapping[str, Mapping[str, Rule]]  # class name -> parameter name -> rule


def allow_any(value: Any) -> bool:
    return True


def is_finite(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def is_positive(value: Any) -> bool:
    return is_finite(value) and value > 0


def is_fraction(value: Any) -> bool:
    return is_finite(value) and 0 <= value <= 1


def is_positive_integer(value: Any) -> bool:
    return isinstance(value, Integral) and is_positive(value)


def is_boolean(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def one_of(*choices: Any) -> Rule:
    return lambda value: isinstance(value, str | Real | tuple | None) and value in choices


def any_of(*rules: Rule) -> Rule:
    return lambda value: any(rule(value) for rule in rules)


def is_class_weight(value: Any) -> bool:
    is_mapping = isinstance(value, dict) and all(map(is_positive, value.values()))
    return is_mapping or one_of(None, "balanced")(value)


def is_prior(value: Any) -> bool:
    is_sequence = isinstance(value, list | tuple | np.ndarray) and all(map(is_positive, value))
    return value is None or (is_sequence and math.isclose(sum(value), 1))


def _is_interval(value: Any) -> bool:
    is_pair = isinstance(value, tuple) and len(value) == 2 and all(map(is_finite, value))
    return is_pair and value[0] < value[1]


def has_explicit_c(model: Any) -> bool:
    """Return whether a `LogisticRegression` takes its penalty from `C`, rather than `alpha`."""
    return is_positive(model.C)


_SCALERS: RulesByClass = {
    "StandardScaler": {"with_mean": is_boolean, "with_std": is_boolean, "copy": is_boolean},
    "MinMaxScaler": {"feature_range": _is_interval, "copy": is_boolean},
}
_PIPELINES: RulesByClass = {"Pipeline": {"steps": allow_any, "memory": allow_any}}


def split_pipeline(estimator: Any) -> tuple[Any, Any]:
    """Return (scaler or None, model). An unsupported pipeline is returned whole, as the model."""
    if satisfies_rules(estimator, _PIPELINES):
        *transformers, model = (step for _, step in estimator.steps)
        if len(transformers) <= 1 and all(satisfies_rules(t, _SCALERS) for t in transformers):
            return next(iter(transformers), None), model
    return None, estimator


def satisfies_rules(estimator: Any, rules_by_class: RulesByClass) -> bool:
    """Return whether `estimator` is of a listed scikit-learn class, and passes that class's rules.

    A subclass does not count. A parameter without a rule must have its default value.
    """
    cls = type(estimator)
    if not cls.__module__.startswith("sklearn.") or cls.__name__ not in rules_by_class:
        return False
    rules = rules_by_class[cls.__name__]
    return all(
        rules.get(name, one_of(parameter.default))(getattr(estimator, name))
        for name, parameter in inspect.signature(cls).parameters.items()
    )

"""The contract tests that every plugin should pass, for `fsevo check` and for pytest."""

import copy
import dataclasses
import inspect
from contextlib import suppress
from typing import Any

import cloudpickle

from fsevo import registry
from fsevo.checks import samples
from fsevo.checks.by_kind import CHECKS
from fsevo.checks.checker import Checker, assert_contract
from fsevo.core.errors import InputError
from fsevo.core.fields import describe_fields, validate_value
from fsevo.core.protocols import Plugin, with_defaults
from fsevo.core.target import TARGET_TYPES

__all__ = ["check", "find_failures"]


def check(kind: str, plugin: Any, *, estimator: Any = None) -> None:
    """Raise an `AssertionError` that lists the result of `find_failures`, unless it is empty."""
    if failures := find_failures(kind, plugin, estimator=estimator):
        lines = "".join(f"\n- {failure}" for failure in failures)
        raise AssertionError(f"The {kind} {plugin!r} breaks its contract:{lines}")


def find_failures(kind: str, plugin: Any, *, estimator: Any = None) -> list[str]:
    """Return a message for each violation of `kind`'s contract by `plugin`, a name or an instance.

    An evaluator is tested with `estimator`, or else with the first sample one that it accepts.
    """
    with Checker(estimator) as checker:
        instance = registry.plugin(kind, plugin)
        _check_frozen(instance, checker)
        _check_picklable(instance, checker)
        _check_field_defaults(instance, checker)
        assert_contract(
            samples.list_tasks(instance),
            f"tasks={with_defaults(Plugin, instance).tasks!r} names no task. "
            f"Choose from {', '.join(TARGET_TYPES)}.",
        )
        CHECKS[kind](instance, checker)
    return checker.failures


def _check_frozen(plugin: Any, checker: Checker) -> None:
    with suppress(dataclasses.FrozenInstanceError, TypeError):
        copy.copy(plugin).new_attribute = None
        checker.add_failure(
            "It is not frozen, so one search could mutate it while another uses it. "
            "Use @dataclass(frozen=True)."
        )


def _check_picklable(plugin: Any, checker: Checker) -> None:
    try:
        cloudpickle.dumps(plugin)
    except Exception as error:
        checker.add_failure(
            f"It cannot be pickled ({error}), so it can't be sent to a worker. "
            "Keep open files, locks and connections out of its fields and its module's globals."
        )


def _check_field_defaults(plugin: Any, checker: Checker) -> None:
    """Validate the defaults of `fsevo.field`; the registry validates only values that differ."""
    for info in describe_fields(type(plugin)) if dataclasses.is_dataclass(plugin) else ():
        if (info.description or info.bounds) and info.default is not inspect.Parameter.empty:
            try:
                validate_value(info.name, info.default, info.hint, info.bounds, is_strict=True)
            except InputError as error:
                checker.add_failure(f"The default {error}")

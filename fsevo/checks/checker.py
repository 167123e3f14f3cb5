"""Calls a plugin's methods, detects their side effects, and collects the failures."""

import inspect
import random
import traceback
from annotationlib import Format
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
import pandas as pd

from fsevo.core.errors import InputError
from fsevo.core.problem import Problem
from fsevo.core.space import Individual, Space

_PACKAGE_DIRECTORY = Path(__file__).parents[1]


class ContractError(Exception):
    """A failure that prevents the remaining checks."""


class Checker:
    """A context manager that records failures, including an exception that ends its block."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.failures: list[str] = []
        self.context = ""  # describes the current test case; appended to each failure
        self._seen_messages: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, trace: TracebackType | None) -> bool:
        if isinstance(error, ContractError | InputError):
            self.add_failure(str(error))
        elif isinstance(error, Exception):
            self.add_failure(f"It raised {type(error).__name__}: {error}{_format_location(trace)}")
        return isinstance(error, Exception)

    def add_failure(self, message: str) -> None:
        if message not in self._seen_messages:
            self._seen_messages.add(message)
            self.failures.append(f"{message} {self.context}".strip())

    def call_method(
        self, method: Callable[..., Any], *arguments: Any, seed: int | None = None
    ) -> Any:
        """Return `method(*arguments)`, and check that it is deterministic and has no side effect.

        With a `seed`, a random generator is appended to `arguments`.
        """
        name = getattr(method, "__name__", "the scorer")

        def call_once() -> Any:
            return method(*arguments, *([] if seed is None else [np.random.default_rng(seed)]))

        snapshots, random_state = list(map(take_snapshot, arguments)), _get_global_random_state()
        result = call_once()
        parameters = inspect.signature(method, annotation_format=Format.FORWARDREF).parameters
        mutated = [
            parameter
            for parameter, value, snapshot in zip(parameters, arguments, snapshots, strict=False)
            if take_snapshot(value) != snapshot
        ]
        for parameter in mutated:
            role = "its parent" if name in ("cross", "mutate") else "its argument"
            self.add_failure(
                f"{name} changed {role} `{parameter}`, which the caller still uses. Change a copy."
            )
        if _get_global_random_state() != random_state:
            self.add_failure(
                f"{name} used the global random generator (`random` or `np.random`), so a seed "
                "won't reproduce a run. Draw from `rng`; call DEAP inside `fsevo.deap_random(rng)`."
            )
        elif not mutated and take_snapshot(result) != take_snapshot(call_once()):
            self.add_failure(
                f"{name} is not repeatable: the same arguments gave different results. "
                "Draw only from `rng` or a fixed seed, and keep no state between calls."
            )
        return result


def assert_contract(condition: Any, message: str) -> None:
    if not condition:
        raise ContractError(message)


def describe_value(value: Any) -> str:
    """Return the type of `value` and its shape or length, for a message."""
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of {len(value)}"
    return "None" if value is None else f"a {type(value).__name__}"


def take_snapshot(value: Any) -> Any:
    """Return a copy of the contents of `value`, in a form that `==` compares."""
    match value:
        case np.ndarray():
            return value.shape, value.tobytes()
        case pd.DataFrame() | pd.Series():
            return value.to_csv()
        case list() | tuple():
            return [take_snapshot(item) for item in value]
        case Problem():
            return take_snapshot([value.X, value.y, value.units])
        case Space():
            return take_snapshot([value.ranks, value.prior])
        case Individual():
            return take_snapshot([value.genome, value.units, value.fitness.wvalues])
    return repr(value).partition(" at 0x")[0]


def _get_global_random_state() -> Any:
    return random.getstate(), take_snapshot(np.random.get_state())  # noqa: NPY002


def _format_location(trace: TracebackType | None) -> str:
    """Return the traceback's first line outside fsevo, which is the plugin's."""
    for frame in traceback.extract_tb(trace):
        if not Path(frame.filename).is_relative_to(_PACKAGE_DIRECTORY):
            return f" ({Path(frame.filename).name}, line {frame.lineno}: {frame.line})"
    return ""

"""Timers, the result type and the data sets of the speed benchmarks."""

import time
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

from experiments.common import load_table

_MIN_ROUND_SECONDS = 0.1


class Comparison(NamedTuple):
    case: str
    seconds: float
    baseline_seconds: float
    note: str

    @property
    def ratio(self) -> float:
        return self.baseline_seconds / self.seconds


def time_call(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[float, Any]:
    """Return the call's duration in seconds, and its result."""
    start_time = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - start_time, result


def time_interleaved(*functions: Callable[[], object], round_count: int = 5) -> list[float]:
    """Return each function's minimum time. Interleaving exposes all to the same background load."""

    def measure_mean_seconds(function: Callable[[], object]) -> float:
        times = [time_call(function)[0]]
        while sum(times) < _MIN_ROUND_SECONDS:
            times.append(time_call(function)[0])
        return float(np.mean(times))

    return np.min(
        [[measure_mean_seconds(function) for function in functions] for _ in range(round_count)],
        axis=0,
    ).tolist()


def format_duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


@cache
def load_standardized(name: str) -> tuple[np.ndarray, np.ndarray]:
    X, y = load_breast_cancer(return_X_y=True) if name == "breast_cancer" else load_table(name)
    return np.ascontiguousarray(scale(X)), np.unique(y, return_inverse=True)[1]


def describe_dataset(name: str) -> str:
    return "{} ({} x {})".format(name, *load_standardized(name)[0].shape)

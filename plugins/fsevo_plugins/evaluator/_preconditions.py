"""Rejects, before any work, the jobs that no evaluator could finish."""

import inspect
from annotationlib import Format
from typing import Any

import psutil

from fsevo import InputError, Job, Problem
from fsevo.metrics import get_final_step

# These allocate an (n_rows, n_rows) float64 matrix, and about two copies of it.
_PAIRWISE_MODELS = ("KernelRidge", "GaussianProcessRegressor", "GaussianProcessClassifier")
_BYTES_PER_PAIR = 3 * 8


def check_memory(estimator: Any, problem: Problem) -> None:
    name = type(get_final_step(estimator)).__name__
    required = _BYTES_PER_PAIR * problem.n_rows**2
    if name in _PAIRWISE_MODELS and required > (available := psutil.virtual_memory().available):
        raise InputError(
            f"{name} needs about {required / 1e9:,.1f} GB for {problem.n_rows:,} rows, and "
            f"{available / 1e9:,.1f} GB is free. Use fewer rows, a linear model or the default one."
        )


def check_weights(job: Job) -> None:
    if job.problem.sample_weight is None:
        return
    model = get_final_step(job.estimator)
    for name, function in [(type(model).__name__, model.fit), ("scoring", job.build_scorer())]:
        parameters = inspect.signature(
            function, annotation_format=Format.FORWARDREF
        ).parameters.values()
        if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
            raise InputError(
                f"{name} takes no sample_weight. Use one that does, or omit sample_weight."
            )

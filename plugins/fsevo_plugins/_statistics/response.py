"""The numeric response that columns are ranked against."""

from dataclasses import replace

import numpy as np

from fsevo import Problem, Target
from fsevo_plugins._statistics.subsampling import normalize_weights

_FENCE = 0.75  # interdecile ranges beyond the outer deciles: 3.2 standard deviations if normal


def winsorize_target(problem: Problem) -> Target:
    """Return the target with continuous outliers clipped, so that they don't decide the ranking."""
    if problem.target.class_count:
        return problem.target
    weights = normalize_weights(problem)
    low, high = np.quantile(problem.y, [0.1, 0.9], weights=weights, method="inverted_cdf")
    margin = _FENCE * (high - low) or np.inf
    return replace(problem.target, values=problem.y.clip(low - margin, high + margin))


def compute_response(target: Target) -> np.ndarray:
    """Return the (n_rows, n_outputs) `target.response`, without the classes that have no row."""
    if target.class_count:
        return target.response.take(np.unique(target.values), axis=1)
    return target.response

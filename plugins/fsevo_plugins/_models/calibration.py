"""The calibration slope: a factor on the difference between a model's output and its prior."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar

_MAX_LOG_SLOPE = 5
_PRIOR_DEVIATION = 0.5  # of the slope's logarithm


def compute_log_softmax(logits: np.ndarray) -> np.ndarray:
    """Normalise (n_rows, n_classes) logits, without SciPy's overhead of 0.1 ms a call."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def fit_calibration_slope(compute_negative_log_likelihood: Callable[[float], float]) -> float:
    """Return the maximum a posteriori slope, given its likelihood on held-out rows.

    A log-normal prior around 1 keeps the slope finite on separable rows, and positive on noise.
    """

    def compute_objective(log_slope: float) -> float:
        return (
            compute_negative_log_likelihood(np.exp(log_slope))
            + (log_slope / _PRIOR_DEVIATION) ** 2 / 2
        )

    bounds = (-_MAX_LOG_SLOPE, _MAX_LOG_SLOPE)
    optimum = minimize_scalar(compute_objective, bounds=bounds, options={"xatol": 1e-4})
    return float(np.exp(optimum.x))

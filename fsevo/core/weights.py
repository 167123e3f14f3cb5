"""Row weights."""

import numpy as np

_MIN_WEIGHT = 1e-12  # ridge penalties are divided by the weights


def compute_row_weights(
    y: np.ndarray, sample_weight: np.ndarray | None, is_balanced: bool
) -> np.ndarray:
    """Return (n_rows,) weights with a mean of 1.

    If `is_balanced`, `y` holds class indices, and every class gets the same total.
    """
    weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    if is_balanced:
        totals = np.bincount(y, weights)
        weights = weights / np.where(totals > 0, totals, 1)[y]
    return np.maximum(weights / weights.mean(), _MIN_WEIGHT)

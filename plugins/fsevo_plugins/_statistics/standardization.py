"""Centring and scaling. A constant input is never divided by zero."""

import numpy as np


def standardize_columns(columns: np.ndarray) -> np.ndarray:
    """Return a copy of the (n_rows, n_columns) `columns` with mean 0 and variance 1."""
    centred = columns - columns[0]  # makes a constant column exactly zero
    centred -= centred.mean(axis=0)
    deviations = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    return centred / np.where(deviations > 0, deviations, 1)


def normalize_inputs(inputs: np.ndarray, weights: np.ndarray) -> None:
    """Scale (n_inputs, n_rows) `inputs` in place, so dot products are weighted correlations."""
    inputs -= inputs[:, :1].copy()  # makes a constant input exactly zero
    inputs -= (inputs @ weights / weights.sum())[:, None]
    inputs *= np.sqrt(weights)
    norms = np.sqrt(np.einsum("ij,ij->i", inputs, inputs))
    inputs /= np.where(norms > 0, norms, 1)[:, None]


def compute_mean_and_scale(
    inputs: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (n_inputs, 1) means and standard deviations of (n_inputs, n_rows) `inputs`.

    The (n_rows,) `weights` have a sum of 1.
    """
    # Unlike a matrix product, a sum along one input rounds independently of the other inputs.
    mean = (inputs * weights).sum(axis=1, keepdims=True)
    deviation = np.sqrt(((inputs - mean) ** 2 * weights).sum(axis=1, keepdims=True))
    return mean, np.where(deviation > 1e-12 * abs(mean), deviation, 1.0)

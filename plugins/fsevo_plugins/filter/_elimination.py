"""Recursive feature elimination (RFE), on a linear or a Gaussian kernel ridge regression."""

import numpy as np

import fsevo
from fsevo_plugins._models.kernel_ridge import algebra
from fsevo_plugins._statistics.encoding import encode_inputs
from fsevo_plugins._statistics.standardization import standardize_columns
from fsevo_plugins._statistics.subsampling import normalize_weights, sample_rows

_MAX_ROWS = 600


def eliminate_recursively(
    problem: fsevo.Problem,
    rng: np.random.Generator,
    ridge: float,
    step: float,
    is_gaussian: bool = False,
    reweigh: bool = False,
) -> np.ndarray:
    """Return each column's index in the elimination order, from 1; 0 for a constant column."""
    rows = np.sort(sample_rows(problem, _MAX_ROWS, rng))
    inputs, starts = encode_inputs(problem, np.arange(problem.n_columns), rows)
    inputs = standardize_columns(inputs.T).T.astype(np.float32)
    targets, weights = _encode_targets(problem, rows, is_balanced=is_gaussian)
    ranks = np.zeros(len(inputs))
    active = np.flatnonzero(inputs.any(axis=1))
    inputs, scales, dropped_count = inputs[active], np.ones(len(active)), 0
    while len(active):
        if is_gaussian:
            scales /= scales.sum()
            saliency = _compute_kernel_saliency(inputs, scales, targets, ridge / weights)
        else:
            saliency = _compute_linear_saliency(inputs, targets, ridge * len(weights) / weights)
        order = np.argsort(scales * saliency, kind="stable")
        dropped, kept = np.split(order, [max(1, int(step * len(active)))])
        ranks[active[dropped]] = dropped_count + 1 + np.arange(len(dropped))
        active, inputs, dropped_count = active[kept], inputs[kept], dropped_count + len(dropped)
        scales = (np.sqrt(scales * saliency) if reweigh else scales)[kept]
    return np.maximum.reduceat(ranks, starts)


def _encode_targets(
    problem: fsevo.Problem, rows: np.ndarray, is_balanced: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return centred (n_rows, n_outputs) targets within [-1, 1], and (n_rows,) weights."""
    target = problem.target.take(rows)
    weights = target.compute_weights(normalize_weights(problem)[rows], is_balanced)
    if target.class_count:
        targets = algebra.encode_signed_targets(target.values, problem.y.max() + 1)
    else:
        targets = target.response
    targets = targets - weights @ targets / len(rows)
    return targets / (abs(targets).max() or 1), weights


def _compute_linear_saliency(
    inputs: np.ndarray, targets: np.ndarray, penalty: np.ndarray
) -> np.ndarray:
    """Return the (n_inputs,) sums of squared ridge coefficients. `inputs` is (n_inputs, n_rows)."""
    gram = (inputs.T @ inputs).astype(np.float64)
    dual = algebra.solve_positive_definite(algebra.add_to_diagonal(gram, penalty), targets)
    return ((inputs @ dual.astype(np.float32)) ** 2).sum(axis=1)


def _compute_kernel_saliency(
    inputs: np.ndarray, scales: np.ndarray, targets: np.ndarray, penalty: np.ndarray
) -> np.ndarray:
    """Return the (n_inputs,) negative gradient of the kernel ridge objective in `scales`.

    It is clipped to positive values. `inputs` is (n_inputs, n_rows).
    """
    points = (inputs * np.sqrt(scales).astype(np.float32)[:, None]).T
    gram = algebra.compute_gaussian_gram(points)
    dual = algebra.solve_positive_definite(algebra.add_to_diagonal(gram + 1, penalty), targets)
    affinity = dual @ dual.T * gram
    laplacian = algebra.add_to_diagonal(affinity, -affinity.sum(axis=1)).astype(np.float32)
    gradient = np.einsum("ij,ij->i", inputs @ laplacian, inputs).astype(np.float64)
    return np.maximum(gradient, 1e-3 * abs(gradient).max() or 1)

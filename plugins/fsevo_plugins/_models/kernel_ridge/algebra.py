"""Weighted ridge regression on a Gaussian kernel, exact or by the Nyström approximation."""

import numpy as np
from scipy.linalg import lapack

JITTER = 1e-4  # keeps the landmarks' Gram matrix positive definite if some are duplicates


def compute_kernel(
    rows: np.ndarray, others: np.ndarray, linear: float, constant: float
) -> np.ndarray:
    """Return the (n_rows, n_others) values of exp(-distance²) + linear * dot product + constant.

    `rows` is (n_rows, n_inputs) and `others` is (n_others, n_inputs).
    A `constant` of 1 fits an intercept.
    """
    # Two more coordinates make the product itself the negative squared distance.
    left, right = (np.ones((len(each), rows.shape[1] + 2), rows.dtype) for each in (rows, others))
    left[:, :-2], left[:, -1] = 2 * rows, -np.einsum("ij,ij->i", rows, rows)
    right[:, :-2], right[:, -2] = others, -np.einsum("ij,ij->i", others, others)
    values = left @ right.T
    np.exp(values, out=values)
    values += linear * rows @ others.T + constant if linear else constant
    return values


def compute_gaussian_gram(points: np.ndarray) -> np.ndarray:
    """Return the float64 (n_rows, n_rows) values of exp(-distance²) among wide float32 `points`.

    It needs one symmetric product and no copy of `points`, and its diagonal is exactly 1.
    """
    products = (points @ points.T).astype(np.float64)
    squared_norms = products.diagonal()
    return np.exp(2 * products - squared_norms - squared_norms[:, None])


def solve_positive_definite(matrix: np.ndarray, right_side: np.ndarray) -> np.ndarray:
    """Solve by Cholesky factorisation, which overwrites the (n, n) `matrix`."""
    _, solution, info = lapack.dposv(matrix.T, right_side, lower=True, overwrite_a=True)
    if info:
        raise np.linalg.LinAlgError("The kernel matrix is singular. Increase `ridge`.")
    return solution


def add_to_diagonal(matrix: np.ndarray, values: np.ndarray | float) -> np.ndarray:
    """Update the C-ordered (n, n) `matrix` in place, and return it."""
    matrix.reshape(-1)[:: len(matrix) + 1] += values
    return matrix


def select_landmark_rows(
    ordered_rows: np.ndarray, classes: np.ndarray | None, count: int
) -> np.ndarray:
    """Return the first `count` rows, with the last ones replaced so that each class has one."""
    is_optional = np.ones(len(ordered_rows), dtype=bool)
    if classes is not None:
        is_optional[np.unique(classes[ordered_rows], return_index=True)[1]] = False
    return ordered_rows[np.sort(np.argsort(is_optional, kind="stable")[:count])]


def compute_landmark_penalty(
    landmarks: np.ndarray, ridge: float, linear: float, constant: float
) -> np.ndarray:
    """Return the (n_landmarks, n_landmarks) ridge term of the Nyström normal equations."""
    return ridge * add_to_diagonal(compute_kernel(landmarks, landmarks, linear, constant), JITTER)


def encode_signed_targets(y: np.ndarray, class_count: int) -> np.ndarray:
    """Return (n_rows, n_outputs) one-vs-rest targets of ±1. Two classes have one output."""
    signs = np.where(y[:, None] == np.arange(class_count), 1.0, -1.0)
    return signs[:, 1:] if class_count == 2 else signs


def compute_logits(decisions: np.ndarray) -> np.ndarray:
    """Convert (..., n_outputs) decision values to (..., n_classes), on the search loss's scale."""
    if decisions.shape[-1] == 1:
        decisions = np.concatenate([-decisions, decisions], axis=-1)
    return 2 * decisions


def compute_probabilities(decisions: np.ndarray) -> np.ndarray:
    """Return the (..., n_classes) softmax of `compute_logits(decisions)`."""
    logits = compute_logits(decisions)
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)

"""The F test of each column against the target, and its local false discovery rate (FDR)."""

from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import isotonic_regression
lazy from scipy.special import fdtrc

from fsevo import Problem, Target
from fsevo_plugins._statistics.response import compute_response, winsorize_target
from fsevo_plugins._statistics.subsampling import normalize_weights
lazy from fsevo_plugins._statistics.ranking import compute_average_ranks

_MAX_RANKED_CELLS = 10_000_000  # about a second of sorting


class _FTest(NamedTuple):
    """Each array has shape (n_columns,)."""

    statistics: np.ndarray
    numerator_df: np.ndarray  # degrees of freedom
    denominator_df: np.ndarray


def compute_f_statistics(problem: Problem) -> np.ndarray:
    return _run_f_test(problem, problem.target).statistics


def compute_winsorized_f_statistics(problem: Problem) -> np.ndarray:
    return _run_f_test(problem, winsorize_target(problem)).statistics


def compute_rank_f_statistics(problem: Problem) -> np.ndarray:
    """Return the (n_columns,) F statistics of the columns' ranks against the winsorized target."""
    # Ranking is slow, and both the default filter and the default fitness need it.
    return problem.compute_once(_run_rank_f_test).statistics.copy()


def estimate_local_fdr(problem: Problem) -> np.ndarray:
    """Return the (n_columns,) probabilities that a column is independent of the target.

    Null p-values are uniform, so the local FDR is at most the inverse of the p-values' density,
    for which this uses the Grenander estimator.
    """
    if problem.n_rows * problem.n_columns <= _MAX_RANKED_CELLS:
        test = problem.compute_once(_run_rank_f_test)
    else:
        test = _run_f_test(problem, winsorize_target(problem))
    varying = np.flatnonzero(test.statistics)
    p_values = fdtrc(test.numerator_df, test.denominator_df, test.statistics)[varying]
    order = np.argsort(p_values, kind="stable")
    local_fdr = np.ones(problem.n_columns)
    if len(varying):
        spacings = isotonic_regression(np.diff(p_values[order], prepend=0)).x
        local_fdr[varying[order]] = np.minimum(spacings * len(varying), 1)
    return local_fdr


def _run_rank_f_test(problem: Problem) -> _FTest:
    return _run_f_test(problem, winsorize_target(problem), use_ranks=True)


def _run_f_test(problem: Problem, target: Target, use_ranks: bool = False) -> _FTest:
    weights = normalize_weights(problem)
    basis = _compute_orthonormal_basis(compute_response(target), weights)
    weighted_basis = basis * weights[:, None]
    if problem.is_sparse and not use_ranks:
        X = problem.X.astype(np.float64)
        squares = X.power(2).T @ weights
        variances = squares - (X.T @ weights) ** 2
        variances[variances < 1e-12 * squares] = 0
        r2 = _compute_r2(X.T @ weighted_basis, variances)
    else:
        blocks = map(_rank_columns, problem.blocks()) if use_ranks else problem.blocks()
        r2 = np.concatenate([_compute_block_r2(block, weighted_basis, weights) for block in blocks])
    numerator_df = np.full(problem.n_columns, float(basis.shape[1]))
    for column in problem.text_columns:
        # Category codes have no order, so each category counts as an indicator.
        codes = problem.X[:, column].astype(int)
        totals = np.bincount(codes, weights).clip(min=1e-300)
        sums = np.array([np.bincount(codes, each) for each in weighted_basis.T])
        min_df, max_df = sorted([len(totals) - 1, basis.shape[1]])
        r2[column], numerator_df[column] = (sums**2 / totals).sum() / max(min_df, 1), max_df
    denominator_df = np.maximum(problem.n_rows - 1 - numerator_df, 0)
    statistics = r2 / np.maximum(1 - r2, 1e-15) * denominator_df / np.maximum(numerator_df, 1)
    return _FTest(statistics, numerator_df, denominator_df)


def _compute_orthonormal_basis(response: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return an (n_rows, rank) basis of the centred `response`, orthonormal under `weights`."""
    centred = response - weights @ response
    variances, directions = np.linalg.eigh(centred.T @ (centred * weights[:, None]))
    is_nonzero = variances > 1e-10 * variances.max()
    return centred @ directions[:, is_nonzero] / np.sqrt(variances[is_nonzero])


def _rank_columns(block: np.ndarray) -> np.ndarray:
    return compute_average_ranks(np.ascontiguousarray(block.T)).T


def _compute_block_r2(
    block: np.ndarray, weighted_basis: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the (width,) R² values of an (n_rows, width) `block`, which is overwritten."""
    block -= block[0].copy()  # makes a constant column exactly zero
    block -= weights @ block
    covariances = block.T @ weighted_basis
    return _compute_r2(covariances, weights @ np.square(block, out=block))


def _compute_r2(covariances: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return the fraction of each column's variance that the target explains."""
    return (covariances**2).sum(axis=1) / np.where(variances > 0, variances, np.inf)

"""Row weights and stratified row samples."""

import numpy as np

import fsevo


def normalize_weights(problem: fsevo.Problem) -> np.ndarray:
    """Return the (n_rows,) sample weights, with a sum of 1.

    A weight of 0 stays 0, which excludes the row; `fsevo.compute_row_weights` would clip it.
    """
    weights = np.ones(problem.n_rows) if problem.sample_weight is None else problem.sample_weight
    return weights / weights.sum()


def sample_rows(problem: fsevo.Problem, max_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Return up to `max_rows` rows of positive weight, round-robin so that no stratum is lost."""
    strata = problem.target.strata
    rows = rng.permutation(np.flatnonzero(normalize_weights(problem)))
    rows = rows[np.argsort(strata[rows], kind="stable")]
    index_in_stratum = np.arange(len(rows)) - np.searchsorted(strata[rows], strata[rows])
    return rows[np.argsort(index_in_stratum, kind="stable")][:max_rows]

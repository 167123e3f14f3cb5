"""Univariate screening, which bounds the size of a costly filter's input."""

from collections.abc import Callable

import numpy as np

import fsevo
from fsevo_plugins._statistics.importances import select_top_columns
from fsevo_plugins._statistics.univariate import compute_winsorized_f_statistics

_MAX_CELLS = 6_000_000
_MIN_COLUMNS = 2000


def score_screened_columns(
    problem: fsevo.Problem, score_columns: Callable[[fsevo.Problem], np.ndarray]
) -> np.ndarray:
    """Return (n_columns,) importances: `score_columns` for those with the largest F statistics.

    The other columns rank below them, by F statistic.
    """
    max_columns = max(_MIN_COLUMNS, _MAX_CELLS // problem.n_rows)
    if problem.n_columns <= max_columns:
        return score_columns(problem)
    relevance = compute_winsorized_f_statistics(problem)
    columns = select_top_columns(relevance, max_columns)
    scores = score_columns(problem.take_columns(columns))
    importances = scores.min() - 1 / (1 + relevance)
    importances[columns] = scores
    return importances

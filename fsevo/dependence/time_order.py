"""Detects a target that is autocorrelated in time, which would leak across shuffled folds."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from fsevo.core.problem import Problem
from fsevo.core.target import Target, compute_column_autocorrelations
from fsevo.dependence.dates import parse_dates

_MIN_ROWS, _MIN_DATES = 30, 12
_MIN_AUTOCORRELATION, _MIN_Z_SCORE = 0.3, 4
_MIN_UNDATED_AUTOCORRELATION = 0.7  # of the target, and of the median column
_MAX_COLUMNS = 100


def find_date_order(dates: pd.Series, target: Target) -> np.ndarray | None:
    """Return the (n_rows,) row indices by date, if the target is autocorrelated in that order."""
    if len(target) < _MIN_ROWS:
        return None
    # Rows of one date are shuffled, since a file is often sorted by its target within a date.
    shuffled = np.random.default_rng(0).permutation(len(target))
    best_order, threshold = None, max(_MIN_AUTOCORRELATION, _MIN_Z_SCORE / np.sqrt(len(target)))
    for ranks in parse_dates(dates):
        if len(np.unique(ranks[~np.isnan(ranks)])) >= _MIN_DATES:
            order = shuffled[np.argsort(ranks[shuffled], kind="stable")]  # undated rows come last
            if (autocorrelation := target.take(order).compute_autocorrelation()) > threshold:
                best_order, threshold = np.argsort(ranks, kind="stable"), autocorrelation
    return best_order


def is_time_series(problem: Problem) -> bool:
    """Return whether the target and the median column are autocorrelated in row order."""
    target = problem.target
    if len(target) < _MIN_ROWS or target.compute_autocorrelation() < _MIN_UNDATED_AUTOCORRELATION:
        return False
    columns = np.arange(0, problem.n_columns, 1 + problem.n_columns // _MAX_COLUMNS)
    ranks = rankdata(problem.copy_columns(columns), axis=0)
    # A column that correlates with the target inherits its autocorrelation, so it is regressed out.
    design = np.column_stack([target.rank_response, np.ones(len(target))])
    autocorrelations = compute_column_autocorrelations(
        ranks - design @ np.linalg.lstsq(design, ranks)[0]
    )
    return bool(np.median(autocorrelations) > _MIN_UNDATED_AUTOCORRELATION)

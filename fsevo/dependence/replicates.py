"""Finds rows that are far closer to each other than to the rest, such as technical replicates.

Among independent rows, with d_j the distance to the j-th nearest neighbour, j log(d_{j+1} / d_j)
is roughly exponential, with a mean of one over the data's dimension (Levina and Bickel 2004).
Replicates are sets of rows that all have an outlying value of it at j = the set's size - 1.
"""

from collections import Counter

import numpy as np
from sklearn.neighbors import NearestNeighbors

from fsevo.core.problem import Problem

_MIN_CLUSTERS, _MIN_CLUSTERS_PER_CLASS = 6, 3  # fewer may be the classes, or their subtypes
_MIN_COVERAGE = 0.2  # the fraction of rows in clusters
_MIN_LOG_RATIO, _MIN_STANDARDIZED_STATISTIC = np.log(1.15), 8
_MIN_PURITY = 0.8  # the fraction of clusters in one stratum; a paired design has none
_MAX_NEIGHBOURS, _MAX_COLUMNS, _MAX_CELLS = 100, 1000, 5_000_000
_PILOT_ROWS = 300


def find_replicates(problem: Problem) -> np.ndarray | None:
    """Return an (n_rows,) cluster index that replicates share, or None if there are none."""
    if problem.n_rows < 2 * _MIN_CLUSTERS or not (points := _standardize_columns(problem)).size:
        return None
    neighbour_count = min(_MAX_NEIGHBOURS, len(points) // 3)
    index = NearestNeighbors(n_neighbors=neighbour_count + 1, algorithm="brute").fit(points)
    # Querying all rows takes quadratic time, so a pilot sample is tested first.
    pilot = np.random.default_rng(0).permutation(len(points))[:_PILOT_ROWS]
    distances, neighbours = index.kneighbors(points[pilot])
    if np.mean(_estimate_cluster_sizes(distances) > 1) < _MIN_COVERAGE:
        return None
    distances, neighbours = index.kneighbors(points)
    sizes = _estimate_cluster_sizes(distances)
    neighbourhoods = Counter(
        frozenset(row[:size]) for row, size in zip(neighbours.tolist(), sizes, strict=True)
    )
    clusters = [sorted(rows) for rows, count in neighbourhoods.items() if count == len(rows) > 1]

    strata = problem.target.strata
    pure = [rows for rows in clusters if len(set(strata[rows])) == 1]
    is_enough = len(pure) >= _MIN_CLUSTERS_PER_CLASS * problem.target.class_count
    clusters = pure if is_enough and len(pure) >= _MIN_PURITY * len(clusters) else []
    if len(clusters) < _MIN_CLUSTERS or sum(map(len, clusters)) < _MIN_COVERAGE * len(points):
        return None
    labels = np.arange(len(points))
    for rows in clusters:
        labels[rows] = rows[0]
    # Replicates without an outlying distance ratio are found by the other clusters' radius.
    radius = np.quantile([distances[rows[0], len(rows) - 1] for rows in clusters], 0.95)
    for row in np.setdiff1d(np.arange(len(points)), np.concatenate(clusters)):
        close = neighbours[row, distances[row] <= radius]
        close = close[strata[close] == strata[row]]
        labels[np.isin(labels, labels[close])] = labels[row]
    return labels


def _standardize_columns(problem: Problem) -> np.ndarray:
    """Return evenly spaced numeric columns as winsorized z-scores, of shape (n_rows, n_columns)."""
    numeric = np.delete(np.arange(problem.n_columns), problem.text_columns)
    limit = max(1, min(_MAX_COLUMNS, _MAX_CELLS // problem.n_rows))
    values = problem.copy_columns(numeric[:: 1 + (len(numeric) - 1) // limit or 1])
    values = values[:, np.ptp(values, axis=0) > 0]
    return ((values - values.mean(axis=0)) / values.std(axis=0)).clip(-4, 4)


def _estimate_cluster_sizes(distances: np.ndarray) -> np.ndarray:
    """Return the (n_rows,) counts of rows before each row's outlying distance ratio, or 1.

    distances : (n_rows, n_neighbours + 1), ascending, starting with the row itself
    """
    distances = distances[:, 1:]
    # Ratios to exact duplicates are ignored: low-cardinality columns give those at random.
    is_distinct = distances > 1e-6 * distances[:, -1:]
    log_ratios = np.nan_to_num(np.diff(np.log(np.where(is_distinct, distances, np.nan)), axis=1))
    statistics = log_ratios * np.arange(1, log_ratios.shape[1] + 1)
    best = statistics[:, : (log_ratios.shape[1] + 1) // 2 + 1].argmax(axis=1)
    rows = np.arange(len(log_ratios))
    mean = (statistics.sum() - statistics[rows, best].sum()) / (statistics.size - len(rows))
    is_outlying = statistics[rows, best] > _MIN_STANDARDIZED_STATISTIC * mean
    return np.where(is_outlying & (log_ratios[rows, best] > _MIN_LOG_RATIO), best + 2, 1)

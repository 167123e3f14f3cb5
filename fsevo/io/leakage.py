"""Detect target leakage: columns that are copies of the target."""

import math

import numpy as np
import pandas as pd

from fsevo.core.numeric import find_text_columns
from fsevo.core.target import Target

_MAX_EXPECTED_FALSE_POSITIVES = 0.01
_MIN_STRICT_INCREASES = 11


def find_target_copies(X: pd.DataFrame, target: Target) -> list[str]:
    """Return the columns that map one-to-one to the classes, or are monotonic in the target."""
    text_columns = find_text_columns(X)
    is_numeric = np.isin(np.arange(X.shape[1]), text_columns, invert=True)
    values = np.empty(X.shape)
    values[:, is_numeric] = X.iloc[:, is_numeric].to_numpy(dtype=float)
    for column in text_columns:
        codes = X.iloc[:, column].cat.codes.to_numpy()
        values[:, column] = np.where(codes < 0, np.nan, codes)

    levels, level_indices = np.unique(target.values, return_inverse=True)
    order = np.argsort(level_indices)
    starts = np.searchsorted(level_indices[order], np.arange(len(levels)))
    is_copy = np.isnan(values).mean(axis=0) < 0.5
    values = values[order]
    low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    if target.class_count:
        is_copy &= (low == high).all(axis=0) & np.diff(np.sort(low, axis=0), axis=0).all(axis=0)
        is_copy &= 2 * target.class_count <= len(target)
        false_positives = _bound_false_positives(values[:, is_numeric], np.bincount(target.strata))
        if false_positives > _MAX_EXPECTED_FALSE_POSITIVES:
            is_copy &= ~is_numeric
    else:
        is_equal = ((values == target.values[order, None]) | np.isnan(values)).all(axis=0)
        is_copy &= is_numeric & (is_equal | _is_increasing(low, high) | _is_increasing(-high, -low))
    return X.columns[is_copy].tolist()


def _bound_false_positives(values: np.ndarray, class_sizes: np.ndarray) -> float:
    """Return a bound on the expected number of independent columns that match the classes."""
    log_orderings = math.lgamma(class_sizes.sum() + 1) - sum(map(math.lgamma, class_sizes + 1))
    probability = math.exp(min(0, math.lgamma(len(class_sizes) + 1) - log_orderings))
    if probability * values.shape[1] <= _MAX_EXPECTED_FALSE_POSITIVES:
        return probability * values.shape[1]
    cardinalities = 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)
    return probability * (np.count_nonzero(cardinalities == len(class_sizes)) - 1)


def _is_increasing(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return a column mask, from the (n_levels, n_columns) extremes at each target value."""
    running_max = np.fmax.accumulate(high)[:-1]
    increase_counts = (low[1:] > running_max).sum(axis=0)
    return ~(low[1:] < running_max).any(axis=0) & (increase_counts >= _MIN_STRICT_INCREASES)

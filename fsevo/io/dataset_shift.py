"""Detect new rows whose scale or location differs too much from that of the training rows.

A second cohort often has a small shift or a single class, and one sample may be an outlier in a
few columns. So one column is rejected only for a large deviation, and smaller deviations count
only if a majority of the columns have them. The thresholds are higher for few new rows.
"""

import warnings

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from fsevo.core.errors import InputError
from fsevo.core.target import Task, make_target
from fsevo.io.formatting import format_truncated_list, pluralize
from fsevo.io.missing_value_codes import check_missing_value_codes

_MIN_COHORT_ROWS = 5
_MAX_MEAN_SHIFT, _MAX_COLUMN_SHIFT = 1.25, 5.0  # in training standard deviations
_TARGET_BIN_COUNT = 5


def check_new_rows(
    train: pd.DataFrame, y: pd.Series, task: Task, new: pd.DataFrame, source: str
) -> None:
    """Raise `InputError` for missing-value codes, a different scale, or a shifted cohort."""
    train, new = train.select_dtypes("number"), new.select_dtypes("number")
    check_missing_value_codes(new, source, train)
    _check_scale(train, new, source)
    if len(new) >= _MIN_COHORT_ROWS and not train.columns.empty:
        target = make_target(y.to_numpy(), task)
        quantile_bins = pd.Series(target.values).rank() * _TARGET_BIN_COUNT // (len(y) + 1)
        strata = target.strata if target.class_count else quantile_bins.to_numpy()
        _check_shift(train, strata, new, source)


def _check_shift(train: pd.DataFrame, strata: np.ndarray, new: pd.DataFrame, source: str) -> None:
    shifts = _estimate_shifts(train.to_numpy(dtype=float), strata, new.to_numpy(dtype=float))
    mean_shift = np.mean(abs(shifts))
    if mean_shift > _MAX_MEAN_SHIFT or np.quantile(abs(shifts), 0.95) > _MAX_COLUMN_SHIFT:
        largest = np.argsort(-abs(shifts))[:4]
        listed = ", ".join(f"{train.columns[index]!r} {shifts[index]:+.1f}" for index in largest)
        raise InputError(
            f"{source} is shifted from the training rows, by {mean_shift:.1f} standard deviations "
            f"on average ({listed}), so its predictions are unreliable. Normalise the two cohorts "
            "together, or set data.check_scale=false."
        )


def _estimate_shifts(train: np.ndarray, strata: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return the (n_columns,) shifts in training standard deviations, less two standard errors.

    A shift is measured from the nearest convex combination of the strata's means, so that a
    cohort of one class, or of extreme targets, has none.
    """
    with warnings.catch_warnings(action="ignore"):  # about all-NaN columns
        mean, std = np.nanmean(train, axis=0), np.nanstd(train, axis=0)
        train, new = ((values - mean) / np.where(std > 0, std, np.nan) for values in (train, new))
        centroids = pd.DataFrame(train).groupby(strata).mean().fillna(0).to_numpy()
        # Winsorizing keeps a few outliers from moving the cohort's mean.
        new = new.clip(*_compute_quantiles(new, 0.2, 0.8))
        new_mean, errors = np.nanmean(new, axis=0), 2 / np.sqrt((~np.isnan(new)).sum(axis=0))
    is_valid = ~np.isnan(new_mean)
    penalty = 100 * np.sqrt(len(new_mean))  # constrains the mixture's sum to 1
    design = np.vstack([centroids.T[is_valid], np.full(len(centroids), penalty)])
    mixture = nnls(design, np.append(new_mean[is_valid], penalty))[0]
    residuals = (new_mean - mixture @ centroids)[is_valid]
    shifts = np.zeros(len(new_mean))
    shifts[is_valid] = np.sign(residuals) * (abs(residuals) - errors[is_valid]).clip(min=0)
    return shifts


def _check_scale(train: pd.DataFrame, new: pd.DataFrame, source: str) -> None:
    train_values, new_values = train.to_numpy(dtype=float), new.to_numpy(dtype=float)
    is_rescaled = detect_rescaled_columns(train_values, new_values)
    if is_rescaled.any():
        first = is_rescaled.argmax()
        new_range, train_range = (
            f"{np.nanmin(values[:, first]):.4g} to {np.nanmax(values[:, first]):.4g}"
            for values in (new_values, train_values)
        )
        names = train.columns[is_rescaled].tolist()
        raise InputError(
            f"{source} is on another scale than the training rows in "
            f"{pluralize(len(names), 'column')}: {format_truncated_list(names, 10)}. The first "
            f"ranges from {new_range}, against {train_range}. Convert the values, or set "
            "data.check_scale=false."
        )


@np.errstate(divide="ignore", invalid="ignore")
def detect_rescaled_columns(train: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return the (n_columns,) mask of columns on another scale. Inputs are (n_rows, n_columns)."""
    low, q1, q3, high = _compute_quantiles(train, 0, 0.25, 0.75, 1)
    new_low, new_q1, new_median, new_high = _compute_quantiles(new, 0, 0.25, 0.5, 1)
    value_counts = (~np.isnan(new)).sum(axis=0)
    is_cohort, is_testable = value_counts >= _MIN_COHORT_ROWS, (value_counts > 0) & (high > low)

    # The median distance of the new values outside the training range, in units of that range.
    [distance] = _compute_quantiles(np.maximum(low - new, new - high) / (high - low), 0.5)
    # Logs and z-scores can lie inside the range of raw values, with less magnitude and variance.
    [low_magnitude] = _compute_quantiles(np.where(train == 0, np.nan, abs(train)), 0.1)
    new_magnitude = np.maximum(abs(new_low), abs(new_high))
    magnitude_ratio = np.where(new_magnitude > 0, low_magnitude / new_magnitude, 0)
    range_ratio = np.where(new_high > new_low, (q3 - q1) / (new_high - new_low), 0)
    # Ratios are never negative, and their logs often are.
    is_sign_changed = ((low > 0) & (new_median < 0)) | ((low >= 0) & (4 * new_q1 < low - high))
    has_several_columns = is_testable.sum() >= 3
    became_positive = (q1 < 0) & (new_low > 0) & (new_high > high)
    is_sign_changed |= (
        became_positive & has_several_columns & (value_counts >= 2 * _MIN_COHORT_ROWS)
    )

    is_severe = np.where(
        is_cohort,
        (distance > 3) | ((magnitude_ratio > 3) & (range_ratio > 15)),
        (distance > 30) | ((new_low > 0) & (low > 20 * new_magnitude)),
    )
    is_moderate = np.where(
        is_cohort,
        (distance > 0.5) | (magnitude_ratio > 2) | ((magnitude_ratio > 1) & (range_ratio > 8)),
        (distance > 2) | (magnitude_ratio > 4) | (low > 2 * new_magnitude),
    )
    is_moderate = (is_moderate | is_sign_changed) & (is_cohort | has_several_columns)
    is_majority = 2 * (is_moderate & is_testable).sum() > is_testable.sum()
    return is_testable & (is_severe | (is_moderate & is_majority))


def _compute_quantiles(values: np.ndarray, *fractions: float) -> np.ndarray:
    """Return `np.nanquantile(values, fractions, 0, method="nearest")`, without its column loop."""
    last_rows = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    rows = np.rint(np.outer(fractions, last_rows)).astype(int)
    return np.take_along_axis(np.sort(values, axis=0), rows, axis=0)

"""Standardisation that limits the influence of skew and outliers."""

from typing import Self

import numpy as np

_NORMAL_IQR, _NORMAL_MEAN_DEVIATION = 1.349, 0.798  # in standard deviations
_MIN_SKEW_RATIO = 1.5  # of the distances from the median to the upper and the lower decile


class AsinhScaler:
    """Standardises asinh((x - median) / (width * robust standard deviation)), column by column.

    That is nearly linear within `width` robust standard deviations of the median, and logarithmic
    beyond. With `log_skewed`, a right-skewed column first gets the shifted logarithm that makes
    its outer deciles symmetric: the quantile fit of a three-parameter log-normal distribution.
    The transform is monotonic, and invariant to the columns' units and origins.
    """

    def __init__(self, width: float, log_skewed: bool = False) -> None:
        self.width = width
        self.log_skewed = log_skewed

    def fit(self, values: np.ndarray) -> Self:
        self.fit_transform(values)
        return self

    def fit_transform(self, values: np.ndarray) -> np.ndarray:
        """`values` is finite, with shape (n_rows, n_columns). A constant column becomes zeros."""
        # In this layout each column is summed alone, so its result is independent of the others.
        values = np.array(values, order="F")
        quantiles = _compute_quantiles(values, np.array([0.1, 0.25, 0.5, 0.75, 0.9]))
        below, above = quantiles[2] - quantiles[0], quantiles[4] - quantiles[2]
        is_skewed = self.log_skewed & (below > 0) & (above > _MIN_SKEW_RATIO * below)
        self.skewed_, below, above = np.flatnonzero(is_skewed), below[is_skewed], above[is_skewed]
        self.log_unit_ = below**2 / (above - below)  # from the origin to the lower decile
        self.log_origin_ = quantiles[0, is_skewed] - self.log_unit_

        _, lower, self.median_, upper, _ = self._apply_logarithm(quantiles)
        deviation = (upper - lower) / _NORMAL_IQR
        self._apply_logarithm(values)
        if (is_tied := deviation == 0).any():  # such as counts that are mostly zero
            distances = abs(values.T[is_tied] - self.median_[is_tied, None])
            deviation[is_tied] = distances.mean(axis=1) / _NORMAL_MEAN_DEVIATION
        self.unit_ = np.where(deviation > 0, self.width * deviation, np.inf)

        self.mean_ = self._apply_asinh(values).mean(axis=0)
        values -= self.mean_
        scale = np.sqrt(np.square(values).mean(axis=0))
        self.scale_ = np.where(scale > 0, scale, 1)
        values /= self.scale_
        return values

    def transform(self, values: np.ndarray) -> np.ndarray:
        return (self._apply_asinh(self._apply_logarithm(values.copy())) - self.mean_) / self.scale_

    def _apply_logarithm(self, values: np.ndarray) -> np.ndarray:
        """In place. asinh continues the logarithm below the origin, where new rows may fall."""
        shifted = (values.T[self.skewed_].T - self.log_origin_) / self.log_unit_
        values.T[self.skewed_] = np.arcsinh(shifted).T
        return values

    def _apply_asinh(self, values: np.ndarray) -> np.ndarray:
        values -= self.median_
        values /= self.unit_
        return np.arcsinh(values, out=values)


def _compute_quantiles(values: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """As `np.quantile(values, probabilities, axis=0)`, and several times as fast on wide tables."""
    ordered, positions = np.sort(values.T).T, probabilities * (len(values) - 1)
    lower, upper = ordered[np.floor(positions).astype(int)], ordered[np.ceil(positions).astype(int)]
    return lower + (upper - lower) * (positions % 1)[:, None]

"""Gaussian kernel ridge regression as scikit-learn estimators."""

import operator
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np

import fsevo
from fsevo_plugins._models.base import CalibratedClassifier, CalibratedModel, CalibratedRegressor
from fsevo_plugins._models.calibration import compute_log_softmax
from fsevo_plugins._models.kernel_ridge import algebra
from fsevo_plugins._models.scaling import AsinhScaler

_MAX_LANDMARKS = 1500
_CHUNK_ROWS = 1500
_EXTRAPOLATION_VOTE_WEIGHT = 0.1  # a unanimous vote alone gives a probability of 0.6
_PARTITION_COUNT = 2  # one for each thread; each holds an (n_landmarks, n_landmarks) matrix


class _KernelRidge(CalibratedModel):
    """Imputes, encodes and standardises its inputs. Above 1,500 rows it is a Nyström model."""

    def __init__(
        self,
        ridge: float,
        gamma: float,
        linear: float,
        intercept: bool,
        asinh_width: float | None,
        calibration_slope: float,
    ) -> None:
        self.ridge = ridge
        self.gamma = gamma
        self.linear = linear
        self.intercept = intercept
        self.asinh_width = asinh_width
        self.calibration_slope = calibration_slope

    def _fit_coefficients(
        self, X: Any, targets: np.ndarray, weights: np.ndarray, classes: np.ndarray | None = None
    ) -> Self:
        X = self._validate_table(X, reset=True)
        self.encoder_ = fsevo.NumericEncoder(standardise=True).fit(X)
        if self.asinh_width is not None:
            numeric = self.encoder_.transform(X)[:, : len(self.encoder_.means_)]
            self.scaler_ = AsinhScaler(self.asinh_width).fit(numeric)
        spaced = np.linspace(0, len(targets) - 1, min(len(targets), _MAX_LANDMARKS)).astype(int)
        ordered_rows = np.r_[spaced, np.delete(np.arange(len(targets)), spaced)]
        self.landmark_rows_ = algebra.select_landmark_rows(ordered_rows, classes, _MAX_LANDMARKS)
        self.landmarks_ = self._compute_points(fsevo.take(X, self.landmark_rows_))
        if len(self.landmarks_) == len(targets):
            gram = algebra.compute_kernel(
                self.landmarks_, self.landmarks_, self.linear, self.intercept
            )
            matrix, right_side = algebra.add_to_diagonal(gram, self.ridge / weights), targets
        else:
            matrix = algebra.compute_landmark_penalty(
                self.landmarks_, self.ridge, self.linear, self.intercept
            )
            right_side = np.zeros((len(self.landmarks_), targets.shape[1]))
            partitions = np.array_split(np.arange(len(targets)), _PARTITION_COUNT)
            accumulate = partial(
                self._accumulate_normal_equations, X, targets, np.sqrt(weights)[:, None]
            )
            for products, moments in fsevo.side_by_side(accumulate, partitions):
                matrix += products
                right_side += moments
        self.coefficients_ = algebra.solve_positive_definite(matrix, right_side)
        return self

    def _accumulate_normal_equations(
        self, X: Any, targets: np.ndarray, root_weights: np.ndarray, partition: np.ndarray
    ) -> list[np.ndarray]:
        """Return the terms that `partition` adds to each side of the normal equations."""
        totals: list[np.ndarray] = []
        for rows, block in self._iterate_kernel_blocks(X, partition):
            block *= root_weights[rows]
            sums = [block.T @ block, block.T @ (root_weights[rows] * targets[rows])]
            totals = list(map(operator.iadd, totals, sums, strict=False)) or sums
        return totals

    def _apply_kernel(self, X: Any) -> np.ndarray:
        X = self._validate_table(X)
        blocks = self._iterate_kernel_blocks(X, np.arange(X.shape[0]))
        return np.vstack([block @ self.coefficients_ for _, block in blocks])

    def _iterate_kernel_blocks(
        self, X: Any, partition: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for rows, points in self._iterate_points(X, partition):
            yield rows, algebra.compute_kernel(points, self.landmarks_, self.linear, self.intercept)

    def _iterate_points(
        self, X: Any, partition: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for rows in np.array_split(partition, 1 + len(partition) // _CHUNK_ROWS):
            yield rows, self._compute_points(fsevo.take(X, rows))

    def _compute_points(self, X: Any) -> np.ndarray:
        """Return (n_rows, n_inputs) points whose squared distances are the kernel's exponents."""
        inputs = self.encoder_.transform(X)
        if self.asinh_width is not None:
            numeric = inputs[:, : len(self.encoder_.means_)]
            numeric[:] = self.scaler_.transform(numeric)
        return inputs * np.sqrt(self.gamma / self.n_features_in_)


class KernelRidgeClassifier(CalibratedClassifier, _KernelRidge):
    """One-vs-rest ridge regression on a Gaussian kernel.

    Far from the training rows the kernel vanishes, and a fitted intercept would confidently predict
    the most dispersed class. Without `intercept`, the output there is the prior, shifted slightly
    toward the nearest rows' class so that the kernel's overshoot does not decide the label.
    """

    def __init__(
        self,
        ridge: float,
        gamma: float,
        linear: float,
        balanced: bool,
        intercept: bool,
        asinh_width: float | None,
        calibration_slope: float,
    ) -> None:
        super().__init__(ridge, gamma, linear, intercept, asinh_width, calibration_slope)
        self.balanced = balanced

    def fit(self, X: Any, y: Any, sample_weight: np.ndarray | None = None) -> Self:
        indices = self._fit_prior(y, sample_weight)
        weights = fsevo.compute_row_weights(indices, sample_weight, self.balanced)
        targets = algebra.encode_signed_targets(indices, len(self.classes_))
        if self.intercept:
            return self._fit_coefficients(X, targets, weights, indices)
        self.offset_ = np.average(targets, axis=0, weights=weights)
        # The fit to a column of ones is 1 among the training rows, and 0 far from them.
        targets = np.column_stack([targets - self.offset_, np.ones(len(targets))])
        self._fit_coefficients(X, targets, weights, indices)
        self.landmark_votes_ = (targets * weights[:, None])[self.landmark_rows_]
        return self

    def compute_evidence(self, X: Any) -> np.ndarray:
        decisions = self._apply_kernel(X)
        if not self.intercept:
            extrapolation = _EXTRAPOLATION_VOTE_WEIGHT * (1 - decisions[:, -1:]).clip(0, 1)
            decisions = self.offset_ + decisions[:, :-1] + extrapolation * self._compute_votes(X)
        return algebra.compute_logits(decisions) - self.prior_

    def _compute_votes(self, X: Any) -> np.ndarray:
        """Return the (n_rows, n_outputs) Nadaraya-Watson means of the landmarks' targets."""
        X, totals = self._validate_table(X), []
        squared_norms = np.einsum("ij,ij->i", self.landmarks_, self.landmarks_)
        for _, points in self._iterate_points(X, np.arange(X.shape[0])):
            exponents = 2 * points @ self.landmarks_.T - squared_norms
            totals.append(np.exp(compute_log_softmax(exponents)) @ self.landmark_votes_)
        stacked = np.vstack(totals)
        return stacked[:, :-1] / stacked[:, -1:]


class KernelRidgeRegressor(CalibratedRegressor, _KernelRidge):
    """Ridge regression on a Gaussian kernel, around the target's mean."""

    def fit(self, X: Any, y: Any, sample_weight: np.ndarray | None = None) -> Self:
        values = np.asarray(y, dtype=float)
        weights = fsevo.compute_row_weights(values, sample_weight, is_balanced=False)
        self.prior_ = np.average(values, weights=weights)
        return self._fit_coefficients(X, values[:, None] - self.prior_, weights)

    def compute_evidence(self, X: Any) -> np.ndarray:
        return self._apply_kernel(X)[:, 0]

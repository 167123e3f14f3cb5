"""Strongly regularised linear models, in closed form.

Each input's ridge penalty is inversely proportional to its squared correlation with the target,
as in the adaptive lasso, so a large subset of weak columns does not dilute the strong ones.
"""

from typing import Any, Self

import numpy as np

import fsevo
from fsevo_plugins._models.base import CalibratedClassifier, CalibratedModel, CalibratedRegressor
from fsevo_plugins._models.kernel_ridge.algebra import add_to_diagonal, solve_positive_definite
from fsevo_plugins._models.scaling import AsinhScaler


class _LinearModel(CalibratedModel):
    ridge: float
    asinh_width: float
    coef_: np.ndarray  # (n_inputs, n_classes) or (n_inputs,), on the scaled inputs
    intercept_: Any

    def compute_evidence(self, X: Any) -> np.ndarray:
        table = self._validate_table(X)
        return self.scaler_.transform(self.encoder_.transform(table)) @ self.coef_ + self.intercept_

    def make_scaler(self) -> AsinhScaler:
        """A regression keeps its columns' skew, which the target may share."""
        return AsinhScaler(self.asinh_width, log_skewed=isinstance(self, CalibratedClassifier))

    def _fit_inputs(self, X: Any) -> np.ndarray:
        self.encoder_, self.scaler_ = fsevo.NumericEncoder(), self.make_scaler()
        table = self._validate_table(X, reset=True)
        return self.scaler_.fit_transform(self.encoder_.fit(table).transform(table))

    def _solve_ridge(self, design: np.ndarray, effects: np.ndarray) -> np.ndarray:
        """Solve (design' design + penalty) coefficients = effects.

        design : (n_rows, n_inputs)
        effects : (n_inputs, n_outputs), whose row norms set the penalty
        """
        relevance = np.linalg.norm(effects, axis=1, keepdims=True)
        relevance /= relevance.max() or 1
        design, effects = design * relevance.T, effects * relevance
        if design.shape[1] <= design.shape[0]:
            return relevance * solve_positive_definite(
                add_to_diagonal(design.T @ design, self.ridge), effects
            )
        gram = add_to_diagonal(design @ design.T, self.ridge)  # for the Woodbury identity
        dual = solve_positive_definite(gram, design @ effects)
        return relevance * (effects - design.T @ dual) / self.ridge


class LinearClassifier(CalibratedClassifier, _LinearModel):
    """Regularised linear discriminant analysis. Classes have equal weight in the covariance."""

    def __init__(
        self, ridge: float, asinh_width: float, balanced: bool, calibration_slope: float
    ) -> None:
        self.ridge = ridge
        self.asinh_width = asinh_width
        self.balanced = balanced
        self.calibration_slope = calibration_slope

    def fit(self, X: Any, y: Any, sample_weight: np.ndarray | None = None) -> Self:
        inputs, indices = self._fit_inputs(X), self._fit_prior(y, sample_weight)
        weights = fsevo.compute_row_weights(indices, sample_weight, is_balanced=True) / len(indices)
        memberships = (indices == np.arange(len(self.classes_))[:, None]) * weights
        means = memberships @ inputs / memberships.sum(axis=1, keepdims=True)
        centre = weights @ inputs
        residuals = (inputs - means[indices]) * np.sqrt(weights)[:, None]
        self.coef_ = self._solve_ridge(residuals, (means - centre).T)
        self.intercept_ = -np.einsum("ki,ik->k", means + centre, self.coef_) / 2
        return self


class LinearRegressor(CalibratedRegressor, _LinearModel):
    """Ridge regression."""

    def __init__(self, ridge: float, asinh_width: float, calibration_slope: float) -> None:
        self.ridge = ridge
        self.asinh_width = asinh_width
        self.calibration_slope = calibration_slope

    def fit(self, X: Any, y: Any, sample_weight: np.ndarray | None = None) -> Self:
        inputs, values = self._fit_inputs(X), np.asarray(y, dtype=float)
        weights = fsevo.compute_row_weights(values, sample_weight, is_balanced=False) / len(values)
        self.prior_, centre = weights @ values, weights @ inputs
        inputs -= centre
        covariances = inputs.T @ (weights * (values - self.prior_))
        design = inputs * np.sqrt(weights)[:, None]
        self.coef_ = self._solve_ridge(design, covariances[:, None])[:, 0]
        self.intercept_ = -centre @ self.coef_
        return self

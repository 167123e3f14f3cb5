"""The prediction methods that the default models share."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

import fsevo
from fsevo_plugins._models.calibration import compute_log_softmax


class CalibratedModel(BaseEstimator):
    """A model whose output is `prior_ + calibration_slope * evidence`.

    The slope is applied at prediction time, so it can be set after `fit`.
    """

    calibration_slope: float
    prior_: Any  # (n_classes,) log probabilities, or the target's mean
    n_features_in_: int

    def compute_evidence(self, X: Any) -> np.ndarray:
        """Return (n_rows, n_classes) logits, or (n_rows,) values, minus `prior_`."""
        raise NotImplementedError

    def _validate_table(self, X: Any, reset: bool = False) -> Any:
        X = X if hasattr(X, "shape") else np.asarray(X)
        if reset:
            self.n_features_in_ = X.shape[1]
            return X
        check_is_fitted(self)
        if X.shape[1] != self.n_features_in_:
            raise fsevo.InputError(
                f"X has {X.shape[1]} columns, but the model was fitted on {self.n_features_in_}. "
                "Pass it through the selector's transform first."
            )
        return X

    def _compute_outputs(self, X: Any) -> np.ndarray:
        return self.calibration_slope * self.compute_evidence(X) + self.prior_


class CalibratedClassifier(ClassifierMixin, CalibratedModel):
    """Probabilities assume equal class priors if `balanced`, or else the training prevalence."""

    balanced: bool

    def _fit_prior(self, y: Any, sample_weight: np.ndarray | None) -> np.ndarray:
        """Set `classes_` and `prior_`, and return each row's class index."""
        self.classes_, indices = np.unique(y, return_inverse=True)
        totals = np.bincount(indices, sample_weight).astype(float)
        totals = ((totals > 0) * 1.0 if self.balanced else totals).clip(min=np.finfo(float).tiny)
        self.prior_ = np.log(totals) - np.log(totals.sum())
        return indices

    def decision_function(self, X: Any) -> np.ndarray:
        logits = self._compute_outputs(X)
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.exp(compute_log_softmax(self._compute_outputs(X)))

    def predict(self, X: Any) -> np.ndarray:
        indices = self._compute_outputs(X).argmax(axis=1)
        return self.classes_[indices]


class CalibratedRegressor(RegressorMixin, CalibratedModel):
    def predict(self, X: Any) -> np.ndarray:
        return self._compute_outputs(X)

"""The networks as scikit-learn estimators."""

from dataclasses import dataclass, fields
from functools import partial
from typing import Any, Self

import numpy as np
import psutil
import torch
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

import fsevo
from fsevo_plugins._models.mlp.networks import (
    InputBatch,
    Layers,
    TrainingTargets,
    predict_outputs,
    resolve_device,
    train_networks,
    use_single_thread,
)
from fsevo_plugins._models.mlp.settings import NetworkSettings
from fsevo_plugins._statistics.standardization import compute_mean_and_scale

_BYTES_PER_CELL = 40  # the dense table, and its scaled and transposed copies


@dataclass(repr=False, eq=False)
class MLP(BaseEstimator):
    """Predicts the mean of `networks` networks with one logistic hidden layer."""

    hidden: int = NetworkSettings.hidden
    epochs: int = NetworkSettings.epochs
    learning_rate: float = NetworkSettings.learning_rate
    init_range: float = NetworkSettings.init_range
    decay: float = NetworkSettings.decay
    networks: int = NetworkSettings.networks
    loss: str = NetworkSettings.loss
    standardize: bool = NetworkSettings.standardize
    class_weight: Any = NetworkSettings.class_weight
    device: str = NetworkSettings.device
    random_state: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=(np.float64, np.float32))
        if sample_weight is not None:
            sample_weight = check_array(sample_weight, ensure_2d=False, dtype=np.float64)
            check_consistent_length(y, sample_weight)
        targets = self.fit_targets(y, sample_weight)
        columns = transpose_to_dense(X)
        self.offset_, self.scale_ = self.compute_scaling(columns, targets.weights)
        self.activation_ = targets.activation
        columns -= self.offset_
        columns /= self.scale_
        settings = self.validate_settings()
        with use_single_thread():
            batch = InputBatch.from_columns(columns, resolve_device(self.device))
            layers = train_networks(settings, batch, targets, [self.random_state], self.networks)
        self.layers_ = [layer.cpu().numpy().copy() for layer in layers]
        return self

    def compute_gains(self) -> np.ndarray:
        """Return (n_networks, n_columns) sums of |input weight * output weight| over all paths."""
        first, second, _ = (abs(layer).astype(float) for layer in self.layers_)
        paths = second.sum(axis=1, keepdims=True) @ first.reshape(self.networks, self.hidden, -1)
        return paths[:, 0, 1 : self.n_features_in_ + 1]

    def validate_settings(self) -> NetworkSettings:
        """Return the parameters as `Settings`. `set_params` may have made them invalid."""
        values = {field.name: getattr(self, field.name) for field in fields(NetworkSettings)}
        return fsevo.plugin("classifier", "mlp", **values)

    def compute_scaling(
        self, columns: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the (n_columns, 1) offsets and scales for (n_columns, n_rows) `columns`."""
        # Centring only moves the hidden biases. Without it, many inputs saturate every unit.
        mean, scale = compute_mean_and_scale(columns, weights)
        return mean, scale if self.standardize else np.ones_like(scale)

    def fit_targets(self, y: np.ndarray, sample_weight: np.ndarray | None) -> TrainingTargets:
        """Encode `y` for the networks, and store the encoding for `decode_outputs`."""
        raise NotImplementedError

    def decode_outputs(self, outputs: np.ndarray) -> np.ndarray:
        """Average (n_fits, n_networks, n_rows, n_outputs) `outputs` to probabilities or values."""
        raise NotImplementedError

    def _predict_response(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "layers_")
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        columns = (transpose_to_dense(X) - self.offset_) / self.scale_
        with use_single_thread():
            layers = Layers(*map(torch.tensor, self.layers_))
            batch = InputBatch.from_columns(columns, torch.device("cpu"))
            outputs = predict_outputs(layers, batch, self.activation_)
        return self.decode_outputs(outputs.astype(np.float64))[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class MLPClassifier(ClassifierMixin, MLP):
    def predict(self, X: Any) -> np.ndarray:
        indices = self._predict_response(X).argmax(axis=1)
        return self.classes_[indices]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._predict_response(X)

    def fit_targets(self, y: np.ndarray, sample_weight: np.ndarray | None) -> TrainingTargets:
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        is_binary = len(self.classes_) == 2
        values = y == self.classes_[1 if is_binary else 0 :, None]
        softmax = torch.sigmoid_ if is_binary else partial(torch.softmax, dim=1)
        weights = _combine_weights(compute_sample_weight(self.class_weight, y), sample_weight)
        return TrainingTargets(values, weights, softmax if self.loss == "log" else _apply_identity)

    def decode_outputs(self, outputs: np.ndarray) -> np.ndarray:
        outputs = outputs.mean(axis=1)
        if len(self.classes_) == 2:
            outputs = np.concatenate([1 - outputs, outputs], axis=-1)
        clipped = np.maximum(outputs, 1e-7)  # linear outputs can be negative
        return clipped / clipped.sum(axis=-1, keepdims=True)


class MLPRegressor(RegressorMixin, MLP):
    def predict(self, X: Any) -> np.ndarray:
        return self._predict_response(X)

    def fit_targets(self, y: np.ndarray, sample_weight: np.ndarray | None) -> TrainingTargets:
        values = y[None].astype(np.float64)
        weights = _combine_weights(np.ones(len(y)), sample_weight)
        moments = compute_mean_and_scale(values, weights)
        self.y_offset_, self.y_scale_ = map(np.ndarray.item, moments)
        return TrainingTargets((values - self.y_offset_) / self.y_scale_, weights, _apply_identity)

    def decode_outputs(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.mean(axis=1)[..., 0] * self.y_scale_ + self.y_offset_


def build_mlp(task: fsevo.Task, **settings: Any) -> MLP:
    return (MLPRegressor if task == "regression" else MLPClassifier)(**settings)


def transpose_to_dense(X: Any) -> np.ndarray:
    """Return a float64 (n_columns, n_rows) copy. Raise `InputError` if memory is insufficient."""
    required = X.shape[0] * X.shape[1] * _BYTES_PER_CELL
    if required > 2**28 and required > (available := psutil.virtual_memory().available):
        raise fsevo.InputError(
            f"A network on {X.shape[0]:,} rows and {X.shape[1]:,} columns needs "
            f"{required / 1e9:.1f} GB, and {available / 1e9:.1f} GB are available. "
            "Lower max_features, or use fewer rows."
        )
    return np.array((X.toarray() if sparse.issparse(X) else X).T, dtype=np.float64, order="C")


def _apply_identity(outputs: torch.Tensor) -> torch.Tensor:
    return outputs


def _combine_weights(weights: np.ndarray, sample_weight: np.ndarray | None) -> np.ndarray:
    """Return the product of the (n_rows,) weights, with a sum of 1."""
    weights = weights if sample_weight is None else weights * sample_weight
    if not weights.any():
        raise ValueError("Every sample weight is zero. At least one must be positive.")
    return weights / weights.sum()

"""A job's folds and scaler as arrays that kernels can read."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.preprocessing import MinMaxScaler

from fsevo import Problem
from fsevo_plugins._compiled.lowlevel.jit import kernel
from fsevo_plugins._compiled.lowlevel.simd import LANES, load, store
from fsevo_plugins._compiled.row_operations import centre_rows, compute_mean, compute_variance

_EPSILON = float(np.finfo(float).eps)


class ScalerParams(NamedTuple):
    with_mean: bool = False
    with_std: bool = False
    low: float = 0.0  # MinMaxScaler's `feature_range`; empty for the other scalers
    high: float = 0.0


class Folds(NamedTuple):
    train_rows: np.ndarray  # each fold's training rows, sorted by class, concatenated
    weights: np.ndarray  # sample weight times class weight, for each entry of `train_rows`
    class_starts: np.ndarray  # (n_folds, n_classes + 1) offsets; regression has one class
    test_rows: np.ndarray  # (n_test_rows,)
    test_starts: np.ndarray  # (n_folds + 1,) offsets
    is_scaled: bool
    scaler: ScalerParams


def pack_folds(
    problem: Problem, scaler: Any, class_weight: Any, balances_sample_weights: bool
) -> Folds:
    """Return the folds of `problem`, with the scaler's parameters and the training weights.

    `class_weight="balanced"` equalises the classes' total sample weights if
    `balances_sample_weights`, and their row counts otherwise.
    """
    labels = [None] if problem.classes is None else problem.classes.tolist()
    y = problem.target.strata
    trains, tests = zip(*problem.folds, strict=True)
    rows = np.concatenate(trains)
    segment = np.repeat(np.arange(len(trains)) * len(labels), list(map(len, trains))) + y[rows]
    order = np.argsort(segment, kind="stable")
    rows, segment = rows[order], segment[order]
    weights = np.ones(len(rows))
    if problem.sample_weight is not None:
        weights *= problem.sample_weight[rows]
    if class_weight == "balanced":
        sizes = np.bincount(segment, weights if balances_sample_weights else None).reshape(
            len(trains), -1
        )
        weights *= (sizes.mean(axis=1, keepdims=True) / sizes).ravel()[segment]
    elif class_weight:
        weights *= np.array([class_weight.get(label, 1) for label in labels])[y[rows]]
    segments = np.arange(len(trains))[:, None] * len(labels) + np.arange(len(labels) + 1)
    return Folds(
        rows.astype(np.intp),
        weights,
        np.searchsorted(segment, segments),
        np.concatenate(tests).astype(np.intp),
        np.cumsum([0, *map(len, tests)]),
        scaler is not None,
        _read_scaler_params(scaler),
    )


def _read_scaler_params(scaler: Any) -> ScalerParams:
    if isinstance(scaler, MinMaxScaler):
        return ScalerParams(False, False, *map(float, scaler.feature_range))
    if scaler is None:
        return ScalerParams()
    return ScalerParams(bool(scaler.with_mean), bool(scaler.with_std))


@kernel
def get_train_rows(folds: Folds, fold: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a fold's (n_train,) training row indices and their weights."""
    start, stop = folds.class_starts[fold, 0], folds.class_starts[fold, -1]
    return folds.train_rows[start:stop], folds.weights[start:stop]


@kernel
def get_class_rows(folds: Folds, fold: int, class_index: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the (n_class_rows,) training row indices of one class, and their weights."""
    start, stop = folds.class_starts[fold, class_index], folds.class_starts[fold, class_index + 1]
    return folds.train_rows[start:stop], folds.weights[start:stop]


@kernel
def get_test_rows(folds: Folds, fold: int, out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a fold's (n_test,) test row indices, and their (n_test, n_outputs) view of `out`."""
    start, stop = folds.test_starts[fold], folds.test_starts[fold + 1]
    return folds.test_rows[start:stop], out[start:stop]


@kernel
def apply_scaler(x: np.ndarray, folds: Folds, fold: int) -> np.ndarray:
    """Return (n_rows, n_columns) `x` through the scaler fitted to the fold's training rows."""
    if not folds.is_scaled:
        return x
    train, scaler = get_train_rows(folds, fold)[0], folds.scaler
    factor = np.ones(x.shape[1])
    if scaler.low < scaler.high:
        shift, column_max = x[train[0]].copy(), x[train[0]].copy()
        for row in train:
            for column in range(len(factor)):
                shift[column] = min(shift[column], x[row, column])
                column_max[column] = max(column_max[column], x[row, column])
        for column in range(len(factor)):
            span = column_max[column] - shift[column]
            factor[column] = (scaler.high - scaler.low) / (span if span >= 10 * _EPSILON else 1.0)
    else:
        unit_weights = np.ones(len(train))
        shift = compute_mean(x, train, unit_weights)
        variance = compute_variance(x, train, unit_weights, shift)
        for column in range(len(factor)):
            rounding_error = (len(train) * _EPSILON * shift[column]) ** 2
            if scaler.with_std and variance[column] > rounding_error:
                factor[column] = 1 / np.sqrt(variance[column])
            shift[column] *= scaler.with_mean
    z = np.empty(x.shape)
    for row in range(len(x)):
        for start in range(0, x.shape[1], LANES):
            shifted = load(x, (row, start)) - load(shift, (start,))
            store(z, (row, start), shifted * load(factor, (start,)) + scaler.low)
    return z


@kernel
def predict_linear(
    x: np.ndarray,
    folds: Folds,
    fold: int,
    centre: np.ndarray,
    coefficients: np.ndarray,
    intercepts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write `(x - centre) @ coefficients.T + intercepts` for a fold's test rows to `out`.

    `coefficients` is (n_outputs, n_columns), and `out` is (n_test_rows, n_outputs).
    """
    test, responses = get_test_rows(folds, fold, out)
    values = np.dot(centre_rows(x, test, np.ones(len(test)), centre), coefficients.T)
    for t in range(len(test)):
        for output in range(len(intercepts)):
            responses[t, output] = values[t, output] + intercepts[output]

"""Gaussian naive Bayes."""

from typing import Any

import numpy as np
from scipy.special import softmax

from fsevo import Evaluation, Job
from fsevo.metrics import compute_probability_margins
from fsevo_plugins._compiled.base import CompiledScorer
from fsevo_plugins._compiled.folds import (
    Folds,
    apply_scaler,
    get_class_rows,
    get_test_rows,
    get_train_rows,
)
from fsevo_plugins._compiled.lowlevel.jit import kernel
from fsevo_plugins._compiled.row_operations import compute_mean, compute_variance


class Scorer(CompiledScorer):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.n_outputs, self.priors = self.n_classes, self.compute_fold_priors()

    def fit_folds(self, x: np.ndarray, fold_start: int, fold_stop: int, out: np.ndarray) -> None:
        _compute_log_likelihoods(
            x, self.folds, fold_start, fold_stop, self.priors, float(self.model.var_smoothing), out
        )

    def predict_with_model(self, model: Any, rows: Any) -> np.ndarray:
        # When every column is constant these are NaN, and scikit-learn predicts the first class.
        return np.nan_to_num(model.predict_log_proba(rows))

    def score_responses(self, responses: np.ndarray) -> list[Evaluation]:
        methods = {
            "predict": lambda: responses.argmax(-1),
            "predict_proba": lambda: softmax(responses, axis=-1),
        }
        return self.prediction_scorer.score_responses(
            methods,
            lambda: compute_probability_margins(
                methods["predict_proba"](), self.prediction_scorer.y
            ),
            responses,
        )


@kernel
def _compute_log_likelihoods(
    x: np.ndarray,
    folds: Folds,
    fold_start: int,
    fold_stop: int,
    priors: np.ndarray,
    smoothing: float,
    out: np.ndarray,
) -> None:
    """Write each class's joint log likelihood, up to a constant, to (n_test_rows, n_classes) `out`.

    `x` is (n_rows, n_columns), and `priors` is (n_folds, n_classes).
    """
    for fold in range(fold_start, fold_stop):
        z, train = apply_scaler(x, folds, fold), get_train_rows(folds, fold)[0]
        test, responses = get_test_rows(folds, fold, out)
        unit_weights = np.ones(len(train))
        variance_floor = (
            smoothing
            * compute_variance(z, train, unit_weights, compute_mean(z, train, unit_weights)).max()
        )
        for class_index in range(priors.shape[1]):
            rows, weights = get_class_rows(folds, fold, class_index)
            mean = compute_mean(z, rows, weights)
            precision = compute_variance(z, rows, weights, mean)
            constant = np.log(priors[fold, class_index])
            for column in range(len(mean)):
                precision[column] = 1 / (precision[column] + variance_floor)
                constant += np.log(precision[column]) / 2
            for t in range(len(test)):
                row, distance = z[test[t]], 0.0
                for column in range(len(mean)):
                    distance += precision[column] * (row[column] - mean[column]) ** 2
                responses[t, class_index] = constant - distance / 2

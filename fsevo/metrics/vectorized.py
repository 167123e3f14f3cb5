"""The common metrics, vectorised over subsets and folds."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

Metric = Callable[[np.ndarray], np.ndarray]  # (n_subsets, n_rows, ...) -> (n_subsets, n_segments)


class VectorizedMetrics:
    """Scores each segment of the rows as scikit-learn does. `starts` are the segments' offsets."""

    def __init__(
        self, y: np.ndarray, weights: np.ndarray, starts: np.ndarray, classes: np.ndarray | None
    ) -> None:
        self.y, self.weights, self.starts = y, weights, starts
        self.labels = [] if classes is None else classes.tolist()
        self.sizes = np.diff(starts, append=len(y))
        self.segments = np.repeat(np.arange(len(starts)), self.sizes)
        self.totals = np.add.reduceat(weights, starts)

    def find_metric(
        self, name: object, pos_label: object = None
    ) -> tuple[tuple[str, ...], Metric] | None:
        """Return the usable response methods, best first, and the vectorised metric.

        Return None where scikit-learn would raise an error or treat a segment specially.
        """
        if not isinstance(name, str) or not (self.weights > 0).all():
            return None
        if not self.labels:
            metrics: dict[str, Metric] = {
                "neg_mean_squared_error": lambda values: -self._compute_mse(values),
                "neg_root_mean_squared_error": lambda values: -np.sqrt(self._compute_mse(values)),
                "neg_mean_absolute_error": lambda values: -self._compute_mean(abs(values - self.y)),
            }
            if self._has_variance().all():
                metrics["r2"] = self._compute_r2
            return (("predict",), metrics[name]) if name in metrics else None

        metrics = {
            "accuracy": self._compute_accuracy,
            "f1_micro": self._compute_accuracy,
            "balanced_accuracy": self._compute_balanced_accuracy,
            "f1_macro": self._compute_f1_macro,
            "f1_weighted": lambda predicted: (
                (self._compute_f1(predicted) * self._class_totals).sum(-1) / self.totals
            ),
            "matthews_corrcoef": self._compute_matthews,
        }
        is_binary = len(self.labels) == 2
        if is_binary:
            label = 1 if pos_label is None else pos_label
            positive = self.labels.index(label) if label in self.labels else 1
            metrics["f1"] = lambda predicted: self._compute_f1(predicted)[..., positive]
        if name in metrics:
            return ("predict",), metrics[name]
        if not (self._class_totals > 0).all():
            return None
        if name == "neg_log_loss":
            return ("predict_proba",), self._compute_log_likelihood
        if name == "roc_auc" and is_binary:
            return ("decision_function", "predict_proba"), partial(self._compute_auc, positive=1)
        if name == "roc_auc_ovr" and not is_binary:
            return ("predict_proba",), self._compute_auc_ovr
        return None

    def _compute_mean(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values * self.weights, self.starts, axis=-1) / self.totals

    def _has_variance(self) -> np.ndarray:
        return np.maximum.reduceat(self.y, self.starts) > np.minimum.reduceat(self.y, self.starts)

    def _compute_mse(self, values: np.ndarray) -> np.ndarray:
        return self._compute_mean((values - self.y) ** 2)

    def _compute_r2(self, values: np.ndarray) -> np.ndarray:
        return 1 - self._compute_mse(values) / self._compute_mse(
            self._compute_mean(self.y)[self.segments]
        )

    def _sum_weights(self, classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the (n_subsets, n_segments, n_classes) total weights."""
        shape = len(classes), len(self.starts), len(self.labels)
        cells = (np.arange(shape[0])[:, None] * shape[1] + self.segments) * shape[2] + classes
        cells, weights = np.broadcast_arrays(cells, weights)
        return np.bincount(cells.ravel(), weights.ravel(), np.prod(shape)).reshape(shape)

    @cached_property
    def _class_totals(self) -> np.ndarray:
        return self._sum_weights(self.y[None], self.weights)[0]

    def _sum_correct(self, predicted: np.ndarray) -> np.ndarray:
        return self._sum_weights(predicted, (predicted == self.y) * self.weights)

    def _compute_accuracy(self, predicted: np.ndarray) -> np.ndarray:
        return self._compute_mean(predicted == self.y)

    def _compute_balanced_accuracy(self, predicted: np.ndarray) -> np.ndarray:
        return _divide_or_zero(self._sum_correct(predicted), self._class_totals).sum(-1) / (
            self._class_totals > 0
        ).sum(-1)

    def _compute_f1(self, predicted: np.ndarray) -> np.ndarray:
        return _divide_or_zero(
            2 * self._sum_correct(predicted),
            self._class_totals + self._sum_weights(predicted, self.weights),
        )

    def _compute_f1_macro(self, predicted: np.ndarray) -> np.ndarray:
        occurs = self._class_totals + self._sum_weights(predicted, self.weights) > 0
        return self._compute_f1(predicted).sum(-1) / occurs.sum(-1)

    def _compute_matthews(self, predicted: np.ndarray) -> np.ndarray:
        actual, predicted_totals = self._class_totals, self._sum_weights(predicted, self.weights)
        covariance = self._sum_correct(predicted).sum(-1) * self.totals - (
            actual * predicted_totals
        ).sum(-1)
        variances = [
            totals.sum(-1) ** 2 - (totals**2).sum(-1) for totals in (actual, predicted_totals)
        ]
        return _divide_or_zero(covariance, np.sqrt(variances[0] * variances[1]))

    def _compute_log_likelihood(self, probabilities: np.ndarray) -> np.ndarray:
        epsilon = np.finfo(probabilities.dtype).eps
        of_true_class = probabilities[:, np.arange(len(self.y)), self.y]
        return self._compute_mean(np.log(of_true_class.clip(epsilon, 1 - epsilon)))

    def _compute_auc(self, response: np.ndarray, positive: int) -> np.ndarray:
        scores = response if response.ndim == 2 else response[..., positive]
        parts = (
            np.split(each, self.starts[1:], axis=-1) for each in (scores, self.y, self.weights)
        )
        areas = [
            _compute_auc_of_segment(part, y == positive, w)
            for part, y, w in zip(*parts, strict=True)
        ]
        return np.column_stack(areas)

    def _compute_auc_ovr(self, probabilities: np.ndarray) -> np.ndarray:
        areas = [self._compute_auc(probabilities, index) for index in range(len(self.labels))]
        return np.stack(areas, axis=-1).mean(-1)


def _divide_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)


def _compute_auc_of_segment(
    scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the probability that a positive row outscores a negative one; a tie counts half."""
    positives, negatives = weights * is_positive, weights * ~is_positive
    concordant = np.zeros(len(scores))
    # Ties are broken against the positives once, and for them once.
    for tiebreak in (~is_positive, is_positive):
        first = np.argsort(tiebreak, kind="stable")
        order = first[np.argsort(scores[:, first], axis=1, kind="stable")]
        concordant += np.ascontiguousarray(positives[order] * negatives[order].cumsum(axis=1)).sum(
            axis=1
        )
    return concordant / (2 * positives.sum() * negatives.sum())

"""The target of a task. All that the framework does differently by task is a member here."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
lazy from scipy import stats
lazy from sklearn import dummy, linear_model, model_selection, neighbors

from fsevo.core.errors import InputError
from fsevo.core.loss import compute_log_losses
from fsevo.core.tables import Fold
from fsevo.core.weights import compute_row_weights

type Task = str  # a key of `TARGET_TYPES`

_EPSILON = 1e-9
_MIN_ROWS_FOR_R2 = 5
_REGRESSION_GAIN_SLOPE = 3
_SIGNED_METRIC_WORDS = ("matthews", "kappa", "adjusted")  # in the names of metrics that reach -1


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """A target's encoded values. A new task is a subclass, listed in `TARGET_TYPES`.

    The members that are not abstract suit a numeric target.
    """

    task: ClassVar[Task]
    default_metric: ClassVar[str]
    prefers_pooling: ClassVar[bool] = False  # whether the mean of the folds' scores is biased

    values: np.ndarray  # (n_rows,) class indices, or float64 values
    classes: np.ndarray | None = None  # (n_classes,) the label of each class index

    @classmethod
    @abstractmethod
    def encode(cls, labels: np.ndarray) -> Self:
        """Return the target for (n_rows,) `labels`. Raise `InputError` if they don't suit it."""

    @abstractmethod
    def validate(self) -> None:
        """Raise `InputError` if no subset could score higher than another."""

    @property
    @abstractmethod
    def response(self) -> np.ndarray:
        """The (n_rows, n_outputs) numbers that filters and linear models are fitted to."""

    @abstractmethod
    def make_splitter(self, fold_count: int, has_groups: bool, seed: int) -> Any:
        """Return a shuffling scikit-learn splitter with at most `fold_count` folds."""

    @abstractmethod
    def requires_pooling(self, folds: Sequence[Fold]) -> bool:
        """Return whether some fold is too small to be scored alone."""

    @abstractmethod
    def compute_loss_weights(self, weights: np.ndarray, is_balanced: bool) -> np.ndarray:
        """Return the (n_rows,) weights for `compute_losses`, from the sample `weights`."""

    @abstractmethod
    def compute_losses(self, margins: np.ndarray, loss_weights: np.ndarray) -> np.ndarray:
        """Return the (n_subsets,) smooth losses of out-of-fold margins or residuals."""

    @abstractmethod
    def compute_log_likelihood(self, loss: float) -> float:
        """Return the mean log likelihood of a row at this `loss`, up to a constant."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def labels(self) -> np.ndarray:
        """The (n_rows,) target as estimators and scorers get it."""
        return self.values

    @property
    def class_count(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def strata(self) -> np.ndarray:
        """The (n_rows,) indices of the strata that every fold and subsample should represent."""
        return np.zeros(len(self), dtype=int)

    @property
    def rank_response(self) -> np.ndarray:
        """The (n_rows, n_outputs) response for rank statistics."""
        return stats.rankdata(self.response, axis=0)

    @property
    def elastic_net_response(self) -> np.ndarray:
        """The (n_rows,) or (n_rows, n_outputs) response of the elastic net baseline."""
        return self.values / self.values.std()

    def take(self, rows: np.ndarray) -> Self:
        """Return these rows, with the same encoding."""
        return replace(self, values=self.values[rows])

    def is_trainable(self) -> bool:
        """Return whether a model can be fitted to these rows and cross-validated on them."""
        return True

    def compute_weights(self, sample_weight: np.ndarray | None, is_balanced: bool) -> np.ndarray:
        """Return (n_rows,) weights with a mean of 1; if `is_balanced`, equal for each class."""
        return compute_row_weights(self.values, sample_weight, is_balanced and self.class_count > 0)

    def find_singleton_rows(self) -> np.ndarray:
        """Return the indices of the rows that `validate` rejects unless they occur twice."""
        return np.empty(0, dtype=np.intp)

    def validate_outer_folds(self, folds: Sequence[Fold]) -> None:
        """Raise `InputError` if some fold's training rows can't be learnt from."""
        return

    def compare_test_target(self, test: Self) -> list[str]:
        """Return notes on how `test` differs. Raise `InputError` if it can't be scored."""
        return []

    def compute_autocorrelation(self) -> float:
        """Return the lag-1 autocorrelation, or 0 if the rows are sorted by the target."""
        steps = np.diff(self.values)
        if (steps >= 0).all() or (steps <= 0).all():
            return 0.0
        return float(compute_column_autocorrelations(self.rank_response)[0])

    def compute_association_p_value(self, mask: np.ndarray) -> float:
        """Return the p-value of the target's independence from the (n_rows,) boolean `mask`."""
        return stats.mannwhitneyu(self.values[mask], self.values[~mask]).pvalue

    def make_chance_models(self, training_rows: Sequence[np.ndarray]) -> list[Any]:
        """Return constant predictors that can be fitted to each of `training_rows`."""
        return [dummy.DummyRegressor()]

    def make_oracle(self) -> Any:
        """Return an estimator that reproduces its training labels, to find a metric's maximum."""
        return neighbors.KNeighborsRegressor(1)

    def make_linear_model(self, alpha: float, is_balanced: bool) -> Any:
        """Return the linear baseline, whose L2 penalty is its parameter `alpha`."""
        return linear_model.Ridge(alpha)

    def compute_linear_model_loss(
        self,
        model: Any,
        inputs: np.ndarray,
        rows: np.ndarray,
        sample_weight: np.ndarray | None,
        is_balanced: bool,
    ) -> float:
        """Return the summed loss on `rows` of a linear baseline that was fitted to `values`.

        `inputs` is (n_rows, n_inputs) and `sample_weight` is (n_rows,), both for all rows.
        """
        weights = np.ones(len(rows)) if sample_weight is None else sample_weight[rows]
        return weights @ (model.predict(inputs[rows]) - self.values[rows]) ** 2

    def infer_metric_minimum(self, metric: str, maximum: float, scores: np.ndarray) -> float:
        """Return the lower bound of a metric with this `maximum` and these fold `scores`."""
        return -np.inf

    def estimate_refit_gain(
        self, score: float, search_scores: Sequence[float], held_out_fraction: float
    ) -> float:
        """Return how far a selection from all rows may exceed the folds' held-out `score`.

        More rows help as far as the search overfits, which the bias of `search_scores` measures.
        """
        return max(float(np.mean(search_scores)) - score, 0) * held_out_fraction


class ClassificationTarget(Target):
    task = "classification"
    default_metric = "balanced_accuracy"

    classes: np.ndarray

    @classmethod
    def encode(cls, labels: np.ndarray) -> Self:
        classes, indices = np.unique(labels, return_inverse=True)
        return cls(indices, classes)

    def validate(self) -> None:
        classes = self.classes
        if len(classes) == 1:
            raise InputError(
                f"The target has only one class, {classes.tolist()[0]!r}. It needs at least two."
            )
        if classes.dtype.kind == "f" and (classes != np.round(classes)).any():
            raise InputError(
                "The target is continuous, so it has no classes. Use task='regression' and a "
                "regressor."
            )
        if singletons := classes[np.bincount(self.values) == 1].tolist():
            listed = ", ".join(map(repr, singletons[:5])) + (", ..." * (len(singletons) > 5))
            raise InputError(
                f"A class with a single row cannot be both learnt and validated: {listed}. "
                "Drop or merge such classes, or set task='regression' for a continuous target."
            )

    @cached_property
    def labels(self) -> np.ndarray:
        return self.classes[self.values]

    @property
    def strata(self) -> np.ndarray:
        return self.values

    @property
    def response(self) -> np.ndarray:
        return (self.values[:, None] == np.arange(self.class_count)).astype(float)

    @property
    def rank_response(self) -> np.ndarray:
        return self.response

    @property
    def elastic_net_response(self) -> np.ndarray:
        return self.response[:, 1] if self.class_count == 2 else self.response

    def make_splitter(self, fold_count: int, has_groups: bool, seed: int) -> Any:
        fold_count = min(fold_count, max(2, int(np.bincount(self.values).max())))
        if has_groups:
            return model_selection.StratifiedGroupKFold(fold_count, shuffle=True, random_state=seed)
        return model_selection.StratifiedKFold(fold_count, shuffle=True, random_state=seed)

    def requires_pooling(self, folds: Sequence[Fold]) -> bool:
        sides = (rows for fold in folds for rows in fold)
        return any(len(np.unique(self.values[rows])) < self.class_count for rows in sides)

    def is_trainable(self) -> bool:
        return bool((np.bincount(self.values) > 1).sum() > 1)

    def compute_loss_weights(self, weights: np.ndarray, is_balanced: bool) -> np.ndarray:
        weights = weights / weights.sum()
        if is_balanced:
            totals = np.bincount(self.values, weights).clip(min=np.finfo(float).tiny)
            weights = weights / totals[self.values]
        return weights / weights.sum()

    def compute_losses(self, margins: np.ndarray, loss_weights: np.ndarray) -> np.ndarray:
        return compute_log_losses(margins, loss_weights)

    def compute_log_likelihood(self, loss: float) -> float:
        return -loss

    def find_singleton_rows(self) -> np.ndarray:
        return np.flatnonzero(np.bincount(self.values)[self.values] == 1)

    def validate_outer_folds(self, folds: Sequence[Fold]) -> None:
        for train, _ in folds:
            if len(labels := np.unique(self.labels[train]).tolist()) == 1 < self.class_count:
                raise InputError(
                    f"An outer fold would train on class {labels[0]!r} alone. Each class needs "
                    "rows from at least two groups, and given folds must leave some to train on."
                )

    def compare_test_target(self, test: Self) -> list[str]:
        known, tested = set(self.classes.tolist()), set(test.classes.tolist())
        unknown, absent = (
            ", ".join(map(repr, sorted(labels))) for labels in (tested - known, known - tested)
        )
        if not known & tested:
            raise InputError(
                f"The test rows' classes ({unknown}) are not the training rows' ({absent}). "
                "Spell them the same way."
            )
        notes = {
            f"Test classes that no training row has, and that count as errors: {unknown}.": unknown,
            f"Classes with no test row, of which the score says nothing: {absent}.": absent,
        }
        return [note for note, applies in notes.items() if applies]

    def compute_autocorrelation(self) -> float:
        """Return Cohen's kappa between consecutive rows, or 0 if there are few runs of a class."""
        indices = np.unique(self.values, return_inverse=True)[1]
        steps = np.diff(indices)
        if np.count_nonzero(steps) <= 2 * indices.max():  # too few for time-ordered folds
            return 0.0
        expected_agreement = ((np.bincount(indices) / len(self)) ** 2).sum()
        return float((np.mean(steps == 0) - expected_agreement) / (1 - expected_agreement))

    def compute_association_p_value(self, mask: np.ndarray) -> float:
        return stats.chi2_contingency(stats.contingency.crosstab(mask, self.values).count).pvalue

    def make_chance_models(self, training_rows: Sequence[np.ndarray]) -> list[Any]:
        models = [dummy.DummyClassifier()]
        class_counts = {len(np.unique(self.values[rows])) for rows in training_rows}
        # Some binary metrics reward always predicting the minority class.
        if class_counts | {self.class_count} == {2}:
            models += [
                dummy.DummyClassifier(strategy="constant", constant=[label])
                for label in self.classes.tolist()
            ]
        return models

    def make_oracle(self) -> Any:
        return neighbors.KNeighborsClassifier(1)

    def make_linear_model(self, alpha: float, is_balanced: bool) -> Any:
        return linear_model.LogisticRegression(
            alpha=alpha, class_weight="balanced" if is_balanced else None, warm_start=True
        )

    def compute_linear_model_loss(
        self,
        model: Any,
        inputs: np.ndarray,
        rows: np.ndarray,
        sample_weight: np.ndarray | None,
        is_balanced: bool,
    ) -> float:
        weights = np.ones(len(rows)) if sample_weight is None else sample_weight[rows]
        if is_balanced:
            totals = np.bincount(self.values, sample_weight).clip(min=np.finfo(float).tiny)
            weights = weights / totals[self.values[rows]]
        probabilities = model.predict_proba(inputs[rows])[np.arange(len(rows)), self.values[rows]]
        return weights @ -np.log(probabilities.clip(min=np.finfo(float).eps))

    def infer_metric_minimum(self, metric: str, maximum: float, scores: np.ndarray) -> float:
        if maximum != 1 or metric.startswith("d2") or scores.min() < -1:
            return -np.inf
        is_signed = scores.min() < 0 or any(word in metric for word in _SIGNED_METRIC_WORDS)
        return -1.0 if is_signed else 0.0


class RegressionTarget(Target):
    task = "regression"
    default_metric = "r2"
    prefers_pooling = True  # each fold's R² is relative to its own mean, which biases it low

    @classmethod
    def encode(cls, labels: np.ndarray) -> Self:
        if labels.dtype.kind not in "biuf":
            raise InputError(
                f"Regression needs a numeric target, but y holds {labels.tolist()[0]!r}. "
                "Use task='classification' and a classifier."
            )
        return cls(labels.astype(np.float64))

    def validate(self) -> None:
        if self.values.min() == self.values.max():
            raise InputError(
                f"The target is {self.values[0]:g} in every row, so there is nothing to predict."
            )

    @property
    def response(self) -> np.ndarray:
        return self.values[:, None]

    def make_splitter(self, fold_count: int, has_groups: bool, seed: int) -> Any:
        splitter = model_selection.GroupKFold if has_groups else model_selection.KFold
        return splitter(fold_count, shuffle=True, random_state=seed)

    def requires_pooling(self, folds: Sequence[Fold]) -> bool:
        return any(len(test) < _MIN_ROWS_FOR_R2 for _, test in folds)

    def compute_loss_weights(self, weights: np.ndarray, is_balanced: bool) -> np.ndarray:
        weights = weights / weights.sum()
        variance = np.dot(weights, (self.values - np.dot(weights, self.values)) ** 2)
        return weights / (variance or 1)

    def compute_losses(self, margins: np.ndarray, loss_weights: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(margins**2 * loss_weights).sum(axis=1)

    def compute_log_likelihood(self, loss: float) -> float:
        return -math.log(loss + _EPSILON) / 2

    def estimate_refit_gain(
        self, score: float, search_scores: Sequence[float], held_out_fraction: float
    ) -> float:
        # The score rises in steps, one for each true column, so the best fold bounds it.
        bias = max(max(search_scores) - score, 0)
        return bias * min(1, _REGRESSION_GAIN_SLOPE * held_out_fraction)


TARGET_TYPES: dict[Task, type[Target]] = {
    each.task: each for each in (ClassificationTarget, RegressionTarget)
}


def make_target(labels: np.ndarray, task: Task) -> Target:
    return TARGET_TYPES[task].encode(labels)


def compute_column_autocorrelations(values: np.ndarray) -> np.ndarray:
    """Return the (n_columns,) lag-1 autocorrelations of (n_rows, n_columns) `values`."""
    centred = values - values.mean(axis=0)
    return (centred[1:] * centred[:-1]).sum(axis=0) / ((centred**2).sum(axis=0) + _EPSILON)

"""Applies the metric to the held-out predictions of one model for each fold."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from fsevo.core.dataset import Dataset
from fsevo.core.tables import Table, take
from fsevo.metrics.replay import RESPONSE_METHODS, compute_pooled_score


@dataclass(frozen=True, eq=False)
class FoldPredictions:
    """A fitted model and the held-out table that it predicts."""

    model: Any
    table: Table

    def precompute_responses(self) -> FoldPredictions:
        """Return a copy that looks its responses up by row index. It is cheap to send and score."""
        methods = {
            name: partial(np.take, np.asarray(getattr(self.model, name)(self.table)), axis=0)
            for name in RESPONSE_METHODS
            if hasattr(self.model, name)
        }
        lookup = SimpleNamespace(**methods)
        if hasattr(self.model, "classes_"):
            lookup.classes_ = self.model.classes_
        return FoldPredictions(lookup, np.arange(self.table.shape[0]))

    def predict(self) -> np.ndarray:
        return np.ravel(self.model.predict(self.table))


@dataclass(frozen=True, eq=False)
class FoldScorer:
    """Scores sequences of `FoldPredictions`, which have one item for each of `test_rows`."""

    scorer: Callable[..., float]
    data: Dataset
    test_rows: Sequence[np.ndarray]  # each fold's held-out row indices in `data`
    needs_only_predictions: bool  # whether the metric never inspects the model
    has_small_folds: bool = False  # whether some fold is too small to be scored alone
    is_time_ordered: bool = False

    @property
    def rows(self) -> np.ndarray:
        """The sorted indices of the rows that any fold holds out."""
        return np.unique(np.concatenate(self.test_rows))

    @property
    def is_pooled(self) -> bool:
        """Whether `compute_score` scores all folds' predictions at once.

        Time-ordered folds are pooled only if small: pooling would credit a model with the drift.
        """
        prefers_pooling = self.needs_only_predictions and self.data.target.prefers_pooling
        return self.has_small_folds or (prefers_pooling and not self.is_time_ordered)

    def compute_score(self, folds: Sequence[FoldPredictions]) -> float:
        return float(np.mean(self._score_folds(folds, self.test_rows, self.is_pooled)))

    def compute_fold_scores(self, folds: Sequence[FoldPredictions]) -> list[float]:
        """Return each fold's score, or one pooled score if `has_small_folds`."""
        return self._score_folds(folds, self.test_rows, self.has_small_folds)

    def compute_score_without(self, folds: Sequence[FoldPredictions], omitted: np.ndarray) -> float:
        """Return the score without the `omitted` rows, pooled if possible; NaN if undefined."""
        kept_folds, kept_rows = [], []
        for fold, rows in zip(folds, self.test_rows, strict=True):
            if len(kept := np.flatnonzero(~np.isin(rows, omitted))):
                kept_folds.append(FoldPredictions(fold.model, take(fold.table, kept)))
                kept_rows.append(rows[kept])
        try:
            with warnings.catch_warnings(action="ignore"):
                scores = self._score_folds(kept_folds, kept_rows, self.needs_only_predictions)
                return float(np.mean(scores))
        except ValueError:
            return np.nan

    def compute_perfect_score(self) -> float:
        """Return the score of exact predictions, or NaN if the metric rejects the oracle."""
        X, y = self.rows[:, None], self.data.y[self.rows]
        try:
            with warnings.catch_warnings(action="ignore"):
                return float(self.scorer(self.data.target.make_oracle().fit(X, y), X, y))
        except Exception:  # A user's metric may read any attribute of the model.
            return np.nan

    def _score_folds(
        self, folds: Sequence[FoldPredictions], test_rows: Sequence[np.ndarray], is_pooled: bool
    ) -> list[float]:
        if is_pooled:
            return [self._score_rows(folds, np.concatenate(test_rows))]
        return [self._score_rows([fold], rows) for fold, rows in zip(folds, test_rows, strict=True)]

    def _score_rows(self, folds: Sequence[FoldPredictions], rows: np.ndarray) -> float:
        models, tables = [fold.model for fold in folds], [fold.table for fold in folds]
        y = self.data.y[rows]
        params = {name: weights[rows] for name, weights in self.data.weight_params.items()}
        if self.needs_only_predictions:
            return compute_pooled_score(self.scorer, models, tables, y, **params)
        return float(self.scorer(models[0], tables[0], y, **params))

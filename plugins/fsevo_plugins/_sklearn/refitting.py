"""Cross-validation that refits the user's estimator on each fold."""

import logging
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC

from fsevo import (
    Evaluation,
    Job,
    Subset,
    Table,
    compute_pooled_score,
    fit_estimator,
    seed_estimator,
    take,
)
from fsevo.metrics import (
    PredictionScorer,
    compute_decision_margins,
    compute_pairwise_decisions,
    compute_pairwise_margins,
    compute_probability_margins,
    make_failed_evaluation,
)

logger = logging.getLogger("fsevo.evaluator")

# Slow models that predict the argmax of `predict_proba`, so one call serves the metric and loss.
_PREDICTS_ARGMAX = (KNeighborsClassifier, RandomForestClassifier, ExtraTreesClassifier)


class RefittingScorer:
    def __init__(self, job: Job) -> None:
        self.job, self.problem = job, job.problem
        self.prediction_scorer, self.scorer = PredictionScorer(job), job.build_scorer()
        self.table = job.problem.table.tocsc() if job.problem.is_sparse else job.problem.table
        self.n_other_classes = max(job.problem.target.class_count - 1, 0)
        self.is_valid = False
        self.logged_categories: set[type] = set()

    def __call__(self, subsets: Sequence[Subset]) -> list[Evaluation]:
        evaluations = []
        for subset in subsets:
            try:
                with self.capture_warnings():
                    evaluations.append(self._score_subset(subset))
            except Exception as error:
                evaluations.append(make_failed_evaluation(error))
        return evaluations

    @contextmanager
    def capture_warnings(self) -> Iterator[None]:
        """Log each warning category once, and skip parameter validation once it has passed."""
        with (
            config_context(skip_parameter_validation=self.is_valid, enable_metadata_routing=False),
            warnings.catch_warnings(record=True) as caught,
        ):
            yield
        self.is_valid = True
        for warning in caught:
            if warning.category not in self.logged_categories:
                self.logged_categories.add(warning.category)
                summary = str(warning.message).strip().partition("\n")[0]
                logger.warning("%s while scoring subsets: %s", warning.category.__name__, summary)

    def fit_fold(self, template: Any, table: Table, train: np.ndarray) -> Any:
        weights = self._take_weights(train).get("sample_weight")
        rows, labels = take(table, train), self.problem.labels[train]
        return fit_estimator(
            clone(template), rows, labels, weights, self.problem.fit_params.take_rows(train)
        )

    def _score_subset(self, subset: Subset) -> Evaluation:
        table = take(self.table, columns=subset)
        template = seed_estimator(clone(self.job.estimator), self.job.seed_for(subset))
        return self._cross_validate(template, table.tocsr() if self.problem.is_sparse else table)

    def _cross_validate(self, template: Any, table: Table) -> Evaluation:
        labels = self.problem.labels
        predictions, margins, scores, models, tables = [], [], [], [], []
        for train, test in self.problem.folds:
            model, rows = self.fit_fold(template, table, train), take(table, test)
            prediction, margin = self._predict_fold(model, rows, self.problem.y[test])
            predictions.append(prediction)
            margins.append(margin)
            if self.prediction_scorer.needs_only_predictions:
                continue
            if self.job.pooled:
                models.append(model)
                tables.append(rows)
            else:
                scores.append(self.scorer(model, rows, labels[test], **self._take_weights(test)))

        if self.prediction_scorer.needs_only_predictions:
            methods = {"predict": lambda: np.concatenate(predictions)[None]}
            return self.prediction_scorer.score_responses(
                methods, lambda: np.hstack(margins)[None]
            )[0]
        if self.job.pooled:
            test_rows = self.prediction_scorer.rows
            scores = [
                compute_pooled_score(
                    self.scorer, models, tables, labels[test_rows], **self._take_weights(test_rows)
                )
            ]
        loss = (
            self.prediction_scorer.compute_losses(np.hstack(margins)[None])[0]
            if self.job.requires_loss
            else math.nan
        )
        return Evaluation(float(np.mean(scores)), float(loss))

    def _take_weights(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        weights = self.problem.sample_weight
        return {} if weights is None else {"sample_weight": weights[rows]}

    def _predict_fold(self, model: Any, rows: Table, y: np.ndarray) -> tuple[Any, Any]:
        """Return a fold's predictions and margins, each None unless the metric or loss needs it."""
        needs_predict = self.prediction_scorer.needs_only_predictions
        requires_loss = self.job.requires_loss
        if not (needs_predict or requires_loss):
            return None, None
        while type(model) is Pipeline:
            rows = model[:-1].transform(rows) if len(model) > 1 else rows
            model = model[-1]
        if not self.problem.target.class_count:
            values = np.ravel(model.predict(rows)).astype(float)
            return values, values - y
        if requires_loss and type(model) in _PREDICTS_ARGMAX:
            proba = model.predict_proba(rows)
            fitted = self._encode_labels(model.classes_)
            return fitted[proba.argmax(1)], self._expand_margins(
                fitted, y, lambda y: compute_probability_margins(proba[None], y)
            )
        prediction = self._encode_labels(np.ravel(model.predict(rows))) if needs_predict else None
        return prediction, self._compute_margins(model, rows, y) if requires_loss else None

    def _compute_margins(self, model: Any, rows: Table, y: np.ndarray) -> np.ndarray:
        if not hasattr(model, "classes_"):
            return np.full((self.n_other_classes, len(y)), np.nan)
        fitted = self._encode_labels(model.classes_)
        if isinstance(model, SVC | NuSVC) and len(fitted) > 2:
            decisions = compute_pairwise_decisions(copy(model), rows)
            return self._expand_margins(
                fitted, y, lambda y: compute_pairwise_margins(decisions[None], y, len(fitted))
            )
        for method, compute_margins in [
            ("decision_function", compute_decision_margins),
            ("predict_proba", compute_probability_margins),
        ]:
            if hasattr(model, method):
                return self._expand_margins(
                    fitted, y, partial(compute_margins, getattr(model, method)(rows)[None])
                )
        return np.full((self.n_other_classes, len(y)), np.nan)

    def _expand_margins(
        self, fitted: np.ndarray, y: np.ndarray, compute_margins: Callable[..., np.ndarray]
    ) -> np.ndarray:
        """Return (n_classes - 1, n_test) margins. Rows of classes outside `fitted` get -1."""
        position = np.searchsorted(fitted, y).clip(max=len(fitted) - 1)
        padded = np.full((self.n_other_classes, len(y)), np.inf)
        padded[: len(fitted) - 1] = compute_margins(position)[0][: len(fitted) - 1]
        return np.where(fitted[position] == y, padded, -1.0)

    def _encode_labels(self, labels: np.ndarray) -> np.ndarray:
        classes: Any = self.problem.classes
        indices = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
        if (classes[indices] != labels).any():
            raise ValueError("The estimator predicted a label that is not one of the classes.")
        return indices

"""Converts a batch's out-of-fold predictions to its evaluations, for any evaluator.

A response has shape (n_subsets, n_rows, ...), with rows in the order of `PredictionScorer.rows`.
"""

import math
import pickle
import threading
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from fsevo.core.evaluation import Evaluation, Job, balances_classes
from fsevo.core.loss import (
    compute_decision_margins,
    compute_probability_margins,
)
from fsevo.core.scoring import needs_only_predictions
from fsevo.metrics.replay import PredictionReplay
from fsevo.metrics.vectorized import VectorizedMetrics

Response = Callable[[], np.ndarray]  # computed only if the metric or the loss needs it

NOT_FINITE_MESSAGE = "The model's predictions for this subset are not finite."
_STANDARD_SCORE_METHODS = {
    ClassifierMixin.score: "accuracy",
    KNeighborsClassifier.score: "accuracy",
    RegressorMixin.score: "r2",
}

warnings_lock = threading.RLock()  # `catch_warnings` is not thread-safe


def get_final_step(estimator: Any) -> Any:
    """Return the last step of a Pipeline, or the estimator itself."""
    return get_final_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def can_score_predictions(job: Job) -> bool:
    """Return whether the job's metric can be computed from predictions alone."""
    return needs_only_predictions(_resolve_scoring(job))


def make_failed_evaluation(error: Exception) -> Evaluation:
    """Return the evaluation of a failed subset, with a picklable error and its traceback."""
    frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    try:
        picklable = pickle.loads(pickle.dumps(error))
    except Exception:
        picklable = RuntimeError(f"{type(error).__name__}: {error}")
    if frames:
        picklable.add_note(f"It was raised here:\n{frames}")
    return Evaluation(math.nan, math.nan, picklable)


def compute_pairwise_decisions(svm: Any, rows: Any) -> np.ndarray:
    """Return a fitted SVM's one-vs-one values, positive for the first class. Mutates `svm`."""
    get_final_step(svm).decision_function_shape = "ovo"
    values = svm.decision_function(rows)
    return -values[:, None] if values.ndim == 1 else values


class PredictionScorer:
    """Computes one job's metric and loss from out-of-fold predictions. It is thread-safe."""

    def __init__(self, job: Job) -> None:
        problem = job.problem
        tests = [test for _, test in problem.folds]
        self.job = job
        self.rows = np.concatenate(tests)  # every fold's test rows, concatenated
        self.y = problem.y[self.rows]
        self._scorer = replace(job, scoring=_resolve_scoring(job)).build_scorer()
        weights = (
            np.ones(problem.n_rows) if problem.sample_weight is None else problem.sample_weight
        )
        self._weights = np.asarray(weights, dtype=float)[self.rows]
        starts = np.cumsum([0] if job.pooled else [0, *map(len, tests[:-1])])
        self._segments = np.split(np.arange(len(self.rows)), starts[1:])
        self._metric = VectorizedMetrics(
            self.y, self._weights, starts, problem.classes
        ).find_metric(_resolve_scoring(job), job.pos_label)
        self._target = problem.target.take(self.rows)
        is_balanced = balances_classes(_resolve_scoring(job))
        self._loss_weights = self._target.compute_loss_weights(self._weights, is_balanced)

    @property
    def needs_only_predictions(self) -> bool:
        return self._metric is not None and self._metric[0] == ("predict",)

    def score_values(self, values: np.ndarray) -> list[Evaluation]:
        """Score (n_subsets, n_rows) regression predictions."""
        return self.score_responses({"predict": lambda: values}, lambda: values - self.y)

    def score_decisions(
        self, decisions: np.ndarray, proba: Response | None = None
    ) -> list[Evaluation]:
        """Score (n_subsets, n_rows, n_classes) decision values; two classes have no last axis."""
        methods = {
            "predict": lambda: (decisions > 0) * 1 if decisions.ndim == 2 else decisions.argmax(-1),
            "decision_function": lambda: decisions,
            **({} if proba is None else {"predict_proba": proba}),
        }
        return self.score_responses(
            methods, lambda: compute_decision_margins(decisions, self.y), decisions
        )

    def score_probabilities(self, proba: np.ndarray) -> list[Evaluation]:
        """Score (n_subsets, n_rows, n_classes) probabilities."""
        methods = {"predict": lambda: proba.argmax(-1), "predict_proba": lambda: proba}
        return self.score_responses(
            methods, lambda: compute_probability_margins(proba, self.y), proba
        )

    def score_responses(
        self, methods: Mapping[str, Response], margins: Response, raw: np.ndarray | None = None
    ) -> list[Evaluation]:
        """Score any model. `methods` is keyed by method name; `predict` gives class indices.

        For regression, `margins` gives residuals. A subset fails if its `raw` is not finite.
        """
        methods = {name: cache(respond) for name, respond in methods.items()}
        raw = methods["predict"]() if raw is None else raw
        is_finite = np.isfinite(raw).reshape(len(raw), -1).all(axis=1)
        names, metric = self._metric or ((), None)
        usable = [methods[name] for name in names if name in methods]
        with np.errstate(all="ignore"):
            losses = (
                self.compute_losses(margins())
                if self.job.requires_loss
                else np.full(len(raw), np.nan)
            )
            scores = (
                np.ascontiguousarray(metric(usable[0]())).mean(1) if metric and usable else None
            )
        evaluations = []
        for subset, loss in enumerate(losses.tolist()):
            try:
                if not is_finite[subset]:
                    raise ValueError(NOT_FINITE_MESSAGE)
                score = self._score_by_replay(methods, subset) if scores is None else scores[subset]
                evaluations.append(Evaluation(float(score), loss))
            except Exception as error:
                evaluations.append(make_failed_evaluation(error))
        return evaluations

    def compute_losses(self, margins: np.ndarray) -> np.ndarray:
        """Return the (n_subsets,) smooth losses of margins or residuals."""
        return self._target.compute_losses(margins, self._loss_weights)

    def make_fold_scorer(self, methods: Mapping[str, Response]) -> Callable[[int], float]:
        """Return a function from a fold's index to its score, for a batch of one subset.

        `methods` is as in `responses`. The function raises whatever the metric raises.
        """
        methods = {name: cache(respond) for name, respond in methods.items()}
        names, metric = self._metric or ((), None)
        if metric and (usable := [methods[name] for name in names if name in methods]):
            return metric(usable[0]())[0].item
        return lambda fold: self._score_by_replay(methods, 0, [self._segments[fold]])

    def _score_by_replay(
        self, methods: Mapping[str, Response], subset: int, segments: Sequence[np.ndarray] = ()
    ) -> float:
        problem = self.job.problem

        def get_response(name: str, segment: np.ndarray) -> np.ndarray:
            response = methods[name]()[subset, segment]
            is_class = name == "predict" and problem.classes is not None
            return problem.classes[response] if is_class else response  # type: ignore[index]

        scores = []
        with warnings_lock, warnings.catch_warnings(action="ignore"):
            for segment in segments or self._segments:
                model = PredictionReplay(
                    {n: partial(get_response, n, segment) for n in methods}, problem.classes
                )
                weighted = problem.sample_weight is not None
                weights = {"sample_weight": self._weights[segment]} if weighted else {}
                scores.append(
                    self._scorer(model, None, problem.labels[self.rows[segment]], **weights)
                )
        return float(np.mean(scores))


def _resolve_scoring(job: Job) -> Any:
    """Return the job's scoring, or the name of the estimator's `score` if it is a standard one."""
    if job.scoring is not None:
        return job.scoring
    return _STANDARD_SCORE_METHODS.get(getattr(type(get_final_step(job.estimator)), "score", None))

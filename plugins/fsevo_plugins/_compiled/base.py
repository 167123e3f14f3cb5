"""The base class of the compiled scorers: batching, dispatch and the fallback to scikit-learn."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax

from fsevo import Evaluation, Job, Subset, take
from fsevo.metrics import (
    NOT_FINITE_MESSAGE,
    PredictionScorer,
    make_failed_evaluation,
    warnings_lock,
)
from fsevo_plugins._compiled.folds import apply_scaler, pack_folds
from fsevo_plugins._compiled.row_operations import take_transposed
from fsevo_plugins._sklearn.parameter_rules import split_pipeline
from fsevo_plugins._sklearn.refitting import RefittingScorer

_MAX_DENSE_CELLS = 2**25  # in a subset's dense copy
_MAX_SPARSE_CELLS = 2**20  # beyond this, scikit-learn's sparse arithmetic is faster
_BATCH_CELLS = 2**19  # of responses held at once
_MAX_TRANSPOSED_CELLS = 2**21
_MAX_WORK_PER_CALL = 10**10  # multiplications; lets Python handle signals about once a second


class CompiledScorer(ABC):
    """Runs a kernel on each subset's folds. scikit-learn refits any fold that is left as NaN."""

    n_outputs: int  # responses for each test row
    response_method: str  # the estimator's method that gives the same responses
    balances_sample_weights: ClassVar[bool] = False

    def __init__(self, job: Job) -> None:
        self.job, self.problem, self.prediction_scorer = job, job.problem, PredictionScorer(job)
        scaler, self.model = split_pipeline(job.estimator)
        class_weight = getattr(self.model, "class_weight", None)
        self.folds = pack_folds(job.problem, scaler, class_weight, self.balances_sample_weights)
        self.n_classes = job.problem.target.class_count
        self.n_outputs = self.n_classes if self.n_classes > 2 else 1
        self.response_method = "decision_function" if self.n_classes else "predict"
        n_rows = job.problem.n_rows
        tests_each_row_once = np.array_equal(np.sort(self.folds.test_rows), np.arange(n_rows))
        self.is_partition = tests_each_row_once and all(
            len(train) + len(test) == n_rows and np.bincount(np.append(train, test)).max() == 1
            for train, test in job.problem.folds
        )
        self.is_leave_one_out = self.is_partition and len(job.problem.folds) == n_rows

    @abstractmethod
    def fit_folds(self, x: np.ndarray, fold_start: int, fold_stop: int, out: np.ndarray) -> None:
        """Write the responses of the folds in `range(fold_start, fold_stop)` to `out`.

        `x` is (n_rows, n_columns), and `out` is (n_test_rows, n_outputs).
        """

    def score_responses(self, responses: np.ndarray) -> list[Evaluation]:
        """Return the evaluations of (n_subsets, n_test_rows, n_outputs) `responses`."""
        values = responses[..., 0] if self.n_outputs == 1 else responses
        if not self.n_classes:
            return self.prediction_scorer.score_values(values)

        def compute_probabilities() -> np.ndarray:
            binary_logits = np.concatenate([0 * responses, responses], axis=-1)
            return softmax(binary_logits if self.n_outputs == 1 else responses, axis=-1)

        return self.prediction_scorer.score_decisions(
            values, compute_probabilities if hasattr(self.model, "predict_proba") else None
        )

    def try_shared_fit(self, x: np.ndarray, out: np.ndarray) -> bool:
        """Fill all of `out` from work that the folds share. Return False if that does not apply."""
        return False

    def is_scale_invariant(self, x: np.ndarray) -> bool:
        """Return whether the responses are independent of the scaler, so one fold's serves all."""
        return False

    def warm_up(self) -> None:
        """Compile the kernels. The input column is the target, on which every solver converges."""
        x = take_transposed(self.problem.y[None].astype(np.float64), np.zeros(1, dtype=np.intp))
        out = np.empty((len(self.folds.test_rows), self.n_outputs))
        self.fit_folds(x, 0, 1, out)
        # A shared fit rejects a column that is constant within classes.
        self._try_shortcut(x + np.linspace(0, 0.1, len(x))[:, None], out)

    def _try_shortcut(self, x: np.ndarray, out: np.ndarray) -> bool:
        is_scaled = self.folds.is_scaled
        is_shared = self.is_partition and (not is_scaled or self.is_scale_invariant(x))
        return is_shared and self.try_shared_fit(
            apply_scaler(x, self.folds, 0) if is_scaled else x, out
        )

    def _predict_all_folds(self, x: np.ndarray, out: np.ndarray) -> None:
        if self._try_shortcut(x, out):
            return
        n_folds = len(self.problem.folds)
        folds_per_call = max(1, _MAX_WORK_PER_CALL // (len(x) ** 2 * (x.shape[1] + 100)))
        for fold_start in range(0, n_folds, folds_per_call):
            self.fit_folds(x, fold_start, min(fold_start + folds_per_call, n_folds), out)

    def predict_with_model(self, model: Any, rows: Any) -> np.ndarray:
        return getattr(model, self.response_method)(rows)

    def compute_fold_priors(self) -> np.ndarray:
        """Return (n_folds, n_classes) priors: `model.priors`, or the class weight fractions."""
        starts = self.folds.class_starts[:, :-1]
        if self.model.priors is not None:
            return np.tile(np.asarray(self.model.priors, dtype=float), (len(starts), 1))
        sizes = np.add.reduceat(self.folds.weights, starts.ravel()).reshape(starts.shape)
        return sizes / sizes.sum(axis=1, keepdims=True)

    def __call__(self, subsets: Sequence[Subset]) -> list[Evaluation]:
        batch_size = max(1, _BATCH_CELLS // (len(self.folds.test_rows) * self.n_outputs))
        batches = (
            subsets[start : start + batch_size] for start in range(0, len(subsets), batch_size)
        )
        return [evaluation for batch in batches for evaluation in self._score_batch(batch)]

    def _score_batch(self, subsets: Sequence[Subset]) -> list[Evaluation]:
        problem = self.problem
        max_columns = (
            _MAX_SPARSE_CELLS if problem.is_sparse else _MAX_DENSE_CELLS
        ) // problem.n_rows
        responses = np.full((len(subsets), len(self.folds.test_rows), self.n_outputs), np.nan)
        for subset, out in zip(subsets, responses, strict=True):
            if 0 < len(subset) <= max_columns:
                self._predict_all_folds(self._copy_columns(subset), out)
        failures = {}
        for index in np.flatnonzero(~np.isfinite(responses).all(axis=(1, 2))).tolist():
            try:
                self._refit_failed_folds(subsets[index], responses[index])
            except Exception as error:
                failures[index] = make_failed_evaluation(error)
        return [
            failures.get(index, each) for index, each in enumerate(self.score_responses(responses))
        ]

    def _copy_columns(self, subset: Subset) -> np.ndarray:
        if self._transposed_table is None:
            return self.problem.copy_columns(subset)
        return take_transposed(self._transposed_table, np.array(subset, dtype=np.intp))

    @cached_property
    def _transposed_table(self) -> np.ndarray | None:
        """The (n_columns, n_rows) transpose of a small table, in which columns are contiguous."""
        problem = self.problem
        if problem.n_rows * problem.n_columns > _MAX_TRANSPOSED_CELLS:
            return None
        table = problem.X.toarray() if problem.is_sparse else problem.X
        return np.array(table.T, dtype=np.float64, order="C")

    def _refit_failed_folds(self, subset: Subset, out: np.ndarray) -> None:
        table = take(self.problem.X, columns=subset)
        parts = np.split(out, self.folds.test_starts[1:-1])
        with warnings_lock, self._fallback_scorer.capture_warnings():
            for (train, test), part in zip(self.problem.folds, parts, strict=True):
                if not np.isfinite(part).all():
                    model = self._fallback_scorer.fit_fold(self.job.estimator, table, train)
                    part[:] = self.predict_with_model(model, table[test]).reshape(part.shape)
        if not np.isfinite(out).all():
            raise ValueError(NOT_FINITE_MESSAGE)

    @cached_property
    def _fallback_scorer(self) -> RefittingScorer:
        return RefittingScorer(self.job)

"""Closed-form cross-validation: one factorisation, or one pass over the rows, per subset."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched

import numpy as np

import fsevo
from fsevo.metrics import PredictionScorer
from fsevo_plugins._compiled.batched_cholesky import allocate_stack, pad_to_tiles
from fsevo_plugins._compiled.cholesky import compute_whitening
from fsevo_plugins._compiled.kernel_ridge_cv import (
    RidgeProblem,
    add_gram_matrices,
    predict_cv_exact,
    predict_cv_nystroem,
)
from fsevo_plugins._compiled.lowlevel.simd import LANES
from fsevo_plugins._models.kernel_ridge import algebra
from fsevo_plugins._models.scaling import AsinhScaler
from fsevo_plugins._statistics.standardization import standardize_columns

_MAX_CACHED_SUBSET_SIZE = 600  # for larger subsets, the landmark count also stops growing
_COLUMN_BLOCK_SIZE = 128
_MAX_FLOAT32_CONDITION = 1e5


class ClosedFormScorer:
    """Scores the default model. Columns are scaled once, on all rows, without the target."""

    def __init__(
        self, job: fsevo.Job, exact_rows: int, landmarks: int, max_rows: int, allows_float32: bool
    ) -> None:
        self.source, self.model = job.problem, job.estimator
        rng = np.random.default_rng([job.seed, 2])
        self.rows, problem = _subsample_rows(job.problem, max_rows, rng)
        self.prediction_scorer = PredictionScorer(replace(job, problem=problem))
        self.n_classes = problem.target.class_count
        is_balanced = getattr(self.model, "balanced", False)
        self.weights = problem.target.compute_weights(problem.sample_weight, is_balanced)
        if self.n_classes:
            targets, self.target_scale = (
                algebra.encode_signed_targets(problem.y, self.n_classes),
                1.0,
            )
        else:  # the target may lie beyond the range of float32
            targets, self.target_scale = problem.y[:, None], np.ptp(problem.y) or 1.0
        is_centred = not (self.n_classes and self.model.intercept)
        self.offset = np.average(targets, axis=0, weights=self.weights) if is_centred else 0.0
        self.targets = (targets - self.offset) / self.target_scale
        all_rows = np.arange(problem.n_rows)
        # A fold leaves out its test rows, and any rows that it does not use.
        left_out = [np.delete(all_rows, train) for train, _ in problem.folds]
        starts = np.cumsum([0, *map(len, left_out)])
        terms = (
            float(self.model.ridge),
            float(self.model.linear),
            float(self.model.intercept),
            algebra.JITTER,
        )
        self.cv_problem = RidgeProblem(
            np.ascontiguousarray(self.targets, dtype=float),
            np.sqrt(self.weights),
            *terms,
            np.concatenate(left_out),
            starts,
        )
        self.test_indices = np.concatenate(
            [
                start + rows.searchsorted(test)
                for start, rows, (_, test) in zip(starts, left_out, problem.folds, strict=False)
            ]
        )
        self.is_partition = np.array_equal(np.sort(self.cv_problem.left_out), all_rows)
        self.is_leave_one_out = len(self.cv_problem.left_out) == len(left_out)
        self.min_landmarks, self.landmark_order = landmarks, None
        if len(all_rows) > exact_rows:
            classes = problem.y if self.n_classes else None
            shuffled = rng.permutation(all_rows)
            first = algebra.select_landmark_rows(shuffled, classes, landmarks)
            self.landmark_order = np.append(first, shuffled[~np.isin(shuffled, first)])
        kernel_trace = problem.n_rows * (2 + self.model.linear * self.model.gamma)
        condition = kernel_trace * self.weights.max() / self.model.ridge
        uses_float32 = allows_float32 and condition <= _MAX_FLOAT32_CONDITION
        self.dtype_template = np.empty(0, np.float32 if uses_float32 else np.float64)
        self.text_columns = set(job.problem.text_columns.tolist())
        self._column_cache: dict[int, np.ndarray] = {}

    def warm_up(self) -> None:
        self([np.zeros(1, dtype=np.intp)])

    def __call__(self, subsets: Sequence[fsevo.Subset]) -> list[fsevo.Evaluation]:
        if self.model.asinh_width is not None:
            self._cache_columns(subsets)
        if self.landmark_order is None:
            left_out = np.concatenate(
                [self._predict_exact(batch) for batch in batched(subsets, LANES, strict=False)]
            )
        else:
            left_out = np.stack(
                [self._predict_nystroem(each, self.landmark_order) for each in subsets]
            )
        outputs = left_out.take(self.test_indices, axis=1) * self.target_scale + self.offset
        if not self.n_classes:
            return self.prediction_scorer.score_values(outputs[..., 0])
        decisions = outputs[..., 0] if self.n_classes == 2 else outputs
        return self.prediction_scorer.score_decisions(
            decisions, lambda: algebra.compute_probabilities(outputs)
        )

    def _get_inputs(self, columns: np.ndarray, subset: fsevo.Subset) -> list[np.ndarray]:
        """Return `columns` of `subset`, standardised, as blocks of shape (n_inputs, n_rows)."""
        if len(subset) > _MAX_CACHED_SUBSET_SIZE and not self.text_columns and len(columns):
            return [self._scale_columns(columns)]
        return [self._get_column(column) for column in columns.tolist()]

    def _compute_scale(self, subset: fsevo.Subset) -> float:
        """Return the factor that makes squared distances the Gaussian kernel's exponent."""
        return math.sqrt(self.model.gamma / len(subset))

    def _get_column(self, column: int) -> np.ndarray:
        if column not in self._column_cache:
            index = np.array([column])
            if column in self.text_columns:
                categories = fsevo.take(self.source.table, self.rows, index)
                self._column_cache[column] = fsevo.NumericEncoder().fit_transform(categories).T
            else:
                self._column_cache[column] = self._scale_columns(index)
        return self._column_cache[column]

    def _cache_columns(self, subsets: Sequence[fsevo.Subset]) -> None:
        """Scale a batch's uncached columns together; separately, it takes as long as scoring."""
        used = {*subset.tolist() for subset in subsets if len(subset) <= _MAX_CACHED_SUBSET_SIZE}
        if uncached := [
            each
            for each in used
            if each not in self._column_cache and each not in self.text_columns
        ]:
            self._column_cache.update(
                zip(uncached, self._scale_columns(np.array(uncached))[:, None], strict=True)
            )

    def _scale_columns(self, columns: np.ndarray) -> np.ndarray:
        """Return numeric columns as the model scales them, with shape (n_columns, n_rows)."""
        values = self.source.copy_columns(columns, self.rows)
        if self.model.asinh_width is None:
            return standardize_columns(values).T
        return AsinhScaler(self.model.asinh_width).fit_transform(values).T

    def _predict_exact(self, subsets: Sequence[fsevo.Subset]) -> np.ndarray:
        """Return (n_subsets, n_left_out, n_outputs) predictions for at most `LANES` subsets."""
        n_rows, n_outputs = self.targets.shape
        systems = allocate_stack(pad_to_tiles(n_rows) + n_outputs, n_rows, self.dtype_template)
        scales = np.array([self._compute_scale(subset) for subset in subsets])
        for start in range(0, max(map(len, subsets)), _COLUMN_BLOCK_SIZE):
            lanes = [
                self._get_inputs(each[start : start + _COLUMN_BLOCK_SIZE], each) for each in subsets
            ]
            counts = np.array([sum(map(len, blocks)) for blocks in lanes])
            inputs = np.ascontiguousarray(np.concatenate([*blocks for blocks in lanes]))
            add_gram_matrices(inputs, counts, scales, systems)
        out = np.empty((len(self.cv_problem.left_out), n_outputs, LANES))
        predict_cv_exact(systems, self.cv_problem, out)
        return out.transpose(2, 0, 1)[: len(subsets)]

    def _predict_nystroem(self, subset: fsevo.Subset, landmark_order: np.ndarray) -> np.ndarray:
        """Return (n_left_out, n_outputs) predictions, using the Nyström approximation."""
        inputs = np.concatenate(self._get_inputs(subset, subset))
        points = np.multiply(inputs.T, self._compute_scale(subset), order="C")
        # With fewer landmarks than columns, even a linear function could not be fitted.
        required_count = min(points.shape[1], _MAX_CACHED_SUBSET_SIZE) + self.min_landmarks // 2
        landmarks = points[landmark_order[: max(required_count, self.min_landmarks)]]
        if self.is_leave_one_out:
            return self._predict_by_leverage(points, landmarks)[self.cv_problem.left_out]
        out = np.full((len(self.cv_problem.left_out), self.targets.shape[1]), np.nan)
        predict_cv_nystroem(points, landmarks, self.cv_problem, self.is_partition, out)
        return out

    def _predict_by_leverage(self, points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        """Return (n_rows, n_outputs) leave-one-out predictions, from the rows' leverages."""
        sqrt_weights = self.cv_problem.sqrt_weights[:, None]
        terms = self.cv_problem.linear, self.cv_problem.constant
        design = algebra.compute_kernel(points, landmarks, *terms) * sqrt_weights
        penalty = algebra.compute_landmark_penalty(landmarks, self.model.ridge, *terms)
        whitening = compute_whitening(design.T @ design + penalty, 0.0)
        if whitening is None:
            return np.full(self.targets.shape, np.nan)
        whitened = design @ whitening
        leverage = np.einsum("ij,ij->i", whitened, whitened)[:, None]
        targets = self.targets * sqrt_weights
        return (
            targets - (targets - whitened @ (whitened.T @ targets)) / (1 - leverage)
        ) / sqrt_weights


def _subsample_rows(
    problem: fsevo.Problem, max_rows: int, rng: np.random.Generator
) -> tuple[np.ndarray | None, fsevo.Problem]:
    """Return at most `max_rows` row indices (None for all rows), and their problem.

    Rare classes are oversampled, and the sample weights restore the class proportions.
    """
    if problem.n_rows <= max_rows:
        return None, problem
    strata = problem.target.strata
    counts = np.bincount(strata)
    rows = np.sort(np.argsort(rng.random(problem.n_rows) * counts[strata])[:max_rows])
    weights = (counts / np.bincount(strata[rows], minlength=len(counts)).clip(min=1))[strata[rows]]
    if problem.sample_weight is not None:
        weights = weights * problem.sample_weight[rows]
    new_indices = np.full(problem.n_rows, -1)
    new_indices[rows] = np.arange(max_rows)
    sampled_folds = (
        [new_indices[part][new_indices[part] >= 0] for part in fold] for fold in problem.folds
    )
    folds = [(train, test) for train, test in sampled_folds if len(train) and len(test)]
    data = fsevo.Dataset(
        np.empty((max_rows, 0)), problem.labels[rows], sample_weight=weights, task=problem.task
    )
    return rows, fsevo.Problem(data, folds, parent_target=problem.target.take(rows))

"""Cross-validation of many subsets' networks as one batch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from fsevo import Evaluation, Job, Subset, take
from fsevo.metrics import PredictionScorer, can_score_predictions, make_failed_evaluation
from fsevo_plugins._models.mlp.estimators import (
    MLP,
    MLPClassifier,
    MLPRegressor,
    transpose_to_dense,
)
from fsevo_plugins._models.mlp.networks import (
    InputBatch,
    TrainingTargets,
    compute_padded_width,
    predict_outputs,
    resolve_device,
    train_networks,
    use_single_thread,
)

_CPU_BATCH_CELLS = 1_000_000  # of inputs and activations, so that they stay in the CPU cache
_GPU_BATCH_CELLS = 50_000_000
_MAX_BATCH_SIZE = 256
_MAX_CELLS = 10_000_000  # of the scaled columns and the predictions in memory

type _Inputs = tuple[np.ndarray, np.ndarray]  # (n_columns, n_train_rows), (n_columns, n_test_rows)


@dataclass(frozen=True)
class _Fold:
    train: np.ndarray
    test: np.ndarray
    model: MLP  # holds this fold's target encoding
    targets: TrainingTargets

    def scale_inputs(self, X_train: np.ndarray, X_test: np.ndarray) -> _Inputs:
        train, test = transpose_to_dense(X_train), transpose_to_dense(X_test)
        offset, scale = self.model.compute_scaling(train, self.targets.weights)
        return (train - offset) / scale, (test - offset) / scale


def can_batch_job(job: Job) -> bool:
    steps, model = _split_pipeline(job.estimator)
    if steps is None:
        is_supported = not (job.problem.has_missing_values or len(job.problem.text_columns))
    else:
        is_supported = not any(name.endswith("random_state") for name in steps.get_params())
    return (
        type(model) in (MLPClassifier, MLPRegressor)
        and isinstance(model.random_state, int | None)
        and is_supported
        and can_score_predictions(job)
    )


class MLPBatchScorer:
    """A `BatchScorer` whose evaluations are means over `repeats` fits."""

    def __init__(self, job: Job, repeats: int) -> None:
        self.job, self.problem, self.repeats = job, job.problem, repeats
        self.scorer = PredictionScorer(job)
        self.steps, self.model = _split_pipeline(job.estimator)
        self.settings = self.model.validate_settings()
        self.device = resolve_device(self.settings.device)
        self.network_count = repeats * self.settings.networks
        self.folds = []
        for train, test in self.problem.folds:
            model, weights = clone(self.model), self.problem.sample_weight
            targets = model.fit_targets(
                self.problem.labels[train], None if weights is None else weights[train]
            )
            self.folds.append(_Fold(train, test, model, targets))

    def __call__(self, subsets: Sequence[Subset]) -> list[Evaluation]:
        if len(subsets) > 1 and self._count_cells(subsets) > _MAX_CELLS:
            return self._score_halves(subsets)
        try:
            with use_single_thread():
                by_fold = [self._predict_fold(fold, subsets) for fold in self.folds]
        except Exception as error:
            if len(subsets) > 1:  # bisect, to isolate the subsets that fail
                return self._score_halves(subsets)
            return [make_failed_evaluation(error)] * len(subsets)
        score = (
            self.scorer.score_probabilities
            if self.problem.target.class_count
            else self.scorer.score_values
        )
        evaluations = score(np.concatenate(by_fold, axis=1))
        return list(map(_average_evaluations, batched(evaluations, self.repeats, strict=True)))

    def _score_halves(self, subsets: Sequence[Subset]) -> list[Evaluation]:
        middle = len(subsets) // 2
        return self(subsets[:middle]) + self(subsets[middle:])

    def _count_cells(self, subsets: Sequence[Subset]) -> int:
        columns = np.concatenate(subsets)
        column_count = len(np.unique(columns) if self.steps is None else columns)
        output_count = len(self.folds[0].targets.values)
        prediction_count = self.network_count * len(self.scorer.rows) * output_count
        return column_count * self.problem.n_rows + len(subsets) * prediction_count

    def _iterate_batches(self, subsets: Sequence[np.ndarray]) -> Iterator[tuple[np.ndarray, int]]:
        """Yield the indices of subsets that can be trained together, and the padded batch size."""
        widths = np.array([compute_padded_width(len(subset)) for subset in subsets])
        hidden, is_cpu = self.network_count * self.settings.hidden, self.device.type == "cpu"
        max_cells = _CPU_BATCH_CELLS if is_cpu else _GPU_BATCH_CELLS
        for width in np.unique(widths):
            cells = (width + 2 * hidden) * self.problem.n_rows + 5 * width * hidden
            size = int(np.clip(max_cells // cells, 1, _MAX_BATCH_SIZE))
            same_width = np.flatnonzero(widths == width)
            for indices in np.split(same_width, range(size, len(same_width), size)):
                # A GPU selects its kernels by the batch size, so there the size is constant.
                yield indices, len(indices) if is_cpu else size

    def _predict_fold(self, fold: _Fold, subsets: Sequence[Subset]) -> np.ndarray:
        """Return (n_subsets * repeats, n_test_rows) values, or (..., n_classes) probabilities."""
        seed, target = self.model.random_state, self.problem.target
        seeds = [self.job.seed_for(subset) if seed is None else seed for subset in subsets]
        inputs, input_subsets = self._prepare_inputs(fold, subsets)
        sources = [InputBatch.from_columns(columns, self.device) for columns in inputs]
        shape = (len(fold.test), len(fold.targets.values))
        outputs = np.empty((len(subsets), self.network_count, *shape))
        for indices, batch_size in self._iterate_batches(input_subsets):
            members = [input_subsets[index] for index in indices]
            train, test = (replace(source, subsets=members) for source in sources)
            batch_seeds = [seeds[index] for index in indices]
            layers = train_networks(
                self.settings, train, fold.targets, batch_seeds, self.network_count, batch_size
            )
            outputs[indices] = predict_outputs(layers, test, fold.targets.activation)
        response = fold.model.decode_outputs(outputs.reshape(-1, self.settings.networks, *shape))
        if target.classes is None or response.shape[-1] == target.class_count:
            return response
        padded = np.zeros((*response.shape[:2], target.class_count))  # the fold lacks a class
        padded[..., np.isin(target.classes, fold.model.classes_)] = response
        return padded

    def _prepare_inputs(
        self, fold: _Fold, subsets: Sequence[Subset]
    ) -> tuple[_Inputs, list[np.ndarray]]:
        """Return the scaled columns, and each subset's indices among them."""
        if self.steps is None:
            used = np.unique(np.concatenate(subsets))
            columns = self.problem.copy_columns(used)
            scaled = fold.scale_inputs(columns[fold.train], columns[fold.test])
            return scaled, [used.searchsorted(subset) for subset in subsets]
        train, test = zip(*(self._apply_steps(fold, subset) for subset in subsets), strict=True)
        ends = np.cumsum([len(columns) for columns in train])
        return (np.vstack(train), np.vstack(test)), np.split(np.arange(ends[-1]), ends[:-1])

    def _apply_steps(self, fold: _Fold, subset: Subset) -> _Inputs:
        steps, table = clone(self.steps), take(self.problem.table, columns=subset)
        train = steps.fit_transform(take(table, fold.train), self.problem.labels[fold.train])
        test = steps.transform(take(table, fold.test))
        return fold.scale_inputs(*(check_array(X, accept_sparse=True) for X in (train, test)))


def _split_pipeline(estimator: Any) -> tuple[Pipeline | None, Any]:
    """Return the steps before the model, if any, and the model."""
    if type(estimator) is Pipeline and len(estimator) > 1:
        return estimator[:-1], estimator[-1]
    return None, estimator


def _average_evaluations(evaluations: Sequence[Evaluation]) -> Evaluation:
    scores, losses, errors = zip(*evaluations, strict=True)
    error = next((error for error in errors if error is not None), None)
    return Evaluation(sum(scores) / len(scores), sum(losses) / len(losses), error)

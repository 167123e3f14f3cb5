"""k-nearest neighbours, by brute force on blocks of test rows."""

from functools import cached_property
from typing import Any

import numpy as np

from fsevo import Evaluation, Job
from fsevo_plugins._compiled.base import CompiledScorer
from fsevo_plugins._compiled.folds import Folds, apply_scaler, get_test_rows, get_train_rows
from fsevo_plugins._compiled.kernel_functions import compute_distance_factors
from fsevo_plugins._compiled.lowlevel.jit import borrow_without_refcount, kernel
from fsevo_plugins._compiled.lowlevel.simd import (
    LANES,
    TAG_MASK,
    aligned_zeros,
    broadcast,
    load,
    load_padded,
    maximum,
    pack_tag,
    reduce_any,
    store,
    store_padded,
    where,
)
from fsevo_plugins._compiled.row_operations import take_rows, take_transposed

_BLOCK_SIZE = 48  # test rows whose distances are held at once
_EARLY_EXIT_RATIO = 25  # after this many rows per neighbour, test before inserting


class Scorer(CompiledScorer):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        y, model = job.problem.y, self.model
        # A vote is the mean of the neighbours' one-hot classes.
        self.targets = np.eye(self.n_classes)[y] if self.n_classes else y[:, None].astype(float)
        self.n_outputs = self.targets.shape[1]
        self.response_method = "predict_proba" if self.n_classes else "predict"
        is_manhattan = model.p == 1 if model.metric == "minkowski" else model.metric == "manhattan"
        self.settings = int(model.n_neighbors), bool(is_manhattan), model.weights == "distance"

    def fit_folds(self, x: np.ndarray, fold_start: int, fold_stop: int, out: np.ndarray) -> None:
        _predict_folds(
            x, self.folds, fold_start, fold_stop, self.targets, *self.settings, False, out
        )

    def try_shared_fit(self, x: np.ndarray, out: np.ndarray) -> bool:
        """Run leave-one-out as one fold of all rows, in which no row is its own neighbour."""
        if self.is_leave_one_out:
            _predict_folds(x, self._single_fold, 0, 1, self.targets, *self.settings, True, out)
        return self.is_leave_one_out

    @cached_property
    def _single_fold(self) -> Folds:
        ends = np.array([0, self.problem.n_rows])
        return self.folds._replace(
            train_rows=np.arange(ends[1]), class_starts=ends[None], test_starts=ends
        )

    def score_responses(self, responses: np.ndarray) -> list[Evaluation]:
        return (
            self.prediction_scorer.score_probabilities(responses)
            if self.n_classes
            else super().score_responses(responses)
        )


@kernel
def _predict_folds(
    x: np.ndarray,
    folds: Folds,
    fold_start: int,
    fold_stop: int,
    targets: np.ndarray,
    n_neighbours: int,
    is_manhattan: bool,
    by_distance: bool,
    excludes_self: bool,
    out: np.ndarray,
) -> None:
    """Write the neighbours' mean target to (n_test_rows, n_outputs) `out`.

    `x` is (n_rows, n_columns), and `targets` is (n_rows, n_outputs).
    """
    x, folds, targets, out = borrow_without_refcount((x, folds, targets, out))
    nearest, weights = np.zeros(n_neighbours, np.uintp), np.ones(n_neighbours)
    total = weights.sum()
    for fold in range(fold_start, fold_stop):
        if fold == fold_start or folds.is_scaled:
            z = apply_scaler(x, folds, fold)
            left, right = compute_distance_factors(z, len(z))
        train = get_train_rows(folds, fold)[0]
        train_factors = take_rows(right, train)
        test, responses = get_test_rows(folds, fold, out)
        for start in range(0, len(test), _BLOCK_SIZE):
            block = test[start : start + _BLOCK_SIZE]
            # Full vectors are faster.
            padded_block = np.zeros(len(block) + -len(block) % LANES, np.intp)
            padded_block[: len(block)] = block
            distances = aligned_zeros((len(train), len(padded_block)))
            if is_manhattan:
                _fill_manhattan_distances(z, train, block, distances)
            else:
                np.dot(train_factors, take_transposed(left, padded_block), distances)
            for i in range(len(block) if excludes_self else 0):
                distances[block[i], i] = np.inf
            smallest = _select_smallest(distances, train, n_neighbours)
            tags = smallest.view(np.int64)
            for i in range(len(block)):
                if smallest[-1, i] == np.inf:  # the distances overflowed
                    continue
                for rank in range(n_neighbours):
                    nearest[rank] = tags[rank, i] & TAG_MASK
                if by_distance:
                    _compute_distance_weights(z, block[i], nearest, is_manhattan, weights)
                    total = weights.sum()
                for column in range(0, targets.shape[1], LANES):
                    vote = broadcast(0.0)
                    for rank in range(n_neighbours):
                        vote += weights[rank] * load(targets, (nearest[rank], column))
                    store(responses, (start + i, column), vote / total)


@kernel
def _fill_manhattan_distances(
    z: np.ndarray, train: np.ndarray, block: np.ndarray, distances: np.ndarray
) -> None:
    """Fill (n_train, n_padded) `distances` between the rows `train` and the rows `block` of `z`."""
    for j in range(len(train)):
        for i in range(len(block)):
            distances[j, i] = _compute_distance(z, block[i], train[j], True)


@kernel
def _compute_distance(z: np.ndarray, first: int, second: int, is_manhattan: bool) -> float:
    """Return the Manhattan or Euclidean distance between two rows of (n_rows, n_columns) `z`."""
    total = 0.0
    for column in range(z.shape[1]):
        difference = z[first, column] - z[second, column]
        total += abs(difference) if is_manhattan else difference * difference
    return total if is_manhattan else np.sqrt(total)


@kernel
def _select_smallest(distances: np.ndarray, train: np.ndarray, n_neighbours: int) -> np.ndarray:
    """Return the (n_neighbours, _BLOCK_SIZE) smallest of each column of `distances`, sorted.

    `distances` is (n_train, n_padded). Each result is tagged with its row index, and the lower
    index breaks ties.
    """
    smallest = aligned_zeros((n_neighbours, _BLOCK_SIZE))
    smallest[:] = np.inf
    for j in range(0, len(train), 2):  # two rows per pass halve the loads and stores
        k = min(j + 1, len(train) - 1)
        for start in range(0, distances.shape[1], LANES):
            one = pack_tag(load_padded(distances, (j, start)), train[j])
            other = pack_tag(load_padded(distances, (k, start)), train[k])
            other = other if k > j else broadcast(np.inf)
            largest = load_padded(smallest, (n_neighbours - 1, start))
            if j < _EARLY_EXIT_RATIO * n_neighbours or reduce_any(
                (one < largest) | (other < largest)
            ):
                for rank in range(n_neighbours):
                    stored, one = _sort_pair(load_padded(smallest, (rank, start)), one)
                    stored, other = _sort_pair(stored, other)
                    store_padded(smallest, (rank, start), stored)
    return smallest


@kernel
def _sort_pair(stored: Any, candidate: Any) -> tuple[Any, Any]:
    """Return each lane's minimum and maximum. A NaN `candidate` counts as the maximum."""
    return where(candidate < stored, candidate, stored), maximum(stored, candidate)


@kernel
def _compute_distance_weights(
    z: np.ndarray, row: int, nearest: np.ndarray, is_manhattan: bool, weights: np.ndarray
) -> None:
    """Fill (n_neighbours,) `weights` with inverse distances. Rows at distance 0 get all weight."""
    has_zero_distance = False
    for rank in range(len(nearest)):
        weights[rank] = _compute_distance(z, row, nearest[rank], is_manhattan)
        has_zero_distance |= weights[rank] == 0
    for rank in range(len(nearest)):
        weights[rank] = weights[rank] == 0 if has_zero_distance else 1 / weights[rank]

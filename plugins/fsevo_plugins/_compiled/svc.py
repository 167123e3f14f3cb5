"""One-vs-one support vector classification. Unscaled folds share one distance matrix."""

import math
import threading
from typing import Any, NamedTuple

import numpy as np

from fsevo import Evaluation, Job
from fsevo.metrics import compute_pairwise_decisions, compute_pairwise_margins
from fsevo_plugins._compiled.base import CompiledScorer
from fsevo_plugins._compiled.folds import Folds, apply_scaler, get_test_rows, get_train_rows
from fsevo_plugins._compiled.kernel_functions import (
    LINEAR,
    KernelParams,
    apply_kernel,
    apply_kernel_symmetric,
    compute_pairwise,
    gather_kernel_values,
    read_kernel_params,
)
from fsevo_plugins._compiled.lowlevel.jit import borrow_without_refcount, kernel
from fsevo_plugins._compiled.lowlevel.simd import (
    LANES,
    aligned_zeros,
    broadcast,
    iota,
    load,
    load_padded,
    reduce_sum,
    store_padded,
    where,
)
from fsevo_plugins._compiled.smo import run_smo
from fsevo_plugins._compiled.svm_duals import (
    DualProblems,
    allocate_duals,
    compute_intercepts,
    copy_kernel_rows,
    initialise_duals,
    reset_kernel_cache,
)
from fsevo_plugins._compiled.transpose import transpose_rows

_MAX_WORK_PER_CALL = 10**7  # SMO rounds times the squared row count
_MAX_KERNEL_VALUE = 1e30  # the solver stores kernel values as float32
_MAX_BATCH_SIZE, _BATCH_CELLS = 24, 2**15  # interleaved problems must fit in the CPU cache
# Row counts up to which the kernel matrix is precomputed. Small class pairs raise the limit.
_PRECOMPUTE_LIMIT, _SMALL_PAIR_LIMIT, _SMALL_PAIR_ROWS = 250, 1000, 64


class Workspace(NamedTuple):
    """Buffers that are reused across subsets, as allocation costs more than filling them."""

    pairwise: np.ndarray
    duals: DualProblems
    test_kernel: np.ndarray  # (n_padded, n_test) kernel values against a fold's test rows
    train_kernel: np.ndarray  # (n_padded, n_train) float32; empty unless precomputed
    full_kernel: np.ndarray  # (n_padded, n_padded); empty unless precomputed


class Scorer(CompiledScorer):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.class_pairs = np.column_stack(np.triu_indices(self.n_classes, 1))
        self.n_outputs = len(self.class_pairs)
        self.folds = self.folds._replace(weights=self.folds.weights * self.model.C)
        self.thread_local = threading.local()

    def fit_folds(self, x: np.ndarray, fold_start: int, fold_stop: int, out: np.ndarray) -> None:
        if not hasattr(self.thread_local, "workspace"):
            self.thread_local.workspace = self._allocate_workspace()
        params, workspace = read_kernel_params(self.model, x.shape[1]), self.thread_local.workspace
        inputs = x, self.folds, self.class_pairs, params, float(self.model.tol), _MAX_WORK_PER_CALL
        task, end, is_resumed = fold_start * self.n_outputs, fold_stop * self.n_outputs, False
        while task < end:
            task = _solve_tasks(*inputs, task, end, is_resumed, workspace, out)
            is_resumed = True

    def _allocate_workspace(self) -> Workspace:
        n_rows, max_test_rows = self.problem.n_rows, np.diff(self.folds.test_starts).max()
        max_pair_rows = np.diff(self.folds.class_starts)[:, self.class_pairs].sum(axis=-1).max()
        n_batches = math.ceil(
            self.n_outputs * max(max_pair_rows**2 / _BATCH_CELLS, 1 / _MAX_BATCH_SIZE)
        )
        max_train_rows = np.diff(self.folds.class_starts).sum(axis=1).max()
        row_limit = _SMALL_PAIR_LIMIT if max_pair_rows <= _SMALL_PAIR_ROWS else _PRECOMPUTE_LIMIT
        n_padded = _round_up(n_rows, LANES)
        n_precomputed = n_padded * (n_rows <= row_limit)
        train_kernel = aligned_zeros(
            (n_precomputed, _round_up(max_train_rows + LANES, 2 * LANES) // 2)
        )
        return Workspace(
            aligned_zeros((n_rows, n_padded)),
            allocate_duals(math.ceil(self.n_outputs / n_batches), max_pair_rows),
            aligned_zeros((n_padded, _round_up(max_test_rows, 4 * LANES))),
            train_kernel.view(np.float32),  # allocated as half as many float64
            aligned_zeros((n_precomputed, n_precomputed)),
        )

    def predict_with_model(self, model: Any, rows: Any) -> np.ndarray:
        return compute_pairwise_decisions(model, rows)

    def score_responses(self, responses: np.ndarray) -> list[Evaluation]:
        first_class, second_class = np.eye(self.n_classes, dtype=np.float32)[self.class_pairs.T]

        def count_votes() -> np.ndarray:
            votes = (responses > 0) @ (first_class - second_class)
            return np.add(votes, second_class.sum(axis=0), out=votes)

        def compute_ovr() -> np.ndarray:
            confidence = responses @ (first_class - second_class)
            return count_votes() + confidence / (3 * (abs(confidence) + 1))

        def compute_decisions() -> np.ndarray:
            if self.n_classes == 2:
                return -responses[..., 0]
            return responses if self.model.decision_function_shape == "ovo" else compute_ovr()

        def predict_classes() -> np.ndarray:
            if self.n_classes == 2:
                return (responses[..., 0] <= 0) * 1
            return (compute_ovr() if self.model.break_ties else count_votes()).argmax(-1)

        return self.prediction_scorer.score_responses(
            {"predict": predict_classes, "decision_function": compute_decisions},
            lambda: compute_pairwise_margins(responses, self.prediction_scorer.y, self.n_classes),
        )


def _round_up(count: int, multiple: int) -> int:
    return int(count + -count % multiple)


@kernel
def _solve_tasks(
    x: np.ndarray,
    folds: Folds,
    class_pairs: np.ndarray,
    params: KernelParams,
    tolerance: float,
    max_work: int,
    task: int,
    end: int,
    is_resumed: bool,
    workspace: Workspace,
    out: np.ndarray,
) -> int:
    """Solve tasks from `task` up to `end`, each one fold's class pair. Return the next task.

    `x` is (n_rows, n_columns), `class_pairs` is (n_pairs, 2), and `out` is (n_test_rows, n_pairs).
    After `max_work` it returns early, and a call with `is_resumed` continues from `workspace`.
    """
    x, folds, class_pairs, workspace, out = borrow_without_refcount(
        (x, folds, class_pairs, workspace, out)
    )
    raw, duals, test_kernel, train_kernel, full_kernel = workspace
    fold_start = task // len(class_pairs)
    work = 0
    row_moments = np.empty((2, len(x)))
    fold_params = params
    # Computing every kernel value is faster for few rows, or when the folds share the values.
    is_shared = not (folds.is_scaled or np.isnan(params.gamma))
    is_precomputed = len(full_kernel) > 0
    pairwise = full_kernel if is_precomputed else raw
    for fold in range(fold_start, end // len(class_pairs)):
        train, (test, responses) = get_train_rows(folds, fold)[0], get_test_rows(folds, fold, out)
        if fold == fold_start or folds.is_scaled:
            z = apply_scaler(x, folds, fold)
            compute_pairwise(z, params.kind, raw)
            if np.isnan(params.gamma):
                _compute_row_moments(z, row_moments)
        if fold == fold_start or not is_shared:
            gamma = params.gamma
            if np.isnan(gamma):
                gamma = _compute_scale_gamma(row_moments, train, x.shape[1])
            fold_params = KernelParams(params.kind, gamma, params.coef0, params.degree)
            if is_precomputed:
                apply_kernel_symmetric(raw, fold_params, full_kernel)
            elif is_shared:
                apply_kernel(raw.ravel(), fold_params)
            if is_precomputed or is_shared:
                fold_params = KernelParams(LINEAR, 0.0, 0.0, 0)
        is_row_computed = np.zeros(len(x), np.bool_)
        if is_precomputed:
            transpose_rows(full_kernel, train, train_kernel)
            transpose_rows(full_kernel, test, test_kernel)

        for pair_index in range(task % len(class_pairs), len(class_pairs), len(duals.sizes)):
            batch = class_pairs[pair_index : pair_index + len(duals.sizes)]
            if not is_resumed:
                initialise_duals(duals, folds, fold, batch)
                reset_kernel_cache(duals, len(batch), pairwise, fold_params)
                if is_precomputed:
                    copy_kernel_rows(duals, train_kernel, folds.class_starts[fold], batch)
            is_resumed = False
            if 2 * abs(duals.half_diagonal[: len(batch)].ravel().sum()) < _MAX_KERNEL_VALUE:
                unsolved = np.arange(len(batch))
                while len(unsolved):
                    unsolved = run_smo(duals, unsolved, pairwise, fold_params, tolerance)
                    work += len(unsolved) * duals.kernel_rows.shape[1] ** 2
                    if work > max_work:
                        return task
                if not is_precomputed:
                    _compute_test_kernel(
                        duals, len(batch), pairwise, fold_params, test, test_kernel, is_row_computed
                    )
                _write_decisions(
                    duals, len(batch), test_kernel, is_precomputed, responses, pair_index
                )
            task += len(batch)
    return task


@kernel
def _compute_test_kernel(
    duals: DualProblems,
    n_problems: int,
    pairwise: np.ndarray,
    params: KernelParams,
    test: np.ndarray,
    test_kernel: np.ndarray,
    is_row_computed: np.ndarray,
) -> None:
    """Fill the support vectors' rows of (n_padded, n_test) `test_kernel`, if not yet computed."""
    for p in range(n_problems):
        for i in range(duals.sizes[p]):
            row = duals.rows[p, i]
            if duals.coefficients[p, i] != 0 and not is_row_computed[row]:
                gather_kernel_values(pairwise[row], test, params, test_kernel[row])
                is_row_computed[row] = True


@kernel
def _write_decisions(
    duals: DualProblems,
    n_problems: int,
    test_kernel: np.ndarray,
    is_precomputed: bool,
    out: np.ndarray,
    first: int,
) -> None:
    """Write the problems' decision values to (n_test, n_pairs) `out`, from column `first` on."""
    sizes, rows, coefficients = duals.sizes, duals.rows, duals.coefficients
    decisions = np.empty(test_kernel.shape[1])
    for p, intercept in enumerate(compute_intercepts(duals, n_problems)):
        # Four accumulators hide the latency of addition.
        for start in range(0, len(out), 4 * LANES):
            a = b = c = d = broadcast(intercept)
            for i in range(np.uintp(sizes[p])):
                row, weight = rows[p, i], coefficients[p, i]
                if is_precomputed or weight != 0:  # adding 0 is faster than a branch
                    a += weight * load_padded(test_kernel, (row, start))
                    b += weight * load_padded(test_kernel, (row, start + LANES))
                    c += weight * load_padded(test_kernel, (row, start + 2 * LANES))
                    d += weight * load_padded(test_kernel, (row, start + 3 * LANES))
            for part, sums in enumerate((a, b, c, d)):
                store_padded(decisions, (start + part * LANES,), sums)
        for t in range(np.uintp(len(out))):
            out[t, np.uintp(first + p)] = decisions[t]


@kernel
def _compute_row_moments(x: np.ndarray, row_moments: np.ndarray) -> None:
    """Write the mean and variance of each row of `x` to (2, n_rows) `row_moments`."""
    for row in range(len(x)):
        sums = sums_of_squares = broadcast(0.0)
        for start in range(0, x.shape[1], LANES):
            is_valid = iota() + start < x.shape[1]
            offset = where(is_valid, load(x, (row, start)) - x[row, 0], 0.0)
            sums, sums_of_squares = sums + offset, sums_of_squares + offset * offset
        total, squares = reduce_sum(sums), reduce_sum(sums_of_squares)
        row_moments[0, row] = x[row, 0] + total / x.shape[1]
        row_moments[1, row] = squares / x.shape[1] - (total / x.shape[1]) ** 2


@kernel
def _compute_scale_gamma(row_moments: np.ndarray, train: np.ndarray, n_columns: int) -> float:
    """Return `gamma="scale"` for the (n_train,) rows `train`, from (2, n_rows) `row_moments`."""
    total = squares = 0.0
    for row in train:
        offset = row_moments[0, row] - row_moments[0, train[0]]
        total += offset
        squares += offset * offset + row_moments[1, row]
    variance = squares / len(train) - (total / len(train)) ** 2
    return 1 / (n_columns * variance) if variance > 0 else 1.0

"""Logistic regression by L-BFGS.

scikit-learn stops well before the optimum, so the optimum would give different predictions. This
reproduces the steps and the stopping rule of SciPy's L-BFGS-B without bounds.
"""

from typing import NamedTuple

import numpy as np

from fsevo import Job
from fsevo_plugins._compiled.base import CompiledScorer
from fsevo_plugins._compiled.folds import Folds, apply_scaler, get_train_rows, predict_linear
from fsevo_plugins._compiled.lbfgs import (
    GRADIENT_DELTA,
    MEMORY,
    POINT_DELTA,
    LineSearchPoint,
    choose_step_length,
    compute_direction,
)
from fsevo_plugins._compiled.lowlevel.jit import borrow_without_refcount, dot, kernel
from fsevo_plugins._compiled.lowlevel.simd import (
    LANES,
    aligned_zeros,
    broadcast,
    exp_negative,
    load,
    store,
)
from fsevo_plugins._compiled.row_operations import take_rows, take_transposed
from fsevo_plugins._sklearn.parameter_rules import has_explicit_c

_MAX_WORK_PER_FIT = 2 * 10**9  # a longer fit goes to scikit-learn, which can be interrupted
_MIN_RELATIVE_DECREASE = 64 * float(np.finfo(float).eps)
_MAX_LINE_SEARCH_STEPS = 20
_MAX_PRODUCT = 1e200
_WOLFE_C1, _WOLFE_C2 = 1e-3, 0.9


class Objective(NamedTuple):
    design: np.ndarray  # (n_train, n_columns)
    transposed: np.ndarray
    classes: np.ndarray
    weights: np.ndarray  # (n_train,) with a sum of 1
    penalty: float
    has_intercept: bool
    n_outputs: int  # 1 for two classes
    scores: np.ndarray  # (n_classes, n_train) scratch
    buffer: np.ndarray  # (2, n_train) scratch


class Scorer(CompiledScorer):
    balances_sample_weights = True

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        model, self.y = self.model, job.problem.y.astype(np.intp)
        inverse_penalty = model.C if has_explicit_c(model) else 1 / model.alpha
        self.settings = float(inverse_penalty), bool(model.fit_intercept), float(model.tol)

    def fit_folds(self, x: np.ndarray, fold_start: int, fold_stop: int, out: np.ndarray) -> None:
        work_per_step = (x.size + 50 * sum(x.shape)) * self.n_outputs
        max_iter = min(int(self.model.max_iter), _MAX_WORK_PER_FIT // work_per_step)
        stride = max(1, _MAX_WORK_PER_FIT // (work_per_step * max(max_iter, 1)))
        for fold in range(fold_start, fold_stop, stride):
            stop = min(fold + stride, fold_stop)
            _fit_folds(x, self.folds, fold, stop, self.y, *self.settings, max_iter, out)


@kernel
def _fit_folds(
    x: np.ndarray,
    folds: Folds,
    fold_start: int,
    fold_stop: int,
    y: np.ndarray,
    inverse_penalty: float,
    has_intercept: bool,
    tolerance: float,
    max_iter: int,
    out: np.ndarray,
) -> None:
    """Fit each fold to (n_rows, n_columns) `x`, and write to (n_test_rows, n_outputs) `out`."""
    x, folds, out = borrow_without_refcount((x, folds, out))
    origin, n_outputs = np.zeros(x.shape[1]), out.shape[1]
    size = n_outputs * (x.shape[1] + 1)
    for fold in range(fold_start, fold_stop):
        z = apply_scaler(x, folds, fold)
        train, weights = get_train_rows(folds, fold)
        design, total = take_rows(z, train), weights.sum()
        buffers = np.empty((max(n_outputs, 2), len(train))), np.empty((2, len(train)))
        terms = y[train], weights / total, 1 / (inverse_penalty * total), has_intercept
        objective = Objective(design, take_transposed(z, train), *terms, n_outputs, *buffers)
        point = np.zeros(size + -size % LANES)
        if _run_lbfgs(objective, point, tolerance, max_iter):
            coefficients = point[n_outputs:size].reshape((n_outputs, -1))
            predict_linear(z, folds, fold, origin, coefficients, point[:n_outputs], out)


@kernel
def _compute_loss_and_gradient(
    objective: Objective, point: np.ndarray, gradient: np.ndarray
) -> float:
    """Return the penalised log loss at `point`, and write its gradient to `gradient`.

    Both are (n_padded,): n_outputs intercepts, (n_outputs, n_columns) coefficients, then padding.
    """
    design, transposed, classes, weights, penalty, has_intercept, n_outputs, scores, buffer = (
        objective
    )
    n_rows, size = len(design), n_outputs * (design.shape[1] + 1)
    logits = scores[len(scores) - n_outputs :]  # of two classes, the first has a logit of 0
    scores[0, :] = 0.0
    np.dot(point[n_outputs:size].reshape((n_outputs, -1)), transposed, logits)
    max_logits, totals = buffer[0], buffer[1]
    max_logits[:] = 0.0 if n_outputs == 1 else -np.inf
    for k in range(n_outputs):
        for row in range(n_rows):
            logits[k, row] += point[k]
            max_logits[row] = (
                logits[k, row] if logits[k, row] > max_logits[row] else max_logits[row]
            )
    loss = penalty * dot(point[n_outputs:], point[n_outputs:]) / 2
    for row in range(n_rows):
        loss += weights[row] * (max_logits[row] - scores[classes[row], row])
    for start in range(0, n_rows, LANES):
        max_logit, total = load(max_logits, (start,)), broadcast(0.0)
        for k in range(len(scores)):
            exponentials = exp_negative(max_logit - load(scores, (k, start)))
            store(scores, (k, start), exponentials)
            total += exponentials
        store(totals, (start,), total)
    product = 1.0  # consecutive rows of equal weight need only one logarithm
    for row in range(n_rows):
        product *= totals[row]
        if row + 1 == n_rows or weights[row + 1] != weights[row] or product > _MAX_PRODUCT:
            loss += weights[row] * np.log(product)
            product = 1.0
        scores[classes[row], row] -= totals[row]
        totals[row] = weights[row] / totals[row]
    for k in range(n_outputs):
        intercept_gradient = 0.0
        for row in range(n_rows):
            logits[k, row] *= totals[row]
            intercept_gradient += logits[k, row]
        gradient[k] = intercept_gradient * has_intercept
    np.dot(logits, design, gradient[n_outputs:size].reshape((n_outputs, -1)))
    for i in range(np.uintp(n_outputs), np.uintp(len(point))):
        gradient[i] += penalty * point[i]
    return loss


@kernel
def _run_lbfgs(objective: Objective, point: np.ndarray, tolerance: float, max_iter: int) -> bool:
    """Minimise the objective from (n_padded,) `point`, in place. Return whether it converged."""
    objective, point = borrow_without_refcount((objective, point))
    size = len(point)
    buffers = aligned_zeros((4, size))
    gradient, direction, old_point, old_gradient = buffers[0], buffers[1], buffers[2], buffers[3]
    history = aligned_zeros((2 * MEMORY, size)).reshape((MEMORY, 2, size))
    curvatures = np.empty(MEMORY)
    loss = _compute_loss_and_gradient(objective, point, gradient)
    for iteration in range(max_iter):
        n_unconverged = 0
        for i in range(size):
            n_unconverged += not abs(gradient[i]) <= tolerance
            direction[i], old_point[i], old_gradient[i] = -gradient[i], point[i], gradient[i]
        if not n_unconverged:
            return True
        compute_direction(direction, history, curvatures, iteration)
        start = best = other = LineSearchPoint(0.0, loss, dot(gradient, direction))
        step = 1.0 if iteration else 1 / np.sqrt(dot(direction, direction))
        for _ in range(_MAX_LINE_SEARCH_STEPS):
            for i in range(size):
                point[i] = old_point[i] + step * direction[i]
            loss = _compute_loss_and_gradient(objective, point, gradient)
            trial = LineSearchPoint(step, loss, dot(gradient, direction))
            has_decreased = loss <= start.loss + _WOLFE_C1 * step * start.slope
            if has_decreased and abs(trial.slope) <= -_WOLFE_C2 * start.slope:
                break
            step, best, other = choose_step_length(trial, best, other)
        else:
            return False
        if start.loss - loss <= _MIN_RELATIVE_DECREASE * max(start.loss, 1.0):
            return True
        slot = iteration % MEMORY
        for i in range(size):
            history[slot, POINT_DELTA, i] = step * direction[i]
            history[slot, GRADIENT_DELTA, i] = gradient[i] - old_gradient[i]
        curvatures[slot] = step * (trial.slope - start.slope)
    return False

"""Sequential minimal optimisation with second-order working sets (Fan, Chen and Lin, 2005).

The starting point, the kernel's float32 rounding and the tie-breaking match libsvm. So does the
solution, unless either solver applies shrinking. Here, `curvature` is half of the objective's
second derivative along a working pair.
"""

from typing import Any, NamedTuple

import numpy as np

from fsevo_plugins._compiled.kernel_functions import KernelParams
from fsevo_plugins._compiled.lowlevel.jit import borrow_without_refcount, exact_inline, exact_kernel
from fsevo_plugins._compiled.lowlevel.simd import (
    LANES,
    aligned_zeros,
    iota,
    load_padded,
    maximum,
    reduce_any,
    store_padded,
    take_even,
    take_odd,
    where,
)
from fsevo_plugins._compiled.svm_duals import (
    DualProblems,
    allocate_duals,
    compute_kernel_row,
    find_residual_bounds,
    reset_kernel_cache,
)

_MIN_CURVATURE = 1e-12 / 2  # replaces a non-positive curvature, like libsvm's TAU
_ONE, _STRIDE = np.uintp(1), np.uintp(LANES)
# An unsolved problem: its index range in `_FlatDuals`, its last working pair and their changes.
_STATE_DTYPE = np.dtype(
    [(name, np.uintp) for name in ("start", "end", "up", "down")]
    + [(name, float) for name in ("delta_up", "delta_down")]
)


class _FlatDuals(NamedTuple):
    """Flat views of `DualProblems`. One unsigned index is cheaper than two signed ones."""

    capacity: np.uintp
    low: np.ndarray
    high: np.ndarray
    coefficients: np.ndarray
    residuals: np.ndarray
    half_diagonal: np.ndarray
    kernel_rows: np.ndarray


@exact_kernel
def run_smo(
    duals: DualProblems,
    problems: np.ndarray,
    pairwise: np.ndarray,
    params: KernelParams,
    tolerance: float,
) -> np.ndarray:
    """Run one bounded round on the (n_problems,) indices `problems`. Return the unsolved ones."""
    max_steps = 4 * duals.kernel_rows.shape[1] + 100
    unsolved = _take_steps(
        duals, problems, _allocate_scratch(len(problems)), pairwise, params, tolerance, max_steps
    )
    for p in unsolved:
        _solve_shrunk_problem(duals, p, pairwise, params, tolerance)
    return unsolved


@exact_kernel
def _allocate_scratch(n_problems: int) -> tuple[np.ndarray, np.ndarray]:
    """Return (n_problems,) states, and five buffers that each have a vector per problem."""
    return np.zeros(n_problems, _STATE_DTYPE), aligned_zeros((5, (n_problems + 1) * LANES))


@exact_kernel
def _take_steps(
    duals: DualProblems,
    unsolved: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    pairwise: np.ndarray,
    params: KernelParams,
    tolerance: float,
    max_steps: int,
) -> np.ndarray:
    """Take up to `max_steps` steps in each of the (n_problems,) `unsolved`. Return those left."""
    duals, pairwise, (states, buffers) = borrow_without_refcount((duals, pairwise, scratch))
    flat, is_cached = _flatten_duals(duals), duals.is_cached.ravel()
    maxima = buffers[0]
    up_indices = buffers[1]
    gains = buffers[2]
    curvatures = buffers[3]
    down_indices = buffers[4]
    count, capacity = np.uintp(len(unsolved)), flat.capacity
    for k, p in enumerate(unsolved):
        state = states[k]
        state.start = state.up = state.down = np.uintp(p) * capacity
        state.end = state.start + np.uintp(duals.sizes[p])
        if not is_cached[state.up]:
            compute_kernel_row(duals, p, np.intp(0), pairwise, params)
    # Each stage has its own loop over the problems, so that the processor can overlap them.
    for step in range(max_steps + 1):
        for k in range(count):
            best, best_index = _select_first_index(flat, states[k])
            store_padded(maxima, (k * _STRIDE,), best)
            store_padded(up_indices, (k * _STRIDE,), best_index)
        if step == max_steps:
            break
        _reduce_argmax(maxima, None, up_indices, count)

        previous_count, count = count, np.uintp(0)
        for k in range(previous_count):
            state = states[k]
            i = state.start + np.uintp(int(up_indices[k]))
            if not is_cached[i]:
                compute_kernel_row(
                    duals, np.intp(i // capacity), np.intp(i % capacity), pairwise, params
                )
            gain, curvature, best_index, violation = _select_second_index(flat, state, i, maxima[k])
            if reduce_any(violation >= tolerance):
                store_padded(gains, (count * _STRIDE,), gain)
                store_padded(curvatures, (count * _STRIDE,), curvature)
                store_padded(down_indices, (count * _STRIDE,), best_index)
                next_state, count = states[count], count + _ONE
                next_state.start, next_state.end, next_state.up = state.start, state.end, i
        if count == 0:
            break
        _reduce_argmax(gains, curvatures, down_indices, count)

        for k in range(count):
            state = states[k]
            state.down = j = state.start + np.uintp(int(down_indices[k]))
            if not is_cached[j]:
                compute_kernel_row(
                    duals, np.intp(j // capacity), np.intp(j % capacity), pairwise, params
                )
            _update_pair(flat, state, curvatures[k])
    for k in range(count):
        unsolved[k] = states[k].start // capacity
    return unsolved[: np.intp(count)]


@exact_inline
def _flatten_duals(duals: DualProblems) -> _FlatDuals:
    return _FlatDuals(
        np.uintp(duals.low.shape[1]),
        duals.low.ravel(),
        duals.high.ravel(),
        duals.coefficients.ravel(),
        duals.residuals.ravel(),
        duals.half_diagonal.ravel(),
        duals.kernel_rows.ravel(),
    )


@exact_inline
def _select_first_index(flat: _FlatDuals, state: Any) -> tuple[Any, Any]:
    """Apply the last update to the residuals, and find the working set's first index.

    Return two vectors: each lane's maximum residual whose coefficient can increase, and its index.
    """
    t, end = state.start, state.end
    update = (
        state.up * flat.capacity - t,
        state.down * flat.capacity - t,
        state.delta_up,
        state.delta_down,
    )
    best, indices, best_index = _update_residuals(flat, t, update), iota(), iota()
    while t + _STRIDE < end:
        indices, t = indices + LANES, t + _STRIDE
        residual = _update_residuals(flat, t, update)
        best, best_index = maximum(residual, best), where(residual >= best, indices, best_index)
    return best, best_index


@exact_inline
def _update_residuals(flat: _FlatDuals, t: Any, update: tuple[Any, Any, float, float]) -> Any:
    """Update the vector of residuals at `t`. Return it, with -inf at the upper bound."""
    _, _, high, coefficients, residuals, _, kernel_rows = flat
    row_offset, other_offset, delta_up, delta_down = update
    change = (
        load_padded(kernel_rows, (row_offset + t,)) * delta_up
        + load_padded(kernel_rows, (other_offset + t,)) * delta_down
    )
    residual = load_padded(residuals, (t,)) - change
    store_padded(residuals, (t,), residual)
    return where(load_padded(coefficients, (t,)) < load_padded(high, (t,)), residual, -np.inf)


@exact_inline
def _select_second_index(
    flat: _FlatDuals, state: Any, i: Any, max_residual: float
) -> tuple[Any, Any, Any, Any]:
    """Find the working set's second index, given the first index `i`.

    Return four vectors: the numerator and denominator of each lane's best gain, its index, and the
    maximum KKT violation. The gain, violation ** 2 / curvature, stays a fraction because a division
    would double the time.
    """
    t = state.start
    end = state.end
    diagonal = flat.half_diagonal[i]
    row_offset = i * flat.capacity - state.start
    max_violation, denominator = _compute_gain_terms(flat, t, max_residual, diagonal, row_offset)
    best, indices, best_index = max_violation * max_violation, iota(), iota()
    while t + _STRIDE < end:
        indices, t = indices + LANES, t + _STRIDE
        violation, curvature = _compute_gain_terms(flat, t, max_residual, diagonal, row_offset)
        is_better = violation * violation * denominator >= best * curvature
        best = where(is_better, violation * violation, best)
        denominator = where(is_better, curvature, denominator)
        best_index = where(is_better, indices, best_index)
        max_violation = maximum(violation, max_violation)
    return best, denominator, best_index, max_violation


@exact_inline
def _compute_gain_terms(
    flat: _FlatDuals, t: Any, max_residual: float, diagonal: float, row_offset: Any
) -> tuple[Any, Any]:
    """Return the vectors of KKT violations and curvatures for the candidates at `t`."""
    _, low, _, coefficients, residuals, half_diagonal, kernel_rows = flat
    violation = max_residual - load_padded(residuals, (t,))
    can_decrease = load_padded(coefficients, (t,)) > load_padded(low, (t,))
    curvature = (
        diagonal + load_padded(half_diagonal, (t,)) - load_padded(kernel_rows, (row_offset + t,))
    )
    violation = where(can_decrease & (violation > 0), violation, 0.0)
    return violation, where(curvature > 0, curvature, _MIN_CURVATURE)


@exact_inline
def _reduce_argmax(values: np.ndarray, denominators: Any, indices: np.ndarray, count: Any) -> None:
    """Reduce vector k of the (count * LANES,) buffers to its best lane, stored in element k.

    The best has the maximum of `values`, or of `values / denominators`; the highest index breaks
    ties. Each round compares adjacent lanes, and so packs two vectors into one.
    """
    for _ in range(3):
        count = (count + _ONE) >> _ONE
        for pair in range(count):
            t = pair * _STRIDE
            even, odd = _load_deinterleaved(values, t)
            even_index, odd_index = _load_deinterleaved(indices, t)
            even_key, odd_key = even, odd
            if denominators is not None:
                even_denominator, odd_denominator = _load_deinterleaved(denominators, t)
                even_key, odd_key = even * odd_denominator, odd * even_denominator
            is_better = (even_key > odd_key) | ((even_key == odd_key) & (even_index > odd_index))
            store_padded(values, (t,), where(is_better, even, odd))
            store_padded(indices, (t,), where(is_better, even_index, odd_index))
            if denominators is not None:
                store_padded(
                    denominators, (t,), where(is_better, even_denominator, odd_denominator)
                )


@exact_inline
def _load_deinterleaved(values: np.ndarray, t: Any) -> tuple[Any, Any]:
    """Return the even and the odd elements of the two vectors at `2 * t` in (n,) `values`."""
    first, second = load_padded(values, (t + t,)), load_padded(values, (t + t + _STRIDE,))
    return take_even(first, second), take_odd(first, second)


@exact_inline
def _update_pair(flat: _FlatDuals, state: Any, curvature: float) -> None:
    """Take the Newton step on the working pair, clipped to the box constraints."""
    _, low, high, coefficients, residuals, _, _ = flat
    i, j = state.up, state.down
    step = (residuals[i] - residuals[j]) / (2 * curvature)
    total = coefficients[i] + coefficients[j]
    new_i = _min_scalar(coefficients[i] + step, _min_scalar(high[i], total - low[j]))
    new_j = _max_scalar(coefficients[j] - step, _max_scalar(low[j], total - high[i]))
    state.delta_up, state.delta_down = new_i - coefficients[i], new_j - coefficients[j]
    coefficients[i], coefficients[j] = new_i, new_j


@exact_inline
def _min_scalar(a: float, b: float) -> float:
    """Return the minimum in one instruction. `min` needs two more to handle NaN."""
    return a if a < b else b


@exact_inline
def _max_scalar(a: float, b: float) -> float:
    return a if a > b else b


@exact_kernel
def _solve_shrunk_problem(
    duals: DualProblems, p: int, pairwise: np.ndarray, params: KernelParams, tolerance: float
) -> None:
    """Apply shrinking to problem `p`: optimise it without the rows that are held at a bound."""
    sizes, rows, low, high, coefficients, residuals, _, kernel_rows, is_cached = duals
    max_residual, min_residual = find_residual_bounds(duals, p)
    indices, n_active = np.empty(sizes[p], np.intp), 0
    for t in range(sizes[p]):
        can_increase = coefficients[p, t] < high[p, t] and residuals[p, t] >= min_residual
        if can_increase or (coefficients[p, t] > low[p, t] and residuals[p, t] <= max_residual):
            indices[n_active] = t
            n_active += 1
    if n_active == 0:  # the last step solved the problem
        return
    one = np.intp(1)  # for a literal 1, numba would compile these kernels a second time
    active = allocate_duals(one, n_active)
    active.sizes[0] = n_active
    for index, t in enumerate(indices[:n_active]):
        active.rows[0, index], active.low[0, index] = rows[p, t], low[p, t]
        active.high[0, index], active.residuals[0, index] = high[p, t], residuals[p, t]
        active.coefficients[0, index] = coefficients[p, t]
    reset_kernel_cache(active, one, pairwise, params)
    max_steps = min(100 * sizes[p], 2 * 10**8 // n_active)
    _take_steps(
        active, np.zeros(1, np.intp), _allocate_scratch(one), pairwise, params, tolerance, max_steps
    )
    for index, i in enumerate(indices[:n_active]):
        change = active.coefficients[0, index] - coefficients[p, i]
        if change != 0:
            coefficients[p, i] = active.coefficients[0, index]
            if not is_cached[p, i]:
                compute_kernel_row(duals, p, i, pairwise, params)
            for t in range(sizes[p]):
                residuals[p, t] -= kernel_rows[p, i, t] * change

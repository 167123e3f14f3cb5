"""The L-BFGS search direction, and the Moré-Thuente line search for a convex loss."""

from typing import NamedTuple

import numpy as np

from fsevo_plugins._compiled.lowlevel.jit import dot, kernel
from fsevo_plugins._compiled.lowlevel.simd import (
    LANES,
    broadcast,
    load_padded,
    reduce_sum,
    store_padded,
)

MEMORY = 10
POINT_DELTA, GRADIENT_DELTA = range(2)


class LineSearchPoint(NamedTuple):
    step: float
    loss: float
    slope: float


@kernel
def compute_direction(
    direction: np.ndarray, history: np.ndarray, curvatures: np.ndarray, iteration: int
) -> None:
    """Convert (n_padded,) `direction` from the negative gradient, by the two-loop recursion.

    `history` is (MEMORY, 2, n_padded), and `curvatures` is (MEMORY,). Slot `i % MEMORY` holds the
    changes of the point and of the gradient in iteration `i`.
    """
    if not iteration:
        return
    alphas, oldest, newest = np.empty(MEMORY), max(iteration - MEMORY, 0), (iteration - 1) % MEMORY
    product = dot(history[newest, POINT_DELTA], direction)
    for step in range(iteration - 1, oldest - 1, -1):
        slot = step % MEMORY
        alphas[slot] = product / curvatures[slot]
        next_entry = ((step - 1) % MEMORY, POINT_DELTA) if step > oldest else (slot, GRADIENT_DELTA)
        product = _add_and_dot(
            direction, history, -alphas[slot], (slot, GRADIENT_DELTA), next_entry
        )
    scale = curvatures[newest] / dot(
        history[newest, GRADIENT_DELTA], history[newest, GRADIENT_DELTA]
    )
    product *= scale
    for i in range(len(direction)):
        direction[i] *= scale
    for step in range(oldest, iteration):
        slot, next_entry = step % MEMORY, (min(step + 1, iteration - 1) % MEMORY, GRADIENT_DELTA)
        factor = alphas[slot] - product / curvatures[slot]
        product = _add_and_dot(direction, history, factor, (slot, POINT_DELTA), next_entry)


@kernel
def _add_and_dot(
    direction: np.ndarray,
    history: np.ndarray,
    factor: float,
    added: tuple[int, int],
    other: tuple[int, int],
) -> float:
    """Add `factor * history[added]` to `direction`; return its product with `history[other]`."""
    total = broadcast(0.0)
    for start in range(0, len(direction), LANES):
        lanes = load_padded(direction, (start,)) + factor * load_padded(history, (*added, start))
        store_padded(direction, (start,), lanes)
        total += lanes * load_padded(history, (*other, start))
    return reduce_sum(total)


@kernel
def choose_step_length(
    trial: LineSearchPoint, best: LineSearchPoint, other: LineSearchPoint
) -> tuple[float, LineSearchPoint, LineSearchPoint]:
    """Return the next step length and the interval's ends, which coincide until it brackets."""
    span = trial.step - best.step
    theta = 3 * (best.loss - trial.loss) / span + best.slope + trial.slope
    gamma = np.sign(span) * np.sqrt(max(theta**2 - best.slope * trial.slope, 0.0))
    cubic = best.step + span * (gamma - best.slope + theta) / (2 * gamma - best.slope + trial.slope)
    if trial.loss > best.loss:
        quadratic = (
            best.step + span * best.slope / ((best.loss - trial.loss) / span + best.slope) / 2
        )
        is_nearer = abs(cubic - best.step) < abs(quadratic - best.step)
        return cubic if is_nearer else (cubic + quadratic) / 2, best, trial

    secant = trial.step - span * trial.slope / (trial.slope - best.slope)
    if trial.slope * best.slope < 0:
        return cubic if abs(cubic - trial.step) > abs(secant - trial.step) else secant, trial, best

    if gamma == 0 or (cubic - trial.step) * span <= 0:
        cubic = span * np.inf
    if other.step == best.step:
        step = min(max(cubic, secant), trial.step + 4 * span)
        return max(step, trial.step + 1.1 * span if best.step else 0.0), trial, trial
    max_distance = min(
        abs(cubic - trial.step), abs(secant - trial.step), 0.66 * abs(other.step - trial.step)
    )
    return trial.step + np.sign(span) * max_distance, trial, other

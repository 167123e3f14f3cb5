import numpy as np
import pytest

from fsevo_plugins._compiled.batched_cholesky import (
    add_scatter,
    allocate_stack,
    pad_to_tiles,
    solve_stack,
)
from fsevo_plugins._compiled.lowlevel.simd import LANES

PRECISIONS = pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 1e-4)]
)


def make_systems(size, n_rhs, dtype):
    """Return a stack, with its (LANES, size, size) `matrices` and (LANES, n_rhs, size) `rhs`."""
    rng = np.random.default_rng(size)
    factors, rhs = rng.normal(size=(LANES, size, size)), rng.normal(size=(LANES, n_rhs, size))
    matrices = factors @ factors.mT / size + np.eye(size)
    stack = allocate_stack(pad_to_tiles(size) + n_rhs, size, np.empty(0, dtype))
    stack[:size, :size] = np.moveaxis(np.tril(matrices), 0, -1)
    stack[pad_to_tiles(size) :][:n_rhs, :size] = np.moveaxis(rhs, 0, -1)
    return stack, matrices, rhs


def unstack_lanes(stack, n_rows, n_columns):
    return np.moveaxis(stack[:n_rows, :n_columns], -1, 0)


@PRECISIONS
@pytest.mark.parametrize("n_rhs", [1, 4, 5])
@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 8, 31, 70])
def test_solve_stack_matches_numpy_in_every_lane(size, n_rhs, dtype, tolerance):
    stack, matrices, rhs = make_systems(size, n_rhs, dtype)
    factors, solutions, diagonal = solve_stack(stack, size)
    inverses, factors = np.linalg.inv(matrices), unstack_lanes(factors, size, size)
    assert factors @ factors.mT == pytest.approx(inverses, abs=tolerance)
    assert unstack_lanes(solutions, n_rhs, size) == pytest.approx(rhs @ inverses, abs=tolerance)
    expected = inverses.diagonal(axis1=1, axis2=2)
    assert unstack_lanes(diagonal, 1, size)[:, 0] == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("pivot", [-1.0, 0.0, np.nan])
def test_solve_stack_isolates_indefinite_lane(dtype, pivot):
    expected = solve_stack(make_systems(10, 2, dtype)[0], 10)[1]
    stack = make_systems(10, 2, dtype)[0]
    stack[7, 7, 3] = pivot
    solutions = solve_stack(stack, 10)[1]
    assert np.isnan(solutions[:2, :10, 3]).all()
    assert np.array_equal(np.delete(solutions, 3, axis=2), np.delete(expected, 3, axis=2))


@PRECISIONS
@pytest.mark.parametrize(("size", "width"), [(1, 1), (6, 3), (13, 40)])
def test_add_scatter_accumulates_in_lower_triangle(size, width, dtype, tolerance):
    points = np.random.default_rng(0).normal(size=(LANES, size, width))
    stack, out = (
        allocate_stack(size, n_columns, np.empty(0, dtype)) for n_columns in (width, size)
    )
    stack[:size, :width] = np.moveaxis(points, 0, -1)
    add_scatter(stack, out)
    add_scatter(stack, out)
    expected = np.tril(2 * points @ points.mT)
    assert np.tril(unstack_lanes(out, size, size)) == pytest.approx(expected, abs=tolerance)

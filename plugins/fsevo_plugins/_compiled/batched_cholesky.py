"""Batched Cholesky solves of eight positive definite systems, one in each SIMD lane.

A stack is a float32 or float64 array of shape (n_rows, n_columns, LANES), processed in tiles of
four rows. No lane is idle at the edge of a triangle, so small systems are solved faster than one by
one. Lanes are independent, and one that is not positive definite ends as NaN.
"""

import numpy as np

from fsevo_plugins._compiled.lowlevel.jit import (
    borrow_without_refcount,
    ordered_inline,
    ordered_kernel,
)
from fsevo_plugins._compiled.lowlevel.simd import (
    LANES,
    aligned_zeros,
    broadcast,
    load_native,
    sqrt,
    store_padded,
)

_TILE = 4


@ordered_kernel
def pad_to_tiles(count: int) -> int:
    return -(-count // _TILE) * _TILE


@ordered_kernel
def allocate_stack(n_rows: int, n_columns: int, like: np.ndarray) -> np.ndarray:
    """Return aligned (n_rows, n_columns, LANES) zeros of `like.dtype`, padded to whole tiles."""
    shape = pad_to_tiles(n_rows), pad_to_tiles(n_columns), LANES
    words_per_cell = LANES * like.itemsize // 8
    return aligned_zeros((shape[0], shape[1] * words_per_cell)).view(like.dtype).reshape(shape)


@ordered_inline
def _subtract_products(
    out: np.ndarray, left: np.ndarray, top: int, right: np.ndarray, pair: int, span: tuple[int, int]
) -> None:
    """Subtract `left[top : top + 4] @ right[pair : pair + 2].T` from that 4 x 2 tile of `out`.

    All three are stacks, and the product runs over the columns in `span`. Eight accumulators fill
    the pipeline and still fit in registers.
    """
    a, b, c, d, e, f = top, top + 1, top + 2, top + 3, pair, pair + 1
    ae, af = load_native(out, (a, e, 0)), load_native(out, (a, f, 0))
    be, bf = load_native(out, (b, e, 0)), load_native(out, (b, f, 0))
    ce, cf = load_native(out, (c, e, 0)), load_native(out, (c, f, 0))
    de, df = load_native(out, (d, e, 0)), load_native(out, (d, f, 0))
    for k in range(span[0] * LANES, span[1] * LANES, LANES):  # a compile-time stride
        xe, xf = load_native(right, (e, 0, k)), load_native(right, (f, 0, k))
        xa, xb = load_native(left, (a, 0, k)), load_native(left, (b, 0, k))
        xc, xd = load_native(left, (c, 0, k)), load_native(left, (d, 0, k))
        ae, af, be, bf = ae - xa * xe, af - xa * xf, be - xb * xe, bf - xb * xf
        ce, cf, de, df = ce - xc * xe, cf - xc * xf, de - xd * xe, df - xd * xf
    for row, sum_e, sum_f in ((a, ae, af), (b, be, bf), (c, ce, cf), (d, de, df)):
        store_padded(out, (row, e, 0), sum_e)
        store_padded(out, (row, f, 0), sum_f)


@ordered_kernel
def _eliminate_tile(
    stack: np.ndarray,
    top: int,
    factor: np.ndarray,
    pivots: np.ndarray,
    span: tuple[int, int],
    is_factor: bool,
) -> None:
    """Solve rows `top` to `top + 3` of `stack` by the lower triangular stack `factor`, in place.

    If `is_factor`, the rows belong to `factor` and extend it. `pivots` is (size / 2, 3, LANES): the
    two reciprocal pivots and the off-diagonal entry of each 2 x 2 diagonal block.
    """
    stack, factor, pivots = borrow_without_refcount((stack, factor, pivots))
    for j in range(span[0], span[1], 2):
        _subtract_products(stack, stack, top, factor, j, (span[0], j))
        if is_factor and j >= top:
            scale = 1 / sqrt(load_native(factor, (j, j, 0)))
            coupling = load_native(factor, (j + 1, j, 0)) * scale
            next_scale = 1 / sqrt(load_native(factor, (j + 1, j + 1, 0)) - coupling * coupling)
            for k, value in enumerate((scale, coupling, next_scale)):
                store_padded(pivots, (j // 2, k, 0), value)
        for i in range(top, top + _TILE):
            first = load_native(stack, (i, j, 0)) * load_native(pivots, (j // 2, 0, 0))
            residual = load_native(stack, (i, j + 1, 0)) - first * load_native(
                pivots, (j // 2, 1, 0)
            )
            store_padded(stack, (i, j, 0), first)
            store_padded(stack, (i, j + 1, 0), residual * load_native(pivots, (j // 2, 2, 0)))


@ordered_kernel
def solve_stack(systems: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Solve `systems`: lower triangles of `size` rows, with right-hand sides in the tiles below.

    `systems` is overwritten. Return three stacks, padded to tiles: the upper triangular
    (size, size, LANES) R with `R @ R.T` the inverse, the (n_rhs, size, LANES) solutions, and the
    (1, size, LANES) diagonal of the inverse.
    """
    width = systems.shape[1]
    pivots = allocate_stack(width // 2, 3, systems)
    for i in range(size, width):
        store_padded(systems, (i, i, 0), broadcast(1.0))
    for top in range(0, len(systems), _TILE):
        _eliminate_tile(systems, top, systems, pivots, (0, min(top + _TILE, width)), top < width)
    inv_factor, rhs = allocate_stack(width, width, systems), _negate_stack(systems[width:])
    solutions = allocate_stack(len(rhs), width, systems)
    diagonal = allocate_stack(1, width, systems)
    for top in range(0, width, _TILE):
        for i in range(top, top + _TILE):
            store_padded(inv_factor, (i, i, 0), broadcast(1.0))
        _eliminate_tile(inv_factor, top, systems, pivots, (top, width), np.bool_(False))
        for i in range(top, top + _TILE):
            total = load_native(diagonal, (0, i, 0))
            for j in range(i, width):
                total += load_native(inv_factor, (i, j, 0)) * load_native(inv_factor, (i, j, 0))
            store_padded(diagonal, (0, i, 0), total)
        for rhs_row in range(0, len(rhs), _TILE):
            for pair in (top, top + 2):
                _subtract_products(solutions, rhs, rhs_row, inv_factor, pair, (pair, width))
    return inv_factor, solutions, diagonal


@ordered_kernel
def add_scatter(stack: np.ndarray, out: np.ndarray) -> None:
    """Add `stack @ stack.T` to the lower triangle of `out`: (n, k, LANES) to (n, n, LANES)."""
    stack, out = borrow_without_refcount((stack, out))
    negated = _negate_stack(stack)
    for top in range(0, len(stack), _TILE):
        for pair in range(0, top + _TILE, 2):
            _subtract_products(out, negated, top, stack, pair, (0, stack.shape[1]))


@ordered_kernel
def _negate_stack(stack: np.ndarray) -> np.ndarray:
    """Return a negated copy of (n_rows, n_columns, LANES) `stack`."""
    negated = allocate_stack(len(stack), stack.shape[1], stack)
    for i in range(len(stack)):
        for j in range(stack.shape[1]):
            store_padded(negated, (i, j, 0), 0.0 - load_native(stack, (i, j, 0)))
    return negated

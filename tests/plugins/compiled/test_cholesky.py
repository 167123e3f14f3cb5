import os
import subprocess
import sys

import numpy as np
import pytest

from fsevo_plugins._compiled.cholesky import (
    compute_scatter,
    compute_whitening,
    factorise_cholesky,
    invert_factor,
    solve_cholesky,
)


@pytest.mark.parametrize("size", [*range(1, 19), 37, 100, 159, 160, 190])
def test_cholesky_routines_match_numpy(size):
    rng = np.random.default_rng(size)
    design, rhs = rng.normal(size=(3 * size + 5, size)), rng.normal(size=(size % 11 + 1, size))
    gram, matrix = design.T @ design, compute_scatter(design)
    np.testing.assert_allclose(np.triu(matrix), np.triu(gram), atol=1e-10)
    matrix[np.tril_indices(size, -1)] = np.nan
    assert factorise_cholesky(matrix, 1e-6)
    np.testing.assert_allclose(np.triu(matrix), np.linalg.cholesky(gram).T, atol=1e-10)
    inverse = invert_factor(matrix)
    np.testing.assert_allclose(inverse.T @ inverse, np.linalg.inv(gram), atol=1e-10)
    expected = np.linalg.solve(gram, rhs.T).T
    solve_cholesky(matrix, rhs)
    np.testing.assert_allclose(rhs, expected, atol=1e-10)


@pytest.mark.parametrize("size", [1, 30, 499, 500])
def test_compute_whitening_returns_factor_of_inverse(size):
    design = np.random.default_rng(size).normal(size=(2 * size + 5, size))
    whitening = compute_whitening(design.T @ design, 0.0)
    np.testing.assert_allclose(
        whitening @ whitening.T, np.linalg.inv(design.T @ design), atol=1e-10
    )


@pytest.mark.parametrize("size", [2, 5, 170])
@pytest.mark.parametrize("eigenvalue", [-1, 1e-9, np.nan])
def test_factorise_cholesky_rejects_small_eigenvalue_at_any_index(size, eigenvalue):
    for index in (0, 1, size - 1):
        matrix = np.eye(size)
        matrix[index, index] = eigenvalue
        assert not factorise_cholesky(matrix, 1e-6)


def test_load_and_store_stay_within_row_on_generic_cpu():
    code = """
import numba, numpy as np
from fsevo_plugins._compiled.lowlevel.simd import LANES, load, store

@numba.njit
def double_first_row(table):
    for start in range(0, table.shape[1], LANES):
        store(table, (0, start), 2 * load(table, (0, start)))

for width in range(1, 20):
    table = np.ones((2, width))
    double_first_row(table)
    assert (table == [[2], [1]]).all()
"""
    subprocess.check_call(
        [sys.executable, "-c", code], env=os.environ | {"NUMBA_CPU_NAME": "generic"}
    )

import logging
import os
import subprocess
import sys

import numpy as np
import pytest

from fsevo_plugins._compiled.kernel_functions import RBF, KernelParams, apply_kernel
from fsevo_plugins._compiled.lowlevel.simd import aligned_zeros


def test_apply_kernel_matches_exp_and_propagates_nan():
    values = np.concatenate([[0, np.nan], np.geomspace(1e-9, 700, 500)])
    out = values.copy()
    apply_kernel(out, KernelParams(RBF, 1.0, 0.0, 0))
    assert out == pytest.approx(np.exp(-values), rel=1e-12, abs=0, nan_ok=True)


@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (3, 5), (40, 64)])
def test_aligned_zeros_starts_on_cache_line(shape):
    for table in [aligned_zeros(shape) for _ in range(10)]:
        np.testing.assert_array_equal(table, np.zeros(shape), strict=True)
        assert not table.size or table.ctypes.data % 64 == 0


def test_compile_notice_is_logged_only_on_cache_miss(tmp_path):
    code = (
        f"import logging; logging.basicConfig(level={logging.INFO});"
        "from fsevo_plugins._compiled.lowlevel.jit import dot, np;"
        "dot(np.ones(1), np.ones(1)); dot(np.arange(1), np.arange(1))"
    )
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    logs = [
        subprocess.check_output(
            [sys.executable, "-c", code], env=environment, stderr=subprocess.STDOUT, text=True
        )
        for _ in range(2)
    ]
    assert [log.count("Compiling") for log in logs] == [1, 0]


@pytest.mark.parametrize(
    ("model", "cv", "module", "kernels"),
    [
        ("RidgeClassifier()", "3", "least_squares", "_fit_folds _fit_merged"),
        (
            "LinearDiscriminantAnalysis()",
            "LeaveOneOut()",
            "discriminant_leave_one_out",
            "_write_decisions",
        ),
    ],
)
def test_warm_up_compiles_shared_fit_kernels(model, cv, module, kernels):
    code = f"""
import numpy as np, fsevo
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import LeaveOneOut
from fsevo_plugins._compiled import {module} as module

plan = fsevo.EvolutionarySelector({model}, cv={cv}).plan(np.eye(30), np.arange(30) % 3)
plan.evaluator.prepare(plan.job).warm_up()
assert all(getattr(module, name).signatures for name in {kernels.split()})
"""
    subprocess.check_call([sys.executable, "-c", code])

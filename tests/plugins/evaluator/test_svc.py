import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, StratifiedKFold
from sklearn.svm import SVC

from fsevo.metrics.batch_scoring import compute_pairwise_decisions
from fsevo_plugins._compiled import smo, svc, svm_duals
from fsevo_plugins._compiled.kernel_functions import LINEAR, KernelParams
from fsevo_plugins._compiled.transpose import mirror_upper_blocks, transpose_rows


@pytest.fixture(params=["precomputed", "on demand"])
def kernel_mode(request, monkeypatch):
    for name in ("_PRECOMPUTE_LIMIT", "_SMALL_PAIR_LIMIT"):
        monkeypatch.setattr(svc, name, 1000 * (request.param == "precomputed"))


def compute_both_decisions(job):
    scorer, X, y = svc.Scorer(job), job.problem.X, job.problem.y
    actual = np.full((len(X), scorer.n_outputs), np.nan)
    scorer.fit_folds(X, 0, len(job.problem.folds), actual)
    expected = [
        compute_pairwise_decisions(job.estimator.fit(X[train], y[train]), X[test])
        for train, test in job.problem.folds
    ]
    return actual, np.vstack(expected)


@pytest.mark.parametrize("seed", range(24))
def test_smo_stops_at_same_iterate_as_libsvm(seed, kernel_mode, make_job, monkeypatch):
    """At `tol=0.3` the solution is far from optimal, so it matches only if every step does."""
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(svc, "_BATCH_CELLS", 2 ** rng.integers(9, 17))
    sizes = rng.integers(3, 30, size=[2, 3, 5, 12][seed % 4])
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = rng.normal(size=(len(y), 20)) + rng.normal(size=(len(sizes), 20))[y] / 2
    model = SVC(
        kernel=["rbf", "linear", "poly"][seed % 3],
        C=[1, 0.05, 3][seed % 3],
        gamma=rng.choice(["scale", "auto"]),
        coef0=1,
        tol=0.3,
        shrinking=False,
    )
    actual, expected = compute_both_decisions(make_job(model, X, y, StratifiedKFold(3)))
    assert np.isclose(actual, expected, rtol=0, atol=1e-6).all(axis=0).mean() > 0.95


def test_smo_breaks_ties_like_libsvm(kernel_mode, make_job):
    """Training rows are equidistant, and each test row reveals its duplicate's coefficient."""
    X, y = np.tile(np.eye(70) * 100, (2, 1)), np.tile(np.arange(70) % 7 % 3, 2)
    model = SVC(gamma=1.0, tol=0.9, shrinking=False)
    job = make_job(model, X, y, PredefinedSplit(np.arange(140) // 70))
    actual, expected = compute_both_decisions(job)
    assert actual == pytest.approx(expected, abs=1e-9)


def test_solve_shrunk_problem_ignores_empty_active_set():
    duals = svm_duals.allocate_duals(1, 2)
    duals.sizes[0], duals.rows[0, :2], duals.residuals[0, :2] = 2, [0, 1], [0.5, -0.5]
    duals.high[0, 0] = duals.coefficients[0, 0] = 0.5
    duals.low[0, 1] = duals.coefficients[0, 1] = -0.5
    smo._solve_shrunk_problem(duals, 0, np.eye(2), KernelParams(LINEAR, 0.0, 0.0, 0), 1e-3)
    assert duals.coefficients[0, :2].tolist() == [0.5, -0.5]


@pytest.mark.parametrize("count", [1, 7, 8, 9, 24])
def test_transpose_rows_matches_numpy(count):
    rng = np.random.default_rng(count)
    source, rows, target = rng.normal(size=(24, 24)), rng.permutation(24)[:count], np.eye(24)
    transpose_rows(source, rows, target)
    assert np.array_equal(target[:, :count], source[rows].T)


def test_mirror_upper_blocks_restores_symmetry():
    half = np.random.default_rng(0).normal(size=(32, 32))
    blocks = np.arange(32) // 8
    square = np.where(blocks[:, None] > blocks, np.nan, half + half.T)
    mirror_upper_blocks(square)
    assert np.array_equal(square, half + half.T)

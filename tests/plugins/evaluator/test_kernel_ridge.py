"""Tests the default model's evaluator on batches whose subsets share a stack."""

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_score
from sklearn.preprocessing import scale

import fsevo
from fsevo import EvolutionarySelector

SIZES = [1, 3, 10, 127, 128, 129, 5, 300, 601, 2, 700]


def make_scorer(X, y, model=None, weights=None, singles=True, **settings):
    selector = EvolutionarySelector(model, random_state=0, **settings)
    job = selector.plan(X, y, sample_weight=weights).job
    return fsevo.plugin("evaluator", "kernel_ridge", singles=singles).prepare(job)


def draw_subsets(n_columns, sizes):
    rng = np.random.default_rng(0)
    return [np.sort(rng.choice(n_columns, size, replace=False)) for size in sizes]


def compute_losses(scorer, subsets):
    return [evaluation.loss for evaluation in scorer(subsets)]


@pytest.mark.parametrize(("singles", "tolerance"), [(False, 1e-9), (True, 1e-4)])
def test_kernel_ridge_matches_scikit_learn_at_every_subset_size(make_data, singles, tolerance):
    X, y = make_data(row_count=37, column_count=800, task="regression")
    subsets, scoring, cv = draw_subsets(800, SIZES), "neg_mean_squared_error", KFold(4)
    evaluations = make_scorer(X, y, singles=singles, cv=cv, scoring=scoring)(subsets)
    for subset, evaluation in zip(subsets, evaluations, strict=True):
        points = scale(X[:, subset]) / np.sqrt(len(subset))
        gram = rbf_kernel(points, gamma=1) + 10 * points @ points.T + 1
        model = KernelRidge(alpha=0.2, kernel="precomputed")
        expected = cross_val_score(model, gram, y - y.mean(), cv=cv, scoring=scoring).mean()
        assert evaluation.score == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("cv", [LeaveOneOut(), KFold(4)])
@pytest.mark.parametrize("with_text", [False, True])
def test_kernel_ridge_is_independent_of_batch(make_data, cv, with_text):
    X, y = make_data(row_count=37, column_count=800)
    if with_text:
        X = pd.DataFrame(X)
        for column in range(0, 800, 40):
            X[column] = np.array(list("abcde"))[X[column].rank().astype(int) % 5]
    scorer, subsets = make_scorer(X, y, cv=cv), draw_subsets(800, SIZES)
    batch_results = scorer(subsets)
    assert batch_results == [scorer([subset])[0] for subset in subsets]
    assert batch_results == scorer(subsets[::-1])[::-1]


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(
    "case",
    [
        "default",
        "outliers",
        "duplicates",
        "zero weights",
        "large weights",
        "tiny ridge",
        "large gamma",
    ],
)
def test_float32_loss_matches_float64_on_ill_conditioned_data(make_data, task, case):
    X, y = make_data(row_count=250, column_count=12, task=task)
    weights, model = np.ones(250), {}
    match case:
        case "outliers":
            X[:2] *= 1e6
        case "duplicates":
            X = np.sign(X)
        case "zero weights":
            weights[::3] = 0
        case "large weights":
            X, weights[:8] = np.sign(X), 1e4
        case "tiny ridge":
            model = {"ridge": 1e-6}
        case "large gamma":
            model = {"gamma": 30.0}
    model = fsevo.plugin("classifier", "kernel_ridge", **model)
    subsets = draw_subsets(12, [1, 1, 2, 3, 5, 12])
    float32_losses, float64_losses = (
        compute_losses(make_scorer(X, y, model, weights, s), subsets) for s in (True, False)
    )
    assert np.isfinite(float64_losses).all()
    assert float32_losses == pytest.approx(float64_losses, rel=1e-3)


@pytest.mark.parametrize("factor", [1e-50, 1e44])
def test_kernel_ridge_loss_is_invariant_to_target_scale(make_data, factor):
    X, y = make_data(row_count=40, column_count=12, task="regression")
    subsets = draw_subsets(12, [1, 5, 12])
    unscaled, scaled = (
        compute_losses(make_scorer(X, target), subsets) for target in (y, y * factor)
    )
    assert scaled == pytest.approx(unscaled, rel=1e-4)

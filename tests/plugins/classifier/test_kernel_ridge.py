"""The default model and its closed-form cross-validation, against scikit-learn."""

import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.preprocessing import scale

import fsevo
from fsevo import EvolutionarySelector

parametrize_closed_forms = pytest.mark.parametrize(
    ("settings", "tolerance"), [({"singles": False}, 1e-9), ({}, 1e-4), ({"exact_rows": 0}, 2e-3)]
)


def compute_gram_matrix(X):
    points = scale(X) / np.sqrt(X.shape[1])
    return rbf_kernel(points, gamma=1) + 10 * points @ points.T + 1


@pytest.mark.parametrize(
    "cv",
    [
        LeaveOneOut(),
        KFold(4),
        ShuffleSplit(3, train_size=0.5, test_size=0.2, random_state=0),
        RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        TimeSeriesSplit(3),
    ],
)
@parametrize_closed_forms
def test_closed_form_cv_matches_scikit_learn(make_data, cv, settings, tolerance):
    X, y = make_data(row_count=40, column_count=4, task="regression")
    scoring, model = "neg_mean_squared_error", KernelRidge(alpha=0.2, kernel="precomputed")
    expected = cross_val_score(
        model, compute_gram_matrix(X), y - y.mean(), cv=cv, scoring=scoring
    ).mean()
    evaluator = fsevo.plugin("evaluator", "kernel_ridge", **settings)
    selector = EvolutionarySelector(
        cv=cv, scoring=scoring, min_features=4, evaluator=evaluator, decision="fittest"
    )
    assert selector.fit(X, y).search_score_ == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("cv", [LeaveOneOut(), KFold(4)])
@pytest.mark.parametrize("intercept", [True, False])
@parametrize_closed_forms
def test_closed_form_cv_matches_scikit_learn_with_weights_and_three_classes(
    cv, intercept, settings, tolerance
):
    rng = np.random.default_rng(0)
    y, weights = np.arange(45) % 3, rng.uniform(0.2, 3, 45)
    X, signs = rng.normal(size=(45, 4)) + y[:, None], 2 * np.eye(3)[y] - 1
    kernel, outputs = rbf_kernel(scale(X), gamma=1 / 4) + intercept, np.empty((45, 3))
    offset = 0 if intercept else np.average(signs, axis=0, weights=weights)
    for train, test in cv.split(X):
        model = KernelRidge(alpha=0.2 * weights.mean(), kernel="precomputed")
        model.fit(kernel[np.ix_(train, train)], signs[train] - offset, weights[train])
        outputs[test] = model.predict(kernel[np.ix_(test, train)]) + offset
    losses = -log_softmax(2 * outputs, axis=1)[np.arange(45), y]
    test_sets = [np.arange(45)] if cv.get_n_splits(X) == 45 else [test for _, test in cv.split(X)]
    expected = np.mean(
        [np.average(losses[test_rows], weights=weights[test_rows]) for test_rows in test_sets]
    )
    evaluator = fsevo.plugin("evaluator", "kernel_ridge", **settings)
    selector = EvolutionarySelector(
        fsevo.plugin("classifier", "kernel_ridge", balanced=False, intercept=intercept),
        cv=cv,
        scoring="neg_log_loss",
        min_features=4,
        evaluator=evaluator,
        decision="fittest",
    )
    selector.fit(X, y, sample_weight=weights)
    assert -selector.search_score_ == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("seed", range(12))
def test_nystroem_cv_has_landmark_in_every_class(seed):
    y = np.arange(350) % 70
    X = np.random.default_rng(0).normal(size=(70, 6))[y]
    selector = EvolutionarySelector(min_features=6, filter="none", random_state=seed)
    assert selector.fit(X, y).search_score_ == 1


def test_nystroem_classifier_learns_rare_classes():
    X, y = np.random.default_rng(0).normal(size=(2999, 20)), np.zeros(2999, dtype=int)
    y[[1, 3]], y[[5, 7]] = 1, 2
    X[[1, 3]], X[[5, 7]] = 6, -6
    model = fsevo.plugin("classifier", "kernel_ridge").build("classification")
    assert model.fit(X, y).predict(X).tolist() == y.tolist()


def test_cv_with_repeated_training_rows_matches_refitting(make_data):
    X, y = make_data(row_count=40, column_count=4)
    cv = [(np.arange(45) % 30, np.arange(30, 40))]
    selector = EvolutionarySelector(
        cv=cv, scoring="neg_log_loss", min_features=4, decision="fittest"
    ).fit(X, y)
    expected = cross_val_score(selector.estimator_, X, y, cv=cv, scoring="neg_log_loss")
    assert selector.search_score_ == pytest.approx(expected[0])


@pytest.mark.parametrize(("row_count", "tolerance"), [(60, 1e-9), (1600, 0.02)])
def test_regressor_matches_scikit_learn(make_data, row_count, tolerance):
    X, y = make_data(row_count=row_count, column_count=3, task="regression")
    actual = fsevo.plugin("classifier", "kernel_ridge").build("regression").fit(X, y)
    expected = KernelRidge(alpha=0.2, kernel="precomputed").fit(
        compute_gram_matrix(X), y - y.mean()
    )
    assert actual.predict(X) == pytest.approx(
        expected.predict(compute_gram_matrix(X)) + y.mean(), abs=tolerance
    )


def test_score_subsets_matches_cross_val_score(make_data):
    X, y = make_data(column_count=5)
    model = fsevo.plugin("classifier", "kernel_ridge").build("classification")
    expected = cross_val_score(model, X[:, [0, 4]], y, scoring="neg_log_loss").mean()
    assert fsevo.score_subsets(model, X, y, [[0, 4]], scoring="neg_log_loss") == [
        pytest.approx(expected)
    ]

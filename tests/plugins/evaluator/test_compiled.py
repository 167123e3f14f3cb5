"""Compares each compiled evaluator with scikit-learn."""

import ctypes
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_breast_cancer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import (
    LeaveOneOut,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, scale
from sklearn.svm import SVC

import fsevo
from fsevo_plugins._compiled import base, discriminant, svc
from fsevo_plugins._sklearn.refitting import RefittingScorer

SEEDS = range(int(os.environ.get("FSEVO_PROPERTY_SEEDS", 14)))
CLASS_WEIGHTS = [None, "balanced", {"b": 3.0}]
BOOLEANS = [True, False]
KERNELS = {"degree": [2, 3], "coef0": [0.0, 1.0]}
NEIGHBOURS = {"n_neighbors": [1, 4, 7], "weights": ["uniform", "distance"], "p": [1, 2]}
MODELS = {
    "SVC": (
        "svc",
        SVC(),
        {
            "kernel": ["linear", "rbf", "rbf", "poly"],
            "C": [0.01, 1, 30],
            "gamma": ["scale", "auto", 0.02],
            "class_weight": CLASS_WEIGHTS,
            "break_ties": BOOLEANS,
            **KERNELS,
        },
    ),
    "KNeighborsClassifier": ("neighbours", KNeighborsClassifier(), NEIGHBOURS),
    "KNeighborsRegressor": ("neighbours", KNeighborsRegressor(), NEIGHBOURS),
    "Ridge": ("least_squares", Ridge(), {"alpha": [0.01, 1, 100], "fit_intercept": BOOLEANS}),
    "RidgeClassifier": (
        "least_squares",
        RidgeClassifier(),
        {"alpha": [0.1, 10], "fit_intercept": BOOLEANS, "class_weight": CLASS_WEIGHTS},
    ),
    "LinearRegression": ("least_squares", LinearRegression(), {"fit_intercept": BOOLEANS}),
    "linear KernelRidge": ("least_squares", KernelRidge(), {"alpha": [0.1, 10]}),
    "KernelRidge": (
        "kernel_regression",
        KernelRidge(),
        {"kernel": ["rbf", "poly"], "alpha": [0.1, 10], "gamma": [None, 0.02], **KERNELS},
    ),
    "LDA": ("discriminant", LinearDiscriminantAnalysis(), {}),
    "shrunk LDA": (
        "discriminant",
        LinearDiscriminantAnalysis(),
        {"solver": ["lsqr", "eigen"], "shrinkage": ["auto", 0.3]},
    ),
    "GaussianNB": ("naive_bayes", GaussianNB(), {"var_smoothing": [1e-9, 0.1]}),
    "LogisticRegression": (
        "logistic",
        LogisticRegression(),
        {"alpha": [0.05, 1, 5], "fit_intercept": BOOLEANS, "class_weight": CLASS_WEIGHTS},
    ),
}
# Iterative solvers' stopping rules limit the agreement.
LOSS_TOLERANCES = {"svc": 5e-3, "logistic": 2e-2}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def refitted_folds(monkeypatch):
    """The training rows of each fold that scikit-learn refitted."""
    train_rows, fit = [], RefittingScorer.fit_fold
    monkeypatch.setattr(
        RefittingScorer, "fit_fold", lambda *args: train_rows.append(args[-1]) or fit(*args)
    )
    return train_rows


def choose_option(rng, options):
    return options[rng.integers(len(options))]


def make_random_case(name, seed):
    rng = np.random.default_rng([seed, *name.encode()])
    evaluator, model, options = MODELS[name]
    model = clone(model).set_params(
        **{key: choose_option(rng, each) for key, each in options.items()}
    )
    n_classes, is_leave_one_out = choose_option(rng, [2, 2, 3, 4]), seed % 4 == 0
    n_rows = 18 if is_leave_one_out else rng.integers(24, 70)
    classes = rng.permutation(np.arange(n_rows) % (n_classes + 1) % n_classes)
    X = rng.normal(size=(n_rows, 70)) + rng.normal(size=(n_classes, 70))[classes] / 2
    X = X * rng.uniform(0.5, 2, 70) + rng.normal(size=70)
    X[:, 0] = 2
    # The order of equidistant neighbours is undefined, so avoid integer data for them.
    dtype = choose_option(rng, ["float64", "float32"] + ["int64"] * (evaluator != "neighbours"))
    y = (
        np.array(list("abcd"))[classes]
        if is_classifier(model)
        else X[:, 1] + rng.normal(size=n_rows)
    )
    if hasattr(model, "priors") and rng.random() < 0.3:
        model.priors = rng.dirichlet(np.full(n_classes, 5))
    splitters = [
        StratifiedKFold(3),
        StratifiedShuffleSplit(3, test_size=0.25, train_size=0.6, random_state=seed),
        RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=seed),
    ]
    folds = list(
        (LeaveOneOut() if is_leave_one_out else choose_option(rng, splitters)).split(X, classes)
    )
    scalers = [StandardScaler(), StandardScaler(with_mean=False), MinMaxScaler((-1, 2))]
    if rng.random() < 0.4:
        model = make_pipeline(choose_option(rng, scalers), model)
    weights = None
    if fsevo.plugin("evaluator", evaluator).takes_weights and rng.random() < 0.4:
        weights = rng.uniform(0.2, 3, n_rows)
        weights[0] *= is_leave_one_out or rng.random() < 0.5
    subsets = [[1, 2], np.arange(8), np.arange(70)]
    return evaluator, model, X.astype(dtype), y, folds, weights, subsets


@pytest.mark.parametrize("name", MODELS)
def test_default_parameters_select_compiled_evaluator(name, make_data):
    plan = fsevo.EvolutionarySelector(MODELS[name][1]).plan(*make_data())
    assert fsevo.registry.get_name("evaluator", plan.evaluator) != "general"


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("c", [0.01, 10])
def test_logistic_interprets_c_like_scikit_learn(c, make_data, make_job, run_evaluator):
    X, y = make_data(column_count=4)
    reference = LogisticRegression(C=c)
    expected = cross_val_score(reference, X, y, scoring="neg_log_loss").mean()
    for model in (
        reference,
        fsevo.plugin("classifier", "logistic", C=c).build("classification"),
    ):
        job = make_job(model, X, y, StratifiedKFold(), scoring="neg_log_loss")
        assert run_evaluator("logistic", job, [range(4)])[0].score == pytest.approx(
            expected, rel=1e-3
        )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", MODELS)
def test_compiled_evaluator_matches_general_on_random_jobs(
    name, seed, make_job, run_evaluator, refitted_folds
):
    evaluator, model, X, y, folds, weights, subsets = make_random_case(name, seed)
    settings = {"scoring": None, "requires_loss": True, "pooled": len(folds[0][1]) == 1}
    evaluations = run_evaluator(
        evaluator, make_job(model, X, y, folds, weights, **settings), subsets
    )
    assert len(refitted_folds) <= len(folds), "the kernel should do nearly all of the work"
    # The kernels compute in float64 for any input dtype.
    job = make_job(model, X.astype(float), y, folds, weights, **settings)
    for actual, expected in zip(evaluations, run_evaluator("general", job, subsets), strict=True):
        assert actual.error is None and expected.error is None
        assert actual.score == pytest.approx(expected.score, rel=1e-6, abs=1e-9)
        assert actual.loss == pytest.approx(expected.loss, rel=LOSS_TOLERANCES.get(evaluator, 1e-6))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", [name for name in MODELS if is_classifier(MODELS[name][1])])
def test_score_subsets_matches_scikit_learn_for_each_response_method(name, n_classes):
    rng = np.random.default_rng(0)
    y = np.arange(60) % n_classes
    X = rng.normal(size=(60, 5)).astype(np.float32) + y[:, None].astype(np.float32) / 2
    model = clone(MODELS[name][1]).set_params(**{k: v[0] for k, v in MODELS[name][2].items()})
    scorings = ["f1_macro", "recall_macro", "roc_auc" if n_classes == 2 else "top_k_accuracy"]
    for scoring in scorings + ["neg_log_loss"] * hasattr(model, "predict_proba"):
        expected = cross_val_score(model, X, y, cv=2, scoring=scoring).mean()
        actual = fsevo.score_subsets(model, X, y, [range(5)], cv=2, scoring=scoring)
        assert actual == pytest.approx([expected], rel=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_scorer_is_independent_of_batch_and_thread(name, make_job):
    evaluator, model, X, y, folds, weights, _ = make_random_case(name, 1)
    job = make_job(model, X, y, folds, weights, requires_loss=True)
    scorer = fsevo.plugin("evaluator", evaluator).prepare(job)
    subsets = [np.arange(1, size) for size in range(2, 30)]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda subset: scorer([subset])[0], subsets)) == scorer(subsets)


@pytest.mark.parametrize("model", [SVC(), GaussianNB(), LinearRegression(), LogisticRegression()])
def test_score_subsets_handles_constant_and_duplicate_columns(model):
    rng = np.random.default_rng(0)
    X, y = np.column_stack([np.ones(30), rng.normal(size=(30, 2))]), np.arange(30) % 3 // 2
    subsets = [[0], [1, 1, 2]]
    with np.errstate(all="ignore"):
        expected = [cross_val_score(model, X[:, subset], y).mean() for subset in subsets]
    assert fsevo.score_subsets(model, X, y, subsets) == pytest.approx(expected)


@pytest.mark.parametrize("model", [SVC(), SVC(gamma="auto", C=30), KNeighborsClassifier(3)])
@pytest.mark.parametrize("n_rows", [150, 600])
def test_score_subsets_handles_many_imbalanced_classes(model, n_rows, refitted_folds):
    rng = np.random.default_rng(0)
    y = np.append(np.arange(90) % 9, rng.integers(4, size=n_rows - 90))
    X = rng.normal(size=(n_rows, 11)) + rng.normal(size=(9, 11))[y] / 2
    assert fsevo.score_subsets(model, X, y, [range(11)]) == cross_val_score(model, X, y).mean()
    assert not refitted_folds


def test_ridge_keeps_precision_in_fold_without_outlier(refitted_folds):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 3)), rng.normal(size=60)
    X[0, 0] = 1e9
    scoring = "neg_median_absolute_error"
    expected = cross_val_score(Ridge(solver="svd"), X, y, scoring=scoring).mean()
    actual = fsevo.score_subsets(Ridge(), X, y, [range(3)], scoring=scoring)
    assert actual == pytest.approx([expected], rel=1e-6)
    assert not refitted_folds


@pytest.mark.parametrize("cv", [3, LeaveOneOut()])
def test_lda_matches_scikit_learn_on_inexact_constant(cv):
    X, y = np.random.default_rng(0).normal(size=(30, 3)), np.arange(30) % 3 // 2
    X[:, 0] = 0.1
    expected = cross_val_score(LinearDiscriminantAnalysis(), X, y, cv=cv).mean()
    actual = fsevo.score_subsets(LinearDiscriminantAnalysis(), X, y, [range(3)], cv=cv)
    assert actual == pytest.approx([expected])


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("nullity", [-9, -2, 0, 1, 7, 19])
def test_lda_shared_fit_matches_leave_one_out_refits(n_classes, nullity, make_job):
    rng = np.random.default_rng(n_classes)
    y, n_columns = (
        rng.permutation(np.arange(20) % (n_classes + 1) % n_classes),
        20 - n_classes + nullity,
    )
    X = (rng.normal(size=(20, n_columns)) + y[:, None] / 2 + 50) * rng.lognormal(size=n_columns)
    folds, model = list(LeaveOneOut().split(X))[::-1], LinearDiscriminantAnalysis()
    expected = [model.fit(X[train], y[train]).decision_function(X[test]) for train, test in folds]
    actual = np.empty((20, 1 if n_classes == 2 else n_classes))
    assert discriminant.Scorer(make_job(model, X, y, folds)).try_shared_fit(X, actual)
    assert actual.ravel() == pytest.approx(np.ravel(expected), rel=1e-7)


@pytest.mark.parametrize("degeneracy", ["one row varies", "duplicate rows"])
def test_wide_lda_matches_scikit_learn_on_degenerate_fold(degeneracy):
    X, y = np.random.default_rng(0).normal(size=(16, 20)), np.arange(16) % 2
    if degeneracy == "duplicate rows":
        X[2] = X[0]
    else:
        X[1:, 0] = 0
    settings = {"cv": LeaveOneOut(), "scoring": "accuracy"}
    expected = cross_val_score(LinearDiscriminantAnalysis(), X, y, **settings).mean()
    actual = fsevo.score_subsets(LinearDiscriminantAnalysis(), X, y, [range(20)], **settings)
    assert actual == pytest.approx([expected])


@pytest.mark.parametrize("model", [LinearDiscriminantAnalysis(), LogisticRegression(max_iter=3)])
def test_singular_or_unconverged_fold_falls_back_to_scikit_learn(model, refitted_folds):
    X, y = load_breast_cancer(return_X_y=True)
    X[:, 2] = X[:, 0] + X[:, 1]
    expected = cross_val_score(model, X[:, :3], y).mean()
    assert fsevo.score_subsets(model, X, y, [[0, 1, 2]]) == pytest.approx([expected])
    assert len(refitted_folds) == 5


def test_large_sparse_subset_falls_back_to_scikit_learn(monkeypatch, refitted_folds):
    monkeypatch.setattr(base, "_MAX_SPARSE_CELLS", 600)
    X, y = sparse.random(60, 40, density=0.3, random_state=0).tocsr(), np.arange(60) % 3
    subsets = [np.arange(10), np.arange(40)]
    expected = [cross_val_score(SVC(), X[:, subset], y).mean() for subset in subsets]
    assert fsevo.score_subsets(SVC(), X, y, subsets) == pytest.approx(expected)
    assert len(refitted_folds) == 5


@pytest.mark.parametrize("column", [-1, 2])
def test_scorer_rejects_out_of_range_column(column, make_job, run_evaluator):
    X, y = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 2
    with pytest.raises(IndexError):
        run_evaluator("naive_bayes", make_job(GaussianNB(), X, y, StratifiedKFold(3)), [[column]])


def test_scorer_isolates_failed_subset_in_batch(make_job, run_evaluator):
    X, y = np.random.default_rng(0).normal(size=(30, 2)) * [1, 1e200], np.arange(30) % 2
    job = make_job(SVC(kernel="poly", gamma=1), X, y, StratifiedKFold(3))
    finite, overflowing = run_evaluator("svc", job, [[0], [1]])
    assert finite.error is None and 0 < finite.score < 1
    assert np.isnan(overflowing.score) and isinstance(overflowing.error, ValueError)


def test_svc_resumes_to_same_score(monkeypatch):
    X, y = load_breast_cancer(return_X_y=True)
    X, model, calls, solve_tasks = (
        scale(X[:, :4]),
        SVC(kernel="linear", C=2000),
        [],
        svc._solve_tasks,
    )
    monkeypatch.setattr(svc, "_solve_tasks", lambda *args: calls.append(1) or solve_tasks(*args))
    monkeypatch.setattr(svc, "_MAX_WORK_PER_CALL", 1)
    actual = fsevo.score_subsets(model, X, y, [range(4)], cv=2)
    assert len(calls) > 2
    assert actual == pytest.approx([cross_val_score(model, X, y, cv=2).mean()])


def test_svc_is_interruptible_without_convergence(make_job, run_evaluator, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 3)) * 1e4, np.arange(200) % 2
    job = make_job(SVC(kernel="linear", C=1e9), X, y, StratifiedKFold(2))
    started, stopped, solve_tasks = threading.Event(), threading.Event(), svc._solve_tasks
    monkeypatch.setattr(svc, "_solve_tasks", lambda *args: (solve_tasks(*args), started.set())[0])

    def run_search():
        try:
            run_evaluator("svc", job, [[0, 1, 2]])
        except KeyboardInterrupt:
            stopped.set()

    thread = threading.Thread(target=run_search, daemon=True)
    thread.start()
    assert started.wait(300)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident), ctypes.py_object(KeyboardInterrupt)
    )
    assert stopped.wait(300)

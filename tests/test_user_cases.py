"""Defects reported against other feature selectors. Cluster cases are in executors/."""

import pickle
import random
import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_info

import fsevo
from fsevo import EvolutionarySelector, InputError

make_selector = partial(EvolutionarySelector, filter="anova", max_evaluations=150, random_state=0)
parametrize_encodings = pytest.mark.parametrize("encoding", ["bit", "index"])


def get_selected(selector):
    return selector.get_support(indices=True).tolist()


def make_frame(X):
    return pd.DataFrame(X, columns=[f"c{index}" for index in range(X.shape[1])])


@parametrize_encodings
def test_high_mutation_rate_never_yields_empty_subset(make_data, spy_evaluator, encoding):
    X, y = make_data(column_count=3, informative_count=0)
    mutation = fsevo.plugin("mutation", "gaussian", rate=0.9)
    assert get_selected(
        make_selector(encoding=encoding, mutation=mutation, evaluator=spy_evaluator).fit(X, y)
    )
    assert min(map(len, spy_evaluator.subsets)) == 1


@parametrize_encodings
@pytest.mark.parametrize("initializer", ["random", "ranked"])
def test_max_features_holds_from_initial_generation(
    make_data, spy_evaluator, encoding, initializer
):
    X, y = make_data(row_count=60, column_count=20_000)
    make_selector(
        max_features=5, encoding=encoding, initializer=initializer, evaluator=spy_evaluator
    ).fit(X, y)
    assert max(map(len, spy_evaluator.subsets)) == 5


@parametrize_encodings
def test_initial_subsets_seed_search_without_ending_it(make_data, encoding):
    X, y = make_data(row_count=60, column_count=20_000)
    selector = make_selector(
        max_features=5, encoding=encoding, filter="none", initial_subsets=[[0, 1, 2]]
    )
    assert {0, 1, 2} <= set(get_selected(selector.fit(X, y)))
    assert selector.n_evaluations_ == 150


@parametrize_encodings
def test_equal_min_and_max_features_fix_subset_size(make_data, spy_evaluator, encoding):
    make_selector(min_features=7, max_features=7, encoding=encoding, evaluator=spy_evaluator).fit(
        *make_data()
    )
    assert set(map(len, spy_evaluator.subsets)) == {7}


def test_min_features_prevents_estimator_failures(make_data, caplog):
    X, y = make_data(task="regression")
    selector = make_selector(PLSRegression(5), min_features=5, max_evaluations=30).fit(X, y)
    assert len(get_selected(selector)) >= 5
    assert "failed" not in caplog.text


def test_include_applies_to_every_subset(make_data, spy_evaluator):
    X, y = make_data()
    make_selector(include=["c30"], evaluator=spy_evaluator).fit(make_frame(X), y)
    assert all(30 in subset for subset in spy_evaluator.subsets)


def test_feature_group_is_selected_atomically(make_data, spy_evaluator):
    make_selector(feature_groups=[[0, 20, 21]], evaluator=spy_evaluator).fit(*make_data())
    assert {len({0, 20, 21} & set(subset)) for subset in spy_evaluator.subsets} == {0, 3}


@pytest.mark.parametrize("estimator", [None, SVC(), DecisionTreeClassifier()], ids=str)
def test_seeded_fit_is_reproducible_and_preserves_global_random_state(make_data, estimator):
    X, y = make_data()
    before = random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    fits = [make_selector(estimator, filter="blend", n_jobs=n).fit(X, y) for n in (None, None, 2)]
    assert before == (random.getstate(), pickle.dumps(np.random.get_state()))  # noqa: NPY002
    for fit in fits[1:]:
        assert get_selected(fit) == get_selected(fits[0])
        pd.testing.assert_frame_equal(fit.history_, fits[0].history_, check_exact=True)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_transform_preserves_frame_type_and_column_names(make_data, library):
    X, y = make_data(row_count=150)
    frame = make_frame(X) if library == "pandas" else pl.from_pandas(make_frame(X))
    selector = (
        make_selector(max_features=3, include=["c1"]).set_output(transform=library).fit(frame, y)
    )
    assert selector.get_feature_names_out().tolist() == ["c0", "c1", "c2"]
    assert type(selector.transform(frame)) is type(frame)
    assert list(selector.transform(frame).columns) == ["c0", "c1", "c2"]


@pytest.fixture
def mixed_type_data():
    rng = np.random.default_rng(0)
    frame = make_frame(rng.normal(size=(120, 4)))
    frame["colour"] = pd.Categorical(rng.choice(list("rgbcmy"), 120))
    return frame, frame["colour"].isin(["r", "b", "m"]).to_numpy()


def test_column_transformer_receives_frame_of_selected_columns(mixed_type_data):
    by_dtype = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_include="category")),
        (StandardScaler(), make_column_selector(dtype_include="number")),
    )
    selector = make_selector(make_pipeline(by_dtype, RidgeClassifier()), cv=2, max_features=1).fit(
        *mixed_type_data
    )
    assert selector.get_feature_names_out().tolist() == ["colour"]


def test_estimator_receives_categorical_dtypes(mixed_type_data):
    boosting = HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=2)
    selector = make_selector(boosting, cv=2, max_features=1).fit(*mixed_type_data)
    assert selector.estimator_.is_categorical_.tolist() == [True]


@pytest.mark.parametrize("estimator", [None, "ridge"])
def test_classifier_plugin_treats_text_column_as_one_feature(mixed_type_data, estimator):
    frame, y = mixed_type_data
    selector = make_selector(estimator, filter="blend", max_features=1).fit(frame, y)
    assert selector.get_feature_names_out().tolist() == ["colour"]
    assert selector.estimator_.score(selector.transform(frame), y) == 1


@pytest.mark.parametrize("estimator", [None, "svm", make_pipeline(SimpleImputer(), SVC())], ids=str)
def test_fit_imputes_missing_values(make_data, estimator):
    X, y = make_data(row_count=150, column_count=8)
    X[np.random.default_rng(0).random(X.shape) < 0.03] = np.nan
    selector = make_selector(estimator, max_features=3, max_evaluations=40).fit(X, y)
    assert get_selected(selector) == [0, 1, 2]
    assert selector.estimator_.score(selector.transform(X), y) > 0.85


def test_fit_rejects_missing_values_if_estimator_does(make_data):
    X, y = make_data()
    X[3, 30] = np.nan
    with pytest.raises(InputError, match="SimpleImputer"):
        make_selector(SVC()).fit(X, y)


@pytest.mark.parametrize(("estimator", "filter"), [(None, "blend"), (RidgeClassifier(), "anova")])
def test_fit_does_not_densify_sparse_matrix(estimator, filter):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    noise = sparse.random_array((2000, 99_999), density=0.001, rng=rng)
    X = sparse.hstack([(y * (rng.random(2000) < 0.9))[:, None], noise], format="csr")
    tracemalloc.start()
    selector = make_selector(estimator, filter=filter, max_features=3, max_evaluations=20).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0 in get_selected(selector)
    assert sparse.issparse(selector.transform(X))
    assert peak < 2000 * 100_000 * 8 / 5


@pytest.mark.parametrize("scoring", [None, "f1", "roc_auc", "average_precision"])
def test_text_labels_match_integer_labels(make_data, scoring):
    X, y = make_data()
    integer_fit = make_selector(scoring=scoring, max_evaluations=60).fit(X, y)
    text_fit = clone(integer_fit).fit(X, pd.Series(y).map({0: "healthy", 1: "ill"}))
    assert (get_selected(text_fit), text_fit.search_score_) == (
        get_selected(integer_fit),
        integer_fit.search_score_,
    )
    assert text_fit.estimator_.classes_.tolist() == ["healthy", "ill"]


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(4), LeaveOneGroupOut()], ids=str)
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_folds_never_split_group(make_data, cv, task):
    X, y = make_data(task=task)
    patients = np.array([f"p{row // 4}" for row in range(80)])
    for train, test in make_selector(cv=cv).plan(X, y, groups=patients).job.problem.folds:
        assert not set(patients[train]) & set(patients[test])


def test_fit_rejects_splitter_that_ignores_groups(make_data):
    with pytest.raises(InputError, match="both sides"):
        make_selector(cv=KFold(5)).fit(*make_data(), groups=np.arange(80) % 20)


@pytest.mark.parametrize("estimator", [None, SVC(), DecisionTreeClassifier(max_depth=1)], ids=str)
@pytest.mark.parametrize("weighted_half", [0, 1])
def test_sample_weight_determines_selection(estimator, weighted_half):
    X = np.random.default_rng(0).normal(size=(160, 6))
    half = np.arange(160) % 2
    y = X[np.arange(160), half] > 0
    weights = np.where(half == weighted_half, 1, 0.001)
    selector = make_selector(estimator, max_features=1).fit(X, y, sample_weight=weights)
    assert get_selected(selector) == [weighted_half]
    assert selector.search_score_ > 0.9


def test_metadata_routing_passes_groups_and_weights(make_data):
    X, y = make_data()
    metadata = {"groups": np.arange(80) // 4, "sample_weight": np.linspace(0.5, 2, 80)}
    with sklearn.config_context(enable_metadata_routing=True):
        selector = make_selector().set_fit_request(groups=True, sample_weight=True)
        model = SVC().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        results = cross_validate(
            make_pipeline(selector, model),
            *(X, y),
            cv=GroupKFold(2),
            params=metadata,
            return_estimator=True,
            return_indices=True,
        )
    assert (results["test_score"] > 0.5).all()
    rows = results["indices"]["train"][0]
    direct = make_selector().fit(
        X[rows], y[rows], **{key: value[rows] for key, value in metadata.items()}
    )
    assert results["estimator"][0][0].search_score_ == direct.search_score_


def test_grid_search_result_unpickles_in_new_process(make_data, tmp_path):
    X, y = make_data(row_count=150)
    grid = {"evolutionaryselector__max_features": [1, 3], "evolutionaryselector__estimator__C": [2]}
    search = GridSearchCV(make_pipeline(make_selector(SVC()), SVC()), grid, cv=2).fit(X, y)
    assert search.best_params_["evolutionaryselector__max_features"] == 3
    default = make_selector().fit(X, y)
    (tmp_path / "saved").write_bytes(pickle.dumps((search, default, X, y)))
    code = (
        "import pickle; s, d, X, y = pickle.load(open('saved', 'rb')); "
        "print(s.score(X, y), d.estimator_.score(d.transform(X), y))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert output == f"{search.score(X, y)} {default.estimator_.score(default.transform(X), y)}\n"


def test_lambda_scorer_works_with_two_jobs(make_data):
    X, y = make_data(column_count=6)
    selector = make_selector(
        SVC(), scoring=lambda model, X, y: model.score(X, y), cv=KFold(3), n_jobs=2
    )
    selector.fit(X, y)
    expected = cross_val_score(SVC(), selector.transform(X), y, cv=KFold(3)).mean()
    assert selector.search_score_ == pytest.approx(expected)


def test_single_job_limits_thread_pools_to_one_thread(make_data):
    thread_counts = set()

    def score_model(model, X, y):
        thread_counts.update(pool["num_threads"] for pool in threadpool_info())
        return model.score(X, y)

    make_selector(LogisticRegression(), scoring=score_model, n_jobs=1, max_evaluations=2).fit(
        *make_data()
    )
    assert thread_counts == {1}


def test_assess_reports_chance_level_on_noise(make_data):
    X, y = make_data(row_count=60, column_count=2000, informative_count=0)
    selector = make_selector(max_features=10, max_evaluations=300)
    assessment = fsevo.assess(selector, X, y)
    low, high = assessment.interval
    assert low < 0.5 < high
    assert assessment.score < selector.fit(X, y).search_score_ - 0.1


def test_refit_discards_previous_state(make_data):
    first, (X, y) = make_data(seed=1), make_data(column_count=25, task="regression")
    reused, fresh = (
        make_selector().fit(make_frame(first[0]), first[1]).fit(X, y),
        make_selector().fit(X, y),
    )
    assert (get_selected(reused), reused.search_score_) == (
        get_selected(fresh),
        fresh.search_score_,
    )
    assert not hasattr(reused, "feature_names_in_")


def test_verbose_fit_prints_remaining_time(make_data, capsys):
    make_selector(verbose=1).fit(*make_data())
    assert "left" in capsys.readouterr().err


@pytest.mark.parametrize(
    "cv",
    [
        LeaveOneOut(),
        ShuffleSplit(3, test_size=0.3, train_size=0.5, random_state=0),
        TimeSeriesSplit(3),
        RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
        PredefinedSplit([-1] * 50 + [0] * 30),
        [(np.arange(80) < 60, np.arange(80) >= 60)],
    ],
    ids=lambda cv: type(cv).__name__,
)
@pytest.mark.parametrize("estimator", [None, SVC()], ids=str)
def test_fit_supports_unusual_splitters(make_data, cv, estimator):
    X, y = make_data(column_count=6, informative_count=1)
    assert get_selected(make_selector(estimator, cv=cv, max_features=1).fit(X, y)) == [0]


@pytest.mark.parametrize("scoring", [None, "f1_macro", "neg_log_loss", "roc_auc_ovr", "accuracy"])
@pytest.mark.parametrize("estimator", [None, "naive_bayes", DecisionTreeClassifier()], ids=str)
def test_fit_supports_class_with_fewer_rows_than_folds(make_data, scoring, estimator):
    X, y = make_data(column_count=3, informative_count=1)
    y[:2] = 2
    assert np.isfinite(make_selector(estimator, scoring=scoring, cv=5).fit(X, y).search_score_)

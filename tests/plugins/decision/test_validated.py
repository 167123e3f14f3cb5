"""The default decision, through the selector."""

import pickle
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import fsevo
from fsevo import EvolutionarySelector, InputError
from fsevo.search import runner
from fsevo_plugins.decision import _validation

make_selector = partial(EvolutionarySelector, max_features=4, max_evaluations=300, random_state=0)


def make_linear_table(row_count=80, column_count=300, seed=0):
    """Twenty columns each shift a class by 0.8 standard deviations."""
    X, y = (
        np.random.default_rng(seed).normal(size=(row_count, column_count)),
        np.arange(row_count) % 2,
    )
    X[:, :20] += 0.8 * y[:, None]
    return X, y


def make_interaction_table(task="classification", row_count=160):
    """The target depends on the product of columns 2 and 5."""
    X = np.random.default_rng(0).normal(size=(row_count, 8))
    product = X[:, 2] * X[:, 5]
    return X, product if task == "regression" else (product > 0).astype(int)


TABLES = {"linear": make_linear_table, "evolutionary": make_interaction_table}
both_candidates = pytest.mark.parametrize("candidate", TABLES)


def get_columns(selector):
    return selector.get_support(indices=True).tolist()


def test_linear_candidate_usually_wins_on_weak_linear_signal():
    fits = [make_selector(max_features=10).fit(*make_linear_table(seed=seed)) for seed in range(10)]
    linear = [fit for fit in fits if fit.decision_.candidate == "linear"]
    assert len(linear) >= 8
    assert all(type(fit.estimator_).__name__ == "LinearClassifier" for fit in linear)
    assert np.mean([column < 20 for fit in linear for column in get_columns(fit)]) > 0.85


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("classification", {}),
        ("classification", {"estimator": SVC()}),
        ("classification", {"scoring": "roc_auc"}),
        ("classification", {"scoring": "neg_log_loss"}),
        ("classification", {"scoring": "average_precision", "max_evaluations": 60}),
        ("classification", {"scoring": make_scorer(f1_score), "max_evaluations": 60}),
        (
            "classification",
            {"scoring": lambda model, X, y: model.score(X, y), "max_evaluations": 60, "cv": 2},
        ),
        ("regression", {}),
        ("regression", {"scoring": "neg_mean_absolute_error"}),
    ],
)
def test_evolutionary_candidate_wins_on_an_interaction(task, settings):
    selector = make_selector(max_features=2, **settings).fit(*make_interaction_table(task))
    scores = selector.decision_.validation_scores
    assert (selector.decision_.candidate, get_columns(selector)) == ("evolutionary", [2, 5])
    assert scores["evolutionary"] > scores["linear"]


@pytest.mark.parametrize(
    "setting",
    [
        {"encoding": "index"},
        {"algorithm": "generational"},
        {"filter": "blend"},
        {"filter": None},
        {"initializer": "ranked"},
        {"selection": "tournament"},
        {"crossover": "common"},
        {"mutation": "swap"},
        {"fitness": "margin"},
    ],
    ids=str,
)
def test_explicit_search_plugin_makes_fittest_the_default_decision(setting):
    X, y = make_linear_table(column_count=40)
    named = make_selector(max_evaluations=60, **setting).fit(X, y)
    explicit = clone(named).set_params(decision="fittest").fit(X, y)
    assert (named.decision_.candidate, named.n_evaluations_) == ("fittest", 60)
    assert get_columns(named) == get_columns(explicit)
    assert clone(named).set_params(decision="validated").fit(X, y).decision_.candidate == "linear"


@pytest.mark.parametrize(
    ("estimator", "class_name"),
    [
        (SVC(C=3), "SVC"),
        ("logistic", "LogisticRegression"),
        ("kernel_ridge", "KernelRidgeClassifier"),
    ],
)
def test_given_estimator_is_the_fitted_estimator_when_linear_wins(estimator, class_name):
    selector = make_selector(estimator, max_features=10).fit(*make_linear_table())
    assert selector.decision_.candidate == "linear"
    assert type(selector.estimator_).__name__ == class_name


@both_candidates
def test_front_history_and_callbacks_describe_the_winner(candidate):
    events = []
    selector = make_selector(callbacks=[events.append]).fit(*TABLES[candidate]())
    assert selector.decision_.candidate == candidate
    assert [progress.generation for progress in events] == selector.history_.generation.tolist()
    assert events[-1].best_columns.tolist() == get_columns(selector)
    assert events[-1].n_evaluations == selector.n_evaluations_
    assert selector.front_.n_features.is_monotonic_increasing
    assert selector.front_.score.max() >= selector.search_score_
    stopped = make_selector(callbacks=[lambda progress: True]).fit(*TABLES[candidate]())
    assert (stopped.stop_reason_, len(stopped.history_)) == ("callback", 1)


@pytest.fixture
def searches(monkeypatch):
    """Each search's problem and result, in order."""
    records, run_search = [], runner.SearchRunner.run_search

    def record_search(self, is_final=False):
        records.append((self.job.problem, result := run_search(self, is_final)))
        return result

    monkeypatch.setattr(runner.SearchRunner, "run_search", record_search)
    return records


@pytest.mark.parametrize("budget", [1, 3, 70])
def test_max_evaluations_limits_each_search(searches, budget):
    make_selector(max_evaluations=budget).fit(*make_interaction_table())
    assert len(searches) > 1
    assert max(result.evaluation_count for _, result in searches) == budget


def test_fold_searches_end_when_only_a_callback_limits_the_fit():
    callbacks = [lambda progress: progress.generation == 2]
    selector = make_selector(max_features=None, max_evaluations=None, patience=None)
    X, y = make_interaction_table()
    X = np.hstack([X, np.random.default_rng(1).normal(size=(len(X), 20))])
    assert selector.set_params(callbacks=callbacks).fit(X, y).stop_reason_ == "callback"


def test_filter_is_repeated_on_each_folds_training_rows():
    row_counts = []

    class RecordingFilter:
        def importances(self, problem, rng):
            row_counts.append(problem.n_rows)
            return np.ones(problem.n_columns)

    make_selector(filter=RecordingFilter(), decision="validated").fit(*make_interaction_table())
    assert set(row_counts[:-1]) == {120}
    assert row_counts[-1] == 160


def test_validation_does_not_leak_between_rows_of_a_group():
    rng, groups = np.random.default_rng(0), np.arange(160) // 4
    X = rng.normal(size=(40, 30))[groups] + 0.05 * rng.normal(size=(160, 30))
    y = groups % 2
    leaking = make_selector().fit(X, y, groups=np.arange(160))
    assert leaking.decision_.validation_scores["evolutionary"] > 0.9
    assert max(make_selector().fit(X, y, groups).decision_.validation_scores.values()) < 0.75


@dataclass(frozen=True)
class FoldRecorder:
    folds: list

    def decide(self, searcher):
        self.folds.extend(searcher.split_rows(4))
        return fsevo.Choice(searcher.run_search())


def record_validation_folds(cv):
    make_selector(cv=cv, decision=FoldRecorder(folds := []), max_evaluations=1).fit(
        *make_linear_table(column_count=20)
    )
    return folds


def test_validation_folds_follow_a_time_ordered_cv():
    folds = record_validation_folds(TimeSeriesSplit(6))
    assert len(folds) == 4
    assert all(train.max() < test.min() for train, test in folds)


def test_validation_folds_keep_the_blocks_of_cv_whole():
    folds = record_validation_folds(KFold(10))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(80))
    assert not any(set(train // 8) & set(test // 8) for train, test in folds)


@pytest.mark.parametrize(
    "cv",
    [
        LeaveOneOut(),
        KFold(3),
        TimeSeriesSplit(3),
        ShuffleSplit(6, test_size=0.3, random_state=0),
        PredefinedSplit([-1] * 100 + [0] * 60),
        list(KFold(5).split(np.arange(160))),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_validation_finds_an_interaction_under_any_cv(cv):
    selector = make_selector(cv=cv, max_features=2).fit(*make_interaction_table())
    assert (get_columns(selector), selector.decision_.notes) == ([2, 5], ())


@pytest.mark.parametrize("heavy_half", [0, 1])
def test_decision_follows_sample_weights(heavy_half):
    X, product = make_interaction_table(row_count=240)
    half = np.arange(240) % 2
    y, weights = np.where(half, product, X[:, 0] > 0), np.where(half == heavy_half, 1, 1e-3)
    selector = make_selector(max_features=2).fit(X, y, sample_weight=weights)
    assert {2, 5} == set(get_columns(selector)) if heavy_half else 0 in get_columns(selector)


@pytest.mark.parametrize(
    ("y", "groups", "cause"),
    [
        (np.arange(8) % 2, None, "too few rows"),
        (np.linspace(0, 1, 4), None, "too few rows"),
        (np.arange(40) < 3, None, "Class True has too few rows"),
        (np.arange(42) % 2, np.arange(42) // 14, "too few groups"),
        (np.arange(40) < 8, np.arange(40) // 4, "Class True has too few groups"),
    ],
)
@pytest.mark.parametrize("max_features", [2, None])
def test_small_table_gives_the_linear_candidate_and_a_note(y, groups, cause, max_features):
    X = np.random.default_rng(0).normal(size=(len(y), 12))
    X[:, 7] += 30 * y
    selector = make_selector(max_features=max_features).fit(X, y, groups)
    assert selector.decision_.candidate == "linear"
    assert cause in selector.decision_.notes[0]
    assert 7 in get_columns(selector)


def test_estimator_that_needs_more_rows_than_a_fold_has_gets_a_note():
    selector = make_selector(KNeighborsClassifier(31), cv=10).fit(*make_linear_table(40, 30))
    assert selector.decision_.candidate == "linear"
    assert "n_neighbors" in selector.decision_.notes[0]


def test_estimator_that_fails_on_a_linear_column_is_an_error():
    class RejectsColumn(GaussianNB):
        def fit(self, X, y):
            if "c0" in X:
                raise ArithmeticError
            return super().fit(X, y)

    X, y = make_linear_table(column_count=20)
    X[:, 0] += 3 * y
    selector = make_selector(RejectsColumn(), max_evaluations=30, cv=2)
    with pytest.raises(InputError, match="every subset with column 'c0'"):
        selector.fit(pd.DataFrame(X).add_prefix("c"), y)


@pytest.mark.parametrize("seed", range(25))
def test_result_meets_random_constraints(seed):
    rng = np.random.default_rng(seed)
    X, y = make_linear_table(40, 24, seed)
    groups = np.split(rng.permutation(24)[:12], [2, 5, 9])
    costs, include = rng.integers(0, 6, 24), rng.choice(24, rng.integers(2)).tolist()
    min_size = int(rng.integers(1, 8))
    max_size, max_cost = (
        min_size + int(rng.integers(4, 7)),
        3 * min_size + int(rng.integers(14, 20)),
    )
    selector = make_selector(
        min_features=min_size,
        max_features=max_size,
        include=include,
        feature_groups=groups,
        costs=costs,
        max_cost=max_cost,
        max_evaluations=20,
    ).fit(X, y)
    for subset in [get_columns(selector), *selector.front_.features]:
        assert min_size <= len(subset) <= max_size
        assert costs[subset].sum() <= max_cost
        assert set(include) <= set(subset)
        assert all(len(set(group) & set(subset)) in (0, len(group)) for group in groups)


def test_sparse_table_gives_the_dense_result():
    X, y = make_linear_table()
    X[X < 0.5] = 0
    dense, compressed = (make_selector().fit(each, y) for each in (X, sparse.csr_array(X)))
    assert get_columns(dense) == get_columns(compressed)


def test_text_columns_and_missing_values_are_handled():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(90, 20))).add_prefix("c"), np.arange(90) % 3
    X["c3"] += 4 * (y == 0)
    X = X.mask(rng.random(X.shape) < 0.05).assign(site=np.where(y == 1, "north", "south"))
    selector = make_selector(max_features=2).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["c3", "site"]
    assert selector.estimator_.score(selector.transform(X), y) > 0.9


@both_candidates
def test_result_is_independent_of_n_jobs_and_survives_pickling(candidate):
    X, y = TABLES[candidate]()
    fits = [make_selector(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2)]
    fits[1] = pickle.loads(pickle.dumps(fits[1]))
    first, second = (fit.estimator_.predict_proba(fit.transform(X)) for fit in fits)
    assert np.array_equal(first, second)
    assert fits[0].decision_.explanation == fits[1].decision_.explanation


class CountingModel(GaussianNB):
    fit_counter, interrupt_at = count(), None

    def fit(self, X, y):
        if next(CountingModel.fit_counter) == CountingModel.interrupt_at:
            raise KeyboardInterrupt
        return super().fit(X, y)


@pytest.mark.parametrize("interrupt_at", [12, 40, 90])
def test_interrupted_fit_keeps_a_result_and_resumes_to_the_same_one(
    tmp_path, monkeypatch, interrupt_at
):
    X, y = make_linear_table(column_count=30)
    selector = make_selector(CountingModel(), max_evaluations=30, cv=2)
    monkeypatch.setattr(CountingModel, "fit_counter", count())
    expected, full_count = clone(selector).fit(X, y), next(CountingModel.fit_counter)

    monkeypatch.setattr(CountingModel, "fit_counter", count())
    monkeypatch.setattr(CountingModel, "interrupt_at", interrupt_at)
    with pytest.raises(KeyboardInterrupt):
        selector.set_params(journal=tmp_path / "journal").fit(X, y)
    assert (selector.stop_reason_, selector.support_.sum()) == ("interrupted", 4)

    selector.fit(X, y)
    assert selector.decision_.explanation == expected.decision_.explanation
    assert get_columns(selector) == get_columns(expected)
    assert next(CountingModel.fit_counter) < interrupt_at + full_count


def test_validation_stops_after_half_of_max_time(monkeypatch, searches):
    monkeypatch.setattr(_validation.Validation, "_get_elapsed_seconds", lambda self: 1.1)
    selector = make_selector(max_time=2).fit(*make_interaction_table())
    assert (selector.decision_.candidate, len(searches)) == ("linear", 1)
    assert "max_time" in selector.decision_.notes[0]


def test_tall_table_is_validated_on_a_sample_that_keeps_a_rare_class(searches):
    X, y = make_linear_table(row_count=24_000, column_count=3)
    y[:8] = 2
    make_selector(max_evaluations=2).fit(X, y)
    fold_problem = searches[1][0]
    assert 4800 < fold_problem.n_rows < 5200
    assert (fold_problem.y == 2).sum() == 6

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fsevo import EvolutionarySelector, InputError, assess
from fsevo.assessment import Rows, baselines, splits

FOLDS = StratifiedKFold(3, shuffle=True, random_state=1)


def test_assess_matches_cross_val_score_on_same_folds(make_selector, binary_data):
    selector, model = make_selector(GaussianNB(), min_features=3), LogisticRegression()
    assessment = assess(make_pipeline(StandardScaler(), selector, model), *binary_data, cv=FOLDS)

    def cross_validate_with(step):
        pipeline = make_pipeline(StandardScaler(), step, model)
        return cross_val_score(pipeline, *binary_data, cv=FOLDS, scoring="balanced_accuracy")

    by_fold = [
        cross_validate_with(clone(selector).set_params(random_state=n + 1))[n] for n in range(3)
    ]
    assert assessment.fold_scores == pytest.approx(by_fold)
    assert {
        name: assessment.baselines[name] for name in ("all_columns", "filter", "chance")
    } == pytest.approx(
        {
            "all_columns": cross_validate_with("passthrough").mean(),
            "filter": cross_validate_with(SelectKBest(k=3)).mean(),
            "chance": 0.5,
        }
    )
    assert assessment.interval[0] < assessment.score < assessment.interval[1]
    assert assessment.frequency["c0"] == 1
    assert assessment.frequency.sum() == pytest.approx(3)
    assert (
        json.loads(json.dumps(assessment.to_dict(), allow_nan=False))["score"] == assessment.score
    )


def test_assess_does_not_modify_pipeline(make_selector, binary_data):
    pipeline = make_pipeline(StandardScaler(), make_selector(GaussianNB()), GaussianNB())
    before = pickle.dumps(pipeline)
    assess(pipeline, *binary_data, cv=2)
    assert pickle.dumps(pipeline) == before


def test_assess_scores_grouped_noise_at_chance_level(make_selector):
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(30), 4)
    X = rng.normal(size=(30, 300))[patients] + 0.05 * rng.normal(size=(120, 300))
    assessment = assess(make_selector(), X, patients % 2, groups=patients)
    assert assessment.interval[0] < 0.5 < assessment.interval[1]
    assert "not worth it" in assessment.summary()
    assert assess(make_selector(), X, patients % 2, groups=np.arange(120)).score > 0.75


@pytest.mark.parametrize("container", [np.asarray, pl.DataFrame, sparse.coo_matrix])
def test_assess_gives_equal_results_for_every_container(make_selector, binary_data, container):
    X, y = binary_data
    selector = make_selector(LogisticRegression(), max_features=2, min_features=2)
    expected = assess(selector, X, y, cv=2)
    assessment = assess(selector, container(X.to_numpy()), list(y), cv=2)
    assert assessment.score == pytest.approx(expected.score)
    assert assessment.frequency.tolist() == expected.frequency.tolist()


def test_assess_keeps_labels_after_step_that_drops_columns(make_selector, binary_data):
    X, y = binary_data
    X.insert(0, "constant", 1.0)
    assessment = assess(make_pipeline(VarianceThreshold(), make_selector()), X, y, cv=2)
    assert assessment.frequency.index.tolist() == X.columns.tolist()
    assert assessment.frequency.idxmax() in ("c0", "c1")


def test_assess_gives_zero_stability_for_seeded_random_subsets(make_selector):
    X = np.random.default_rng(0).normal(size=(30, 200))
    random_selector = make_selector(
        filter="none", encoding="bit", initializer="random", max_features=None
    )
    assessment = assess(random_selector.set_params(max_evaluations=1), X, np.arange(30) % 2)
    assert abs(assessment.stability) < 0.15


def test_outer_folds_depend_only_on_assess_random_state(make_selector, binary_data):
    def list_test_rows(search_seed, outer_seed):
        assessment = assess(
            make_selector(random_state=search_seed), *binary_data, cv=2, random_state=outer_seed
        )
        return assessment.predictions.row.tolist()

    assert list_test_rows(0, 0) == list_test_rows(1, 0) != list_test_rows(0, 1)


@pytest.mark.parametrize("prefit", [False, True])
def test_assess_scores_selection_from_all_rows_on_test_rows(make_selector, binary_data, prefit):
    X, y = binary_data
    train, weights = np.arange(60) % 3 > 0, np.arange(1.0, 21)
    fitted = make_selector().fit(X[train], y[train])
    test = Rows(pd.concat([X[~train], X[1:2]]), [*y[~train], y[1]], sample_weight=[*weights, 9])
    selector = fitted if prefit else clone(fitted)
    assessment = assess(
        selector, X[train], y[train], test=test, prefit=prefit, cv=2 if prefit else None
    )
    predicted = fitted.estimator_.predict(X[~train].loc[:, fitted.support_])
    expected = balanced_accuracy_score(y[~train], predicted, sample_weight=weights)
    assert assessment.score == pytest.approx(expected)
    assert (assessment.kept_out, assessment.n_rows) == ([21], 20)
    assert (assessment.stability is not None) == prefit


def test_assess_passes_sample_weight_to_fit_and_metric(make_selector, binary_data):
    X, _ = binary_data
    y, weights = 3 * X.c0.to_numpy(), np.tile([1.0, 0.0], 30)
    y[weights == 0] = 50 * X.c5[weights == 0]
    assessment = assess(
        make_selector(Ridge(1e-6), max_features=1), X, y, sample_weight=weights, holdout=0.4
    )
    assert assessment.subsets == [["c0"]]
    assert assessment.score == pytest.approx(1)
    assert assessment.stability is assessment.frequency is None


@pytest.mark.parametrize("scoring", [None, "f1_macro", "roc_auc_ovr", "neg_log_loss"])
def test_assess_accepts_class_with_two_rows(make_selector, binary_data, scoring):
    X, y = binary_data
    y[:2] = "rare"
    assessment = assess(make_selector(GaussianNB(), scoring=scoring, max_evaluations=4), X, y, cv=3)
    assert np.isfinite([*assessment.interval, *assessment.baselines.values()]).all()
    assert len(assessment.baselines) == 5


def test_assess_rejects_class_with_one_row(make_selector, binary_data):
    X, y = binary_data
    y[0] = "solo"
    with pytest.raises(InputError, match="solo"):
        assess(make_selector(), X, y)


def test_assess_pools_leave_one_out_predictions(make_selector, binary_data):
    X = binary_data[0][:12]
    assessment = assess(
        make_selector(Ridge(), max_evaluations=3, cv=2), X, X.c0 + X.c1, cv=LeaveOneOut()
    )
    assert assessment.score == pytest.approx(
        r2_score(X.c0 + X.c1, assessment.predictions.predicted)
    )
    assert assessment.baselines["chance"] == pytest.approx(0)


def test_assess_infers_range_of_callable_metric(make_selector, binary_data):
    X, y = binary_data
    selector = make_selector(
        GaussianNB(), scoring=lambda m, X, y: m.score(X, y), max_evaluations=2, cv=2
    )
    assessment = assess(selector, X.add(20 * (y == "ill"), axis=0), y, cv=2)
    assert 0.8 < assessment.interval[0] < 0.95
    assert assessment.score == assessment.interval[1] == 1


def test_assess_accepts_metric_that_inspects_model(make_selector, binary_data):
    def score_with_size_penalty(model, X, y):
        return model.score(X, y) - 0.01 * model.coef_.size

    assessment = assess(
        make_selector(LogisticRegression(), scoring=score_with_size_penalty, max_evaluations=3),
        *binary_data,
        cv=2,
    )
    assert assessment.interval[0] < assessment.score < assessment.interval[1]
    assert '"Chance" was skipped' in assessment.summary()


def test_assess_restricts_selector_folds_to_training_rows(make_selector, binary_data, monkeypatch):
    X, y = binary_data
    inner_folds = list(KFold(4, shuffle=True, random_state=0).split(X))
    fit_plan, tested = EvolutionarySelector.fit_plan, []

    def record_folds(self, plan):
        problem = plan.job.problem
        tested.append([set(problem.table.index[test]) for _, test in problem.folds])
        return fit_plan(self, plan)

    monkeypatch.setattr(EvolutionarySelector, "fit_plan", record_folds)
    assess(make_selector(cv=inner_folds), X, y, cv=FOLDS)
    assert tested == [
        [set(test) & set(train) for _, test in inner_folds] for train, _ in FOLDS.split(X, y)
    ]


@pytest.mark.parametrize("mode", ["nested", "test", "prefit"])
def test_assess_plans_each_row_set_once(make_selector, binary_data, monkeypatch, mode):
    X, y = binary_data
    selector = make_selector(decision="fittest").fit(X[::2], y[::2])
    plan, row_counts = EvolutionarySelector.plan, []

    def record_row_count(self, X, *args):
        row_counts.append(len(X))
        return plan(self, X, *args)

    monkeypatch.setattr(EvolutionarySelector, "plan", record_row_count)
    monkeypatch.setattr(splits, "infer_row_structure", None)  # the plan's structure is reused
    test = None if mode == "nested" else (X[1::2], y[1::2])
    assess(selector, X[::2], y[::2], groups=range(30), cv=3, test=test, prefit=mode == "prefit")
    assert row_counts[0] == 30
    assert (len(row_counts), sum(row_counts[1:])) == (4, 60)


def test_assess_skips_baselines_above_cell_limit(make_selector, binary_data, monkeypatch):
    monkeypatch.setattr(baselines, "_MAX_CELLS", 200)
    assessment = assess(make_selector(), *binary_data, cv=2)
    assert list(assessment.baselines) == ["elastic_net", "filter", "chance"]
    assert "too much memory" in assessment.notes[0]


def test_assess_is_reproducible_with_unseeded_estimator(make_selector, binary_data):
    selector = make_selector(ExtraTreesClassifier(1), max_evaluations=2, cv=2)
    assert (
        assess(selector, *binary_data, cv=2).to_dict()
        == assess(selector, *binary_data, cv=2).to_dict()
    )


def test_assess_rejects_estimator_without_selector(binary_data):
    with pytest.raises(InputError, match="needs an EvolutionarySelector"):
        assess(GaussianNB(), *binary_data)

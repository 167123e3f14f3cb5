import pickle
import traceback

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fsevo

X, Y = load_iris(return_X_y=True)
CV = StratifiedKFold(3)


class NegatedScoreModel(GaussianNB):
    def score(self, X, y):
        return -super().score(X, y)


class FailingModel(GaussianNB):
    def fit(self, X, y):
        raise ZeroDivisionError("in the user's code")


@pytest.mark.parametrize(
    ("model", "scoring"),
    [
        (DecisionTreeClassifier(random_state=0), None),
        (DecisionTreeRegressor(random_state=0), "neg_mean_absolute_error"),
        (RandomForestClassifier(3, random_state=0), "roc_auc_ovo"),
        (NegatedScoreModel(), None),
        (DecisionTreeClassifier(random_state=0), lambda model, X, y: model.get_depth()),
    ],
)
@pytest.mark.parametrize("requires_loss", [False, True])
def test_general_matches_cross_val_score(model, scoring, requires_loss, make_job, run_evaluator):
    [actual] = run_evaluator(
        "general", make_job(model, X, Y, CV, scoring=scoring, requires_loss=requires_loss), [[0, 1]]
    )
    assert actual.score == pytest.approx(
        cross_val_score(model, X[:, :2], Y, cv=CV, scoring=scoring).mean()
    )
    assert np.isfinite(actual.loss) == requires_loss


def test_general_preserves_dataframe_dtypes(make_job, run_evaluator):
    frame = pd.DataFrame({"noise": X[:, 0], "kind": pd.Categorical(Y), "unused": 0.0})
    encoder = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_include="category"))
    )
    job = make_job(make_pipeline(encoder, LogisticRegression()), frame, Y, CV)
    assert run_evaluator("general", job, [[0, 1]])[0].score == 1


def test_general_scores_pooled_folds_together(make_job, run_evaluator):
    rows, y = X[::6, :2], Y[::6]
    proba = cross_val_predict(GaussianNB(), rows, y, cv=LeaveOneOut(), method="predict_proba")
    expected = {
        "neg_log_loss": -log_loss(y, proba),
        "f1_macro": f1_score(y, proba.argmax(1), average="macro"),
    }
    for scoring, score in expected.items():
        job = make_job(GaussianNB(), rows, y, LeaveOneOut(), scoring=scoring, pooled=True)
        assert run_evaluator("general", job, [[0, 1]])[0].score == pytest.approx(score)


def test_general_passes_weights_to_final_step_and_metric(make_job, run_evaluator):
    weights, scores = np.random.default_rng(0).exponential(size=150) ** 2, []
    model = make_pipeline(StandardScaler(), GaussianNB())
    for train, test in CV.split(X, Y):
        model.fit(X[train, :2], Y[train], gaussiannb__sample_weight=weights[train])
        scores.append(model.score(X[test, :2], Y[test], sample_weight=weights[test]))
    [actual] = run_evaluator("general", make_job(model, X, Y, CV, weights), [[0, 1]])
    assert actual.score == pytest.approx(np.mean(scores))


def test_check_weights_rejects_estimator_without_sample_weight(make_job, run_evaluator):
    with pytest.raises(fsevo.InputError, match="KNeighborsClassifier takes no sample_weight"):
        run_evaluator("general", make_job(KNeighborsClassifier(), X, Y, CV, np.ones(150)), [])


def test_general_seeds_unseeded_estimator_by_subset(make_job, run_evaluator):
    model = make_pipeline(DecisionTreeClassifier())
    job = make_job(model, X, Y, CV, scoring=lambda fitted, X, y: fitted[-1].random_state, seed=3)
    scores = [each.score for each in run_evaluator("general", job, [[0], [1]])]
    assert scores == [job.seed_for([0]), job.seed_for([1])]
    assert model[-1].random_state is None


def test_general_counts_unfitted_class_as_misclassified(make_job, run_evaluator):
    [actual] = run_evaluator(
        "general", make_job(GaussianNB(), X, Y, KFold(3), requires_loss=True), [[2, 3]]
    )
    assert actual.score == 0
    assert actual.loss == pytest.approx(np.log1p(2 * np.exp(0.5)))


def test_general_failure_keeps_traceback_after_pickling(make_job, run_evaluator):
    [actual] = pickle.loads(
        pickle.dumps(run_evaluator("general", make_job(FailingModel(), X, Y, CV), [[0]]))
    )
    assert np.isnan(actual.score)
    assert "raise ZeroDivisionError" in "".join(traceback.format_exception(actual.error))


def test_general_logs_each_warning_category_once(make_job, run_evaluator, caplog):
    run_evaluator("general", make_job(LogisticRegression(max_iter=1), X, Y, CV), [[0], [1], [2]])
    assert caplog.text.count("ConvergenceWarning") == 1

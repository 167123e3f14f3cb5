"""Columns keep their identity and type from the caller's table to the estimator."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fsevo import EvolutionarySelector, InputError, assess


def make_selector(estimator=None, **settings):
    defaults = {"filter": "anova", "max_features": 3, "max_evaluations": 40, "random_state": 0}
    return EvolutionarySelector(estimator, **defaults | settings)


@pytest.fixture
def frame_and_target(make_data):
    X, y = make_data(column_count=8)
    return pd.DataFrame(X).add_prefix("g"), y


@pytest.mark.parametrize("labels", [range(1, 9), range(8, 0, -1), np.arange(8) * 2.0])
def test_outputs_name_columns_by_numeric_label(labels, frame_and_target):
    X, y = frame_and_target[0].set_axis(labels, axis=1), frame_and_target[1]
    selector = make_selector(include=[4], max_features=1)
    assert selector.fit(X, y).get_feature_names_out().tolist() == [4]
    assert selector.front_.features.tolist() == [[4]]
    np.testing.assert_array_equal(selector.transform(X), X[[4]])
    assert assess(selector, X, y, cv=2).subsets == [[4], [4]]


def test_include_rejects_position_if_labels_are_numeric(frame_and_target):
    with pytest.raises(InputError, match="numeric labels"):
        make_selector(include=[0]).fit(
            frame_and_target[0].set_axis(range(1, 9), axis=1), frame_and_target[1]
        )


@pytest.mark.parametrize("estimator", [None, GaussianNB()])
@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.map(lambda value: Decimal(str(value))),
        lambda X: X.map(lambda value: Decimal(str(value))).to_numpy(),
        lambda X: pl.from_pandas(X).cast(pl.Decimal(12, 6)),
        lambda X: X.astype(object),
    ],
)
def test_assess_treats_decimals_as_numeric(convert, estimator):
    X, y = load_wine(return_X_y=True, as_frame=True)
    expected, actual = (assess(make_selector(estimator), each, y, cv=2) for each in (X, convert(X)))
    assert actual.score == pytest.approx(expected.score)


def test_fit_treats_durations_as_numeric(frame_and_target):
    X, y = frame_and_target
    expected = make_selector().fit(X, y)
    actual = make_selector().fit(X.assign(g0=pd.to_timedelta(X["g0"], unit="D")), y)
    assert actual.support_.tolist() == expected.support_.tolist()
    assert actual.search_score_ == pytest.approx(expected.search_score_)


@pytest.mark.parametrize(
    "estimator",
    [
        HistGradientBoostingClassifier(categorical_features=[0]),
        HistGradientBoostingClassifier(monotonic_cst={"g1": 1}),
        DecisionTreeClassifier(monotonic_cst=[1, 0, 0, 0, 0, 0, 0, 0]),
        make_pipeline(make_column_transformer((StandardScaler(), [0, 1])), GaussianNB()),
        make_pipeline(make_column_transformer((StandardScaler(), ["g5"])), GaussianNB()),
    ],
)
def test_fit_rejects_estimator_parameter_that_references_columns(estimator, frame_and_target):
    with pytest.raises(InputError, match=r"refers to columns.*include"):
        make_selector(estimator).fit(*frame_and_target)


def test_fit_accepts_estimator_parameter_that_references_included_column(frame_and_target):
    scaler = make_column_transformer((StandardScaler(), ["g5"]), remainder="passthrough")
    selector = make_selector(make_pipeline(scaler, GaussianNB()), include=["g5"]).fit(
        *frame_and_target
    )
    assert "g5" in selector.get_feature_names_out()


def test_fit_rejects_estimator_that_requires_specific_column(frame_and_target):
    class ColumnDependentEstimator(GaussianNB):
        def fit(self, X, y):
            return super().fit(X.assign(g5=X["g5"]), y)

    with pytest.raises(InputError, match=r"without column 'g5'.*include"):
        make_selector(ColumnDependentEstimator()).fit(*frame_and_target)


@pytest.mark.parametrize("settings", [{}, {"filter": "auto"}])
def test_fit_names_text_column_that_estimator_rejects(settings, frame_and_target):
    X, y = frame_and_target
    X = X.assign(site=np.where(y ^ (np.arange(80) % 9 == 0), "north", "south"))
    with pytest.raises(InputError, match="'site'"):
        make_selector(LogisticRegression(), **settings).fit(X, y)

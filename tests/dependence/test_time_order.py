"""A target that drifts is tested on rows that are later than the training rows."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit

from fsevo import assess
from fsevo.assessment import split
from fsevo.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fsevo.ExcludedColumnWarning")


def is_chronological(folds, times):
    return all(times[train].max() < times[test].min() for train, test in folds)


@pytest.mark.parametrize("date_format", [None, "%Y-%m-%d", "%d/%m/%y", "%m/%d/%Y", "%d %b %Y"])
def test_folds_follow_dates_of_shuffled_rows(date_format, random_walks, selector):
    frame = random_walks.sample(frac=1, random_state=0)
    times = frame.index.to_numpy()
    if date_format:
        frame["date"] = frame["date"].dt.strftime(date_format)
    X, y = frame.drop(columns="target"), frame["target"]
    assert is_chronological(selector.plan(X, y).job.problem.folds, times)
    assert is_chronological(split((X, y), "regression").folds, times)
    assert is_chronological(split((X, y), "regression", holdout=0.2).folds, times)


@pytest.mark.parametrize("form", ["column", "index", "undated"])
def test_assess_scores_unrelated_series_at_chance_level(form, random_walks, selector):
    frame = {
        "column": random_walks,
        "index": random_walks.set_index("date"),
        "undated": random_walks.drop(columns="date"),
    }[form]
    assessment = assess(selector, frame.drop(columns="target"), frame["target"])
    assert not assessment.beats_chance
    assert "later" in assessment.summary()


def test_assess_orders_outer_folds_for_time_series_cv(make_data, selector):
    X, y = make_data(row_count=120, column_count=4, task="regression")
    assessment = assess(selector.set_params(cv=TimeSeriesSplit(3)), X, y)
    assert assessment.predictions["row"].tolist() == list(range(20, 120))
    assert assessment.predictions["fold"].is_monotonic_increasing
    assert assessment.beats_chance


def test_split_ignores_dates_without_target_autocorrelation(make_data, selector):
    X, y = make_data(row_count=120, task="regression")
    frame = pd.DataFrame(X).add_prefix("g")
    dated = frame.assign(date=pd.date_range("2021-01-01", periods=120))
    np.testing.assert_equal(
        split((dated, y), "regression").folds, split((X, y), "regression").folds
    )


def test_main_orders_rows_by_date(random_walks, tmp_path, capsys):
    random_walks.sample(frac=1, random_state=0).to_csv(tmp_path / "t.csv", index=False)
    overrides = [
        "filter=anova",
        "max_evaluations=20",
        "report=false",
        f"hydra.run.dir={tmp_path}/run",
    ]
    assert main([f"data.path={tmp_path}/t.csv", *overrides]) == 0
    assert "in the order of 'date'" in capsys.readouterr().out
    assert json.loads((tmp_path / "run/result.json").read_text())["heldout_score"] < 0

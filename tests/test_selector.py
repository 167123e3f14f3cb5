import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

import fsevo
from fsevo import EvolutionarySelector, InputError
from fsevo.core.task_inference import infer_task


class UnreachableFilter:
    def importances(self, problem, rng):
        raise AssertionError("the filter ran before validation finished")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoding": "bits"}, "Did you mean 'bit'"),
        ({"estimator": "svn"}, "no classifier named 'svn'"),
        ({"algorithm": 3}, "is no algorithm plugin"),
        ({"mutation": "bit_flip"}, "does not fit the encoding 'index'. These do: .*swap"),
        ({"min_features": 5, "max_features": 4}, "above max_features"),
        ({"min_features": 41}, "40 columns"),
        ({"max_features": 0}, "max_features=0"),
        ({"max_features": 0.5}, "an integer"),
        ({"include": ["C3"]}, "Did you mean 'c3'"),
        ({"include": [40]}, "from 0 to 39"),
        ({"include": [1, 2, 3], "max_features": 2}, r"max_features=2 and include \(3 columns\)"),
        ({"feature_groups": [[1, 2], [2, 3]]}, "'c2' is in two"),
        ({"feature_groups": [1, 2]}, "list of lists"),
        ({"costs": [1] * 39, "max_cost": 3}, "39 numbers"),
        ({"costs": [1] * 40}, "both, or neither"),
        ({"costs": [2] * 40, "max_cost": 1}, "max_cost=1"),
        ({"costs": [-1] * 40, "max_cost": 1}, "0 or more"),
        ({"initial_subsets": [1, 2]}, "list of lists"),
        ({"scoring": "acuracy"}, "Did you mean 'accuracy'"),
        ({"scoring": ["f1", "accuracy"]}, "one metric"),
        ({"cv": 1}, "too few folds"),
        ({"cv": []}, "no folds"),
        ({"task": "ranking"}, "must be 'auto'"),
        ({"task": "regression", "estimator": SVC()}, "estimator is for classification"),
        ({"max_time": -1}, "seconds"),
        ({"max_evaluations": None, "patience": None}, "Nothing would end"),
        ({"evaluator": "kernel_ridge", "estimator": Ridge()}, "cannot score Ridge"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_fit_rejects_invalid_settings_before_filtering(make_data, settings, message):
    X, y = make_data()
    frame = pd.DataFrame(X).add_prefix("c")
    with pytest.raises(InputError, match=message) as raised:
        EvolutionarySelector(filter=UnreachableFilter(), **settings).fit(frame, y)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("y", "scoring", "message"),
    [
        (["a"] * 80, None, "only one class, 'a'"),
        (["a"] * 40 + ["b"] * 39 + ["odd"], None, "single row.*'odd'"),
        ([0.5] * 80, None, "nothing to predict"),
        ([0, 1] * 39 + [np.nan] * 2, None, "row 78"),
        ([0, 1] * 30, None, "80 rows"),
        ([0, 1, 2, 3] * 20, "f1", "does not suit"),
        (np.linspace(0, 1, 80), "accuracy", "does not suit"),
    ],
)
def test_fit_rejects_invalid_target(make_data, y, scoring, message):
    with pytest.raises(InputError, match=message):
        EvolutionarySelector(filter=UnreachableFilter(), scoring=scoring).fit(make_data()[0], y)


def test_fit_reports_position_of_infinite_value(make_data):
    X, y = make_data()
    X[4, 9] = -np.inf
    with pytest.raises(InputError, match="row 4, column 9"):
        EvolutionarySelector().fit(X, y)


def test_plugin_rejects_invalid_or_unknown_field():
    with pytest.raises(
        InputError, match=r"crossover_rate=1\.5 is invalid.*less than or equal to 1"
    ):
        fsevo.plugin("algorithm", "generational", crossover_rate=1.5)
    with pytest.raises(InputError, match="no field 'sise'"):
        fsevo.plugin("selection", "tournament", sise=2)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b"], "classification"),
        ([0.0, 1.0] * 10, "classification"),
        (list(range(40)) * 10, "classification"),
        ([0.5, 1.0] * 10, "regression"),
        (list(range(100, 160)), "regression"),
    ],
)
def test_infer_task_matches_target_type(y, task):
    assert infer_task(y) == task


def test_infer_task_rejects_ambiguous_target():
    with pytest.raises(InputError, match="task='regression'"):
        infer_task(np.random.default_rng(0).poisson(60, 200))

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

import fsevo


@pytest.mark.parametrize("class_count", [0, 2, 4])
def test_trees_importances_match_scikit_learn(make_data, class_count):
    X, y = make_data(row_count=100, column_count=9, task="regression")
    X[:, 4], X[:, 5] = 1, X[:, 5] > 1
    y = y.argsort().argsort() * class_count // 100 if class_count else y
    weights = np.random.default_rng(0).uniform(0.1, 2, 100)
    forest_class = ExtraTreesClassifier if class_count else ExtraTreesRegressor
    forest = forest_class(1000, max_features="sqrt", random_state=0).fit(X, y, weights)
    problem = fsevo.EvolutionarySelector().plan(X, y, sample_weight=weights).job.problem
    importances = fsevo.plugin("filter", "trees", trees=1000).importances(
        problem, np.random.default_rng(0)
    )
    assert importances == pytest.approx(forest.feature_importances_, abs=0.015)

import numpy as np
import pytest

import fsevo


@pytest.mark.parametrize(
    ("name", "fields", "classifier_name", "regressor_name"),
    [
        ("svm", {"C": 3, "gamma": "auto"}, "SVC", "SVR"),
        ("knn", {"n_neighbors": 3}, "KNeighborsClassifier", "KNeighborsRegressor"),
        ("ridge", {"alpha": 0.1}, "RidgeClassifier", "Ridge"),
        ("forest", {"n_estimators": 7}, "RandomForestClassifier", "RandomForestRegressor"),
        ("logistic", {"max_iter": 3}, "LogisticRegression", None),
        ("lda", {"shrinkage": "auto"}, "LinearDiscriminantAnalysis", None),
        ("naive_bayes", {"var_smoothing": 0.1}, "GaussianNB", None),
    ],
)
def test_build_returns_scikit_learn_estimator_with_fields(
    make_data, name, fields, classifier_name, regressor_name
):
    plugin = fsevo.plugin("classifier", name, **fields)
    for task, expected in [("classification", classifier_name), ("regression", regressor_name)]:
        if expected is None:
            with pytest.raises(fsevo.InputError, match=f"'{name}' does not support regression"):
                fsevo.EvolutionarySelector(plugin).plan(*make_data(task=task))
        else:
            model = plugin.build(task)
            assert (type(model).__module__[:8], type(model).__name__) == ("sklearn.", expected)
            assert fields.items() <= model.get_params().items()


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("svm", {"C": np.float32(2), "gamma": 1, "class_weight": {0: 1, 1: 2.5}}),
        ("svm", {"kernel": lambda first, second: first @ second.T}),
        ("knn", {"n_neighbors": np.int64(3), "weights": np.ones_like, "p": np.inf}),
        ("ridge", {"alpha": [2]}),
        ("ridge", {"alpha": np.array([2.0])}),
        ("forest", {"n_estimators": 2, "min_samples_leaf": 0.1, "random_state": None}),
        ("forest", {"n_estimators": 2, "random_state": np.random.RandomState(0)}),
        ("logistic", {"C": np.inf, "class_weight": {0: 1, 1: 2}}),
        ("lda", {"shrinkage": 1}),
    ],
)
def test_plugin_accepts_scikit_learn_parameter_types(make_data, name, fields):
    X, y = make_data(column_count=3)
    model = fsevo.plugin("classifier", name, **fields).build("classification")
    assert model.fit(X, y).score(X, y) > 0.5

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet, LogisticRegression, MultiTaskElasticNet, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from fsevo import EvolutionarySelector, assess
from fsevo.assessment.linear_baselines import fit_tuned_ridge, select_by_elastic_net


def make_table(class_count, column_count=150, noise=1.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, column_count))
    y = X[:, :6] @ 0.8 ** np.arange(6) + noise * rng.normal(size=60)
    return X, y.argsort().argsort() * class_count // 60 if class_count else y


def make_job(X, y):
    return EvolutionarySelector(random_state=0).plan(X, y).job


@pytest.mark.parametrize("class_count", [0, 2, 3])
def test_fit_tuned_ridge_matches_scikit_learn_on_unprojected_table(class_count):
    X, y = make_table(class_count)
    tuned, new_X = fit_tuned_ridge(make_job(X, y)), np.random.default_rng(1).normal(size=X.shape)
    alpha = tuned[-1].alpha
    model = (
        LogisticRegression(alpha=alpha, class_weight="balanced") if class_count else Ridge(alpha)
    )
    expected = make_pipeline(StandardScaler(), model).fit(X, y)
    method = "predict_proba" if class_count else "predict"
    assert getattr(tuned, method)(new_X) == pytest.approx(
        getattr(expected, method)(new_X), abs=0.02
    )


def test_fit_tuned_ridge_penalty_increases_with_noise():
    precise, noisy = (fit_tuned_ridge(make_job(*make_table(0, 20, noise))) for noise in (0.01, 30))
    assert noisy[-1].alpha > 100 * precise[-1].alpha


@pytest.mark.parametrize("class_count", [0, 2, 3])
def test_select_by_elastic_net_matches_scikit_learn_support(class_count):
    X, y = make_table(class_count)
    targets = scale(y) if not class_count else y if class_count == 2 else np.eye(3)[y]
    model_class = MultiTaskElasticNet if class_count == 3 else ElasticNet
    supports = (
        np.flatnonzero(np.atleast_2d(model_class(alpha).fit(scale(X), targets).coef_).any(axis=0))
        for alpha in np.geomspace(2, 0.05, 200)
    )
    expected = next(support for support in supports if len(support) >= 5)
    columns = select_by_elastic_net(make_job(X, y).problem, np.arange(150), len(expected))
    assert sorted(columns) == expected.tolist()


def test_verdict_names_baseline_with_higher_score(make_selector):
    X, y = np.random.default_rng(0).normal(size=(100, 200)), np.arange(100) % 2
    assessment = assess(make_selector(max_features=2), X + 0.8 * y[:, None], y)
    assert assessment.baselines["linear"] > 0.95
    assert assessment.comparison.interval[1] < 0
    assert "is clearly ahead" in assessment.verdict
    assert "worth it" not in assessment.summary()


def test_paired_interval_is_zero_for_equal_predictions(make_selector, binary_data):
    X, y = binary_data
    assessment = assess(make_selector(LogisticRegression(alpha=5), min_features=1), X[["c0"]], y)
    assert assessment.baselines["all_columns"] == assessment.score
    X = X[["c0"]].add(50 * (y == "ill"), axis=0)
    assert assess(make_selector(), X, y).comparison.interval == (0, 0)


def test_same_size_baselines_contain_included_columns(make_selector, binary_data):
    X, y = binary_data
    assessment = assess(make_selector(include=["c7", "c8"], max_features=2), X, y)
    assert assessment.baselines["filter"] == assessment.score
    assert assessment.baselines["elastic_net"] < 0.7 < assessment.baselines["linear"]

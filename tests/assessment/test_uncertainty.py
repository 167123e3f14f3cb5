import numpy as np
import pytest
from scipy import stats
from sklearn.base import is_classifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold

from fsevo import Dataset, EvolutionarySelector, assess
from fsevo.assessment.fold_scoring import FoldPredictions, FoldScorer
from fsevo.assessment.uncertainty import compute_interval, compute_stability


def compute_model_interval(model, X, y, metric, clusters=None, fold_count=5):
    """Return the interval for a fixed model, whose true score is known."""
    test_rows = [rows for _, rows in KFold(5, shuffle=True, random_state=0).split(X)]
    test_rows = test_rows if fold_count > 1 else [np.arange(len(y))]
    data = Dataset(X, y, task="classification" if is_classifier(model) else "regression")
    scorer = FoldScorer(get_scorer(metric), data, test_rows, needs_only_predictions=True)
    folds = [FoldPredictions(model, X[rows]).precompute_responses() for rows in test_rows]
    clusters = np.arange(len(y)) if clusters is None else clusters
    train_size = 0.8 * len(y) if fold_count > 1 else None
    return compute_interval(scorer, folds, clusters, train_size, metric, chance_score=-1.0)


@pytest.fixture(scope="module")
def sign_classifier():
    return LogisticRegression().fit([[-1], [1]], [0, 1])


def make_rows(row_count, error_count):
    y = np.arange(row_count) % 2
    X = 2.0 * y[:, None] - 1
    X[:error_count] *= -1
    return X, y


@pytest.mark.parametrize("error_count", [0, 3, 40, 100])
def test_compute_interval_approximates_wilson_for_test_accuracy(sign_classifier, error_count):
    expected = stats.binomtest(200 - error_count, 200).proportion_ci(0.9, "wilson")
    actual = compute_model_interval(
        sign_classifier, *make_rows(200, error_count), "accuracy", fold_count=1
    )
    assert actual == pytest.approx(expected, abs=0.012)


def test_compute_interval_widens_for_overlapping_folds_and_clusters(sign_classifier):
    X, y = make_rows(200, 40)
    test_width = np.ptp(compute_model_interval(sign_classifier, X, y, "accuracy", fold_count=1))
    assert np.ptp(compute_model_interval(sign_classifier, X, y, "accuracy")) > 1.4 * test_width
    assert (
        np.ptp(compute_model_interval(sign_classifier, X, y, "accuracy", np.arange(200) // 10, 1))
        > 2.5 * test_width
    )


@pytest.mark.parametrize("metric", ["balanced_accuracy", "roc_auc", "f1", "matthews_corrcoef"])
def test_compute_interval_ends_at_one_for_perfect_classification(sign_classifier, metric):
    low, high = compute_model_interval(sign_classifier, *make_rows(40, 0), metric)
    assert 0.6 < low < 0.95
    assert high == 1


@pytest.mark.parametrize(("metric", "maximum"), [("r2", 1), ("neg_mean_squared_error", 0)])
@pytest.mark.parametrize("noise", [0, 0.01, 3])
def test_compute_interval_stays_below_regression_metric_maximum(metric, maximum, noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 1))
    model = LinearRegression().fit(X, X[:, 0])
    low, high = compute_model_interval(model, X, X[:, 0] + noise * rng.normal(size=30), metric)
    assert low < high <= maximum


def test_compute_stability_is_one_for_equal_and_zero_for_random_subsets():
    rng = np.random.default_rng(0)
    masks = rng.permuted(np.tile(np.arange(500) < 100, (40, 1)), axis=1)
    assert compute_stability(masks.mean(axis=0), 40, 500) == pytest.approx(0, abs=0.01)
    assert (
        compute_stability(masks[0].astype(float), 5, 500)
        == compute_stability(np.ones(4), 5, 4)
        == 1
    )
    # Two subsets of one size: Kuncheva's index, (shared * d - k^2) / (k * (d - k)).
    assert compute_stability(np.array([1, 1, 0.5, 0.5]), 2, 10) == pytest.approx(11 / 21)


def test_interval_covers_regression_score_of_selection_from_all_rows():
    def is_covered(seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2070, 300))
        y = 2 * X[:, :4].sum(axis=1) + 1.5 * rng.normal(size=len(X))
        selector = EvolutionarySelector(
            LinearRegression(),
            filter="anova",
            max_features=5,
            max_evaluations=30,
            random_state=seed,
        ).fit(X[:70], y[:70])
        low, high = assess(selector, X[:70], y[:70], prefit=True, random_state=seed).interval
        return low <= selector.estimator_.score(selector.transform(X[70:]), y[70:]) <= high

    assert np.mean([is_covered(seed) for seed in range(40)]) >= 0.85

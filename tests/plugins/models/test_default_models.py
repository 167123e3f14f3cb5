import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import iqr
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.preprocessing import scale

import fsevo
from fsevo import EvolutionarySelector
from fsevo_plugins._models.scaling import AsinhScaler


def build_model(name, task="classification", **fields):
    return fsevo.plugin("classifier", name, **fields).build(task)


def test_asinh_scaler_matches_its_formula_and_ignores_units():
    X = np.random.default_rng(0).lognormal(size=(41, 5))
    expected = scale(np.arcsinh((X - np.median(X, axis=0)) / (2 * iqr(X, axis=0) / 1.349)))
    assert AsinhScaler(2).fit_transform(X) == pytest.approx(expected)
    assert AsinhScaler(2).fit(1e9 * X - 7).transform(1e9 * X - 7) == pytest.approx(expected)


def test_asinh_scaler_recovers_the_logarithm_of_a_shifted_log_normal_column():
    latent = np.random.default_rng(0).normal(size=(2001, 2))
    X = np.column_stack([50 + np.exp(1.5 * latent[:, 0]), latent[:, 1]])
    scaled = AsinhScaler(1e3, log_skewed=True).fit_transform(X)
    assert np.corrcoef(scaled[:, 0], latent[:, 0])[0, 1] > 0.99
    assert scaled[:, 1] == pytest.approx(scale(latent[:, 1]), abs=1e-4)


@pytest.mark.parametrize("row_count", [9, 130, 1001])
def test_asinh_scaler_result_for_a_column_is_independent_of_the_others(row_count):
    X = np.random.default_rng(0).poisson([0, 0.1, 3, 900], size=(row_count, 4)).astype(float)
    alone = np.hstack([AsinhScaler(2).fit_transform(X[:, [column]]) for column in range(4)])
    assert np.array_equal(AsinhScaler(2).fit_transform(X), alone)
    assert not alone[:, 0].any()


@pytest.mark.parametrize("column_count", [5, 90])
def test_linear_regressor_is_ridge_on_columns_scaled_by_correlation(make_data, column_count):
    X, y = make_data(row_count=40, column_count=column_count, task="regression")
    weights = np.linspace(0.5, 1.5, 40)
    inputs = scale(X)
    scales = abs(np.cov(inputs.T, y, aweights=weights)[-1, :-1])
    inputs *= scales / scales.max()
    expected = Ridge(0.3 * 40).fit(inputs, y, weights).predict(inputs)
    model = build_model("linear", "regression", asinh_width=1e6).fit(X, y, weights)
    assert model.predict(X) == pytest.approx(expected)


@pytest.mark.parametrize("balanced", [True, False])
def test_linear_classifier_without_ridge_is_discriminant_analysis(balanced):
    y = np.repeat([0, 1, 2], [10, 20, 30])
    X = np.random.default_rng(0).normal(size=(60, 4)) + y[:, None] * [1, 0.5, 1, 0.3]
    equalized = np.repeat(np.arange(60), np.array([6, 3, 2])[y])
    model = build_model("linear", ridge=1e-8, balanced=balanced).fit(X, y)
    inputs = model.scaler_.transform(X)
    reference = LinearDiscriminantAnalysis(solver="lsqr").fit(inputs[equalized], y[equalized])
    expected = reference.predict_proba(inputs) * (1 if balanced else np.bincount(y))
    assert model.predict_proba(X) == pytest.approx(
        expected / expected.sum(1, keepdims=True), abs=1e-5
    )


def draw_cohort(row_count, shift, prevalence, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(row_count, 200)), (np.arange(row_count) < prevalence * row_count) * 1
    X[:, :5] += shift * y[:, None]
    return X, y


@pytest.mark.parametrize("shift", [0.0, 0.5, 1.5])
@pytest.mark.parametrize(("scoring", "prevalence"), [(None, 0.5), ("accuracy", 0.2)])
def test_default_probabilities_are_calibrated_for_the_stated_prior(shift, scoring, prevalence):
    excess_losses, mean_probabilities = [], []
    for seed in range(4):
        selector = EvolutionarySelector(
            scoring=scoring, max_features=10, max_evaluations=100, random_state=0
        ).fit(*draw_cohort(200, shift, 0.2, seed))
        X, y = draw_cohort(3000, shift, prevalence, 100)
        logits = selector.estimator_.decision_function(selector.transform(X))
        offset = np.log(prevalence / (1 - prevalence))
        recalibrated = (expit(offset + slope * (logits - offset)) for slope in np.arange(30) / 10)
        best_loss = min(log_loss(y, each) for each in recalibrated)
        excess_losses.append(log_loss(y, expit(logits)) - best_loss)
        mean_probabilities.append(expit(logits).mean())
    assert np.mean(excess_losses) < 0.04
    assert np.mean(mean_probabilities) == pytest.approx(prevalence, abs=0.05)
    assert (
        "equal class priors" if scoring is None else "prevalence"
    ) in selector.decision_.explanation


@pytest.mark.parametrize("name", ["linear", "kernel_ridge"])
@pytest.mark.parametrize("seed", range(5))
def test_model_is_not_confidently_wrong_far_from_the_training_rows(name, seed):
    rng, y = np.random.default_rng(seed), np.arange(70) % 2
    X = rng.normal(size=(70, 10)) * (1 + y[:, None]) + 2 * y[:, None]  # class 1 is more dispersed
    extrapolated = -np.linspace(0, 40, 81)[:, None] * np.ones(10)
    assert build_model(name).fit(X, y).predict_proba(extrapolated)[:, 1].max() < 0.5


def test_kernel_model_predicts_the_nearest_class_far_away_without_confidence():
    X = np.random.default_rng(0).normal(size=(100, 2))
    model = build_model("kernel_ridge").fit(X, (X**2).sum(axis=1) > 1.4)
    centre, *far = model.predict_proba([[0, 0], [6, 6], [-1e6, 0]])[:, 1]
    assert centre < 0.05
    assert all(0.5 < probability < 0.61 for probability in far)


def test_default_is_robust_to_skewed_counts_with_outliers():
    rng = np.random.default_rng(0)
    latent, y = draw_cohort(1100, 1.3, 0.5, 0)
    counts = rng.poisson(np.exp(3 + 1.5 * latent)) * np.where(
        rng.random(latent.shape) < 0.01, 1e4, 1
    )
    is_training = np.arange(1100) % 11 == 0
    selector = EvolutionarySelector(max_features=5, max_evaluations=300, random_state=0)
    selector.fit(counts[is_training], y[is_training])
    logits = selector.estimator_.decision_function(selector.transform(counts[~is_training]))
    assert selector.support_[:5].sum() >= 4
    assert roc_auc_score(y[~is_training], logits) > 0.93


def test_default_learns_an_interaction_despite_outliers():
    X = np.random.default_rng(0).normal(size=(1200, 2))
    y = X[:, 0] * X[:, 1] > 0
    X[:2] *= 1000
    selector = EvolutionarySelector(min_features=2, random_state=0).fit(X[:200], y[:200])
    assert selector.estimator_.score(X[200:], y[200:]) > 0.85

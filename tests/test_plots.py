import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import confusion_matrix

from fsevo import EvolutionarySelector, InputError, assess, plots


def fit_and_assess(X, y, **assess_options):
    selector = EvolutionarySelector(
        max_features=3, max_evaluations=20, filter="anova", random_state=0
    )
    return selector.fit(X, y), assess(selector, X, y, **assess_options)


@pytest.fixture(scope="module")
def X():
    return np.random.default_rng(0).normal(size=(60, 8))


def test_classification_plots_match_selector_and_assessment(X):
    y = np.digitize(X[:, 3] + 0.3 * X[:, 4], [-0.5, 0.8])
    selector, assessment = fit_and_assess(X, y, cv=3)

    counts = [int(text.get_text()) for text in plots.confusion(assessment).axes[0].texts]
    expected = confusion_matrix(assessment.predictions.actual, assessment.predictions.predicted)
    assert counts == expected.ravel().tolist()

    axes = plots.frequency(assessment).axes[0]
    names = [int(label.get_text()) for label in axes.get_yticklabels()]
    assert [bar.get_width() for bar in axes.patches] == assessment.frequency[names].tolist()

    plotted_scores = plots.scores(assessment).axes[0].collections[0].get_offsets()[:, 0]
    assert plotted_scores.tolist() == [assessment.score, *assessment.baselines.values()]
    assert plots.front(selector).axes[0].lines[1].get_xdata() == [selector.support_.sum()]
    best_scores = plots.convergence(selector).axes[0].lines[1].get_ydata()
    assert best_scores.tolist() == selector.history_.best_score.tolist()


def test_frequency_plots_histogram_for_large_subsets():
    X = np.random.default_rng(0).normal(size=(20, 150))
    selector = EvolutionarySelector(min_features=60, max_evaluations=1, filter="none")
    assessment = assess(selector.set_params(random_state=0), X, X[:, 0], cv=2)
    once, twice = (bar.get_height() for bar in plots.frequency(assessment).axes[0].containers[0])
    first, second = map(set, assessment.subsets)
    assert (once, twice) == (len(first ^ second), len(first & second))


def test_regression_plots_match_values_of_sparse_table(X):
    y = X[:, 3]
    selector, assessment = fit_and_assess(sparse.csr_array(X), y, holdout=0.3)

    predicted, residuals = plots.residuals(assessment).axes[0].lines[1].get_data()
    assert predicted + residuals == pytest.approx(y[assessment.predictions.row])
    image = plots.heatmap(selector, sparse.csr_array(X), y).axes[0].images[0].get_array()
    assert image[0].tolist() == pytest.approx(np.sort((y - y.mean()) / y.std()))
    with pytest.raises(InputError, match="outer folds"):
        plots.frequency(assessment)

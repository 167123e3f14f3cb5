import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer

from fsevo import EvolutionarySelector
from fsevo_plugins.decision._comparison import (
    Comparison,
    compare_candidates,
    compute_jackknife_scores,
)
from fsevo_plugins.decision._held_out import FoldModel, HeldOut


def make_held_out(X, y, columns, scoring, **row_data):
    job = EvolutionarySelector(scoring=scoring).plan(X, y, **row_data).job
    model, rows = LogisticRegression().fit(X[40:, columns], y[40:]), np.arange(40)
    return HeldOut(job, [FoldModel(model, X[:40, columns], rows)])


@pytest.mark.parametrize("scoring", ["accuracy", lambda model, X, y: model.score(X, y)])
def test_z_for_accuracy_is_the_paired_t_statistic(make_data, scoring):
    X, y = make_data()
    weak, strong = (make_held_out(X, y, columns, scoring) for columns in ([0], [0, 1, 2]))
    is_correct = [
        1.0 * (each.folds[0].model.predict(each.folds[0].table) == y[:40])
        for each in (strong, weak)
    ]
    assert compare_candidates(weak, strong).z == pytest.approx(ttest_rel(*is_correct).statistic)
    assert compare_candidates(weak, weak).z == 0


@pytest.mark.parametrize("scoring", ["balanced_accuracy", "roc_auc", "neg_log_loss", "recall"])
def test_jackknife_drops_whole_groups_and_matches_scikit_learn(make_data, scoring):
    X, y = make_data()
    groups, weights = np.arange(80) // 4, np.linspace(1, 3, 80)
    held_out = make_held_out(X, y, [0, 1], scoring, groups=groups, sample_weight=weights)
    model = held_out.folds[0].model
    expected = [
        get_scorer(scoring)(model, X[rows, :2], y[rows], sample_weight=weights[rows])
        for rows in (np.flatnonzero(groups[:40] != dropped) for dropped in range(-1, 10))
    ]
    assert compute_jackknife_scores(held_out) == pytest.approx(expected)


@pytest.mark.parametrize("fraction", [0.25, 0.5, 0.75])
@pytest.mark.parametrize("z", [-2.5, -1, 0.5, 1, 1.8, 3])
def test_is_settled_matches_simulated_remaining_folds(fraction, z):
    remaining = np.random.default_rng(0).normal(1 - fraction, np.sqrt(1 - fraction), 100_000)
    win_rate = np.mean(z * np.sqrt(fraction) + remaining > 1)
    assert Comparison(0, 0, z).is_settled(1, fraction) == (not 0.1 < win_rate < 0.9)

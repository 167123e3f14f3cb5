"""The default recipe on tables where many columns each have a weak effect."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import (
    KFold,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    cross_val_score,
)
from sklearn.neighbors import NearestCentroid

import fsevo
from fsevo import EvolutionarySelector
from fsevo.checks import samples


def make_marker_table(row_count, column_count=2000, marker_count=200, shift=0.5, seed=0):
    y = np.arange(row_count) % 2
    X = np.random.default_rng(seed).normal(size=(row_count, column_count))
    X[:, :marker_count] += shift * y[:, None]
    return X, y


@pytest.mark.parametrize(
    "cv",
    [None, RepeatedStratifiedKFold(n_repeats=10, random_state=0), ShuffleSplit(60, random_state=0)],
    ids=["default", "repeated", "shuffled"],
)
def test_default_beats_the_top_30_columns_on_many_weak_markers(cv):
    X, y = make_marker_table(2100)
    selector = EvolutionarySelector(cv=cv, max_evaluations=300, random_state=0)
    selected = selector.fit(X[:100], y[:100]).get_support(indices=True)

    def score_held_out(columns):
        model = NearestCentroid().fit(X[:100, columns], y[:100])
        return model.score(X[100:, columns], y[100:])

    assert score_held_out(selected) > score_held_out(np.argsort(-selector.importances_)[:30]) + 0.04


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("marker_count", "shift"), [(0, 0), (5, 1.5)], ids=["noise", "a few markers"]
)
def test_default_selects_a_small_subset_when_markers_are_few(marker_count, shift, seed):
    X, y = make_marker_table(100, marker_count=marker_count, shift=shift, seed=seed)
    assert EvolutionarySelector(random_state=0).fit(X, y).support_.sum() <= 15


@pytest.mark.parametrize("max_features", [None, 50])
def test_default_regression_selects_all_50_informative_columns(make_data, max_features):
    X, y = make_data(row_count=400, column_count=500, informative_count=50, task="regression")
    selector = EvolutionarySelector(max_features=max_features, max_evaluations=600, random_state=0)
    assert selector.fit(X, y).get_support(indices=True).tolist() == list(range(50))


def test_search_score_matches_least_squares_with_more_columns_than_default_landmarks(make_data):
    X, y = make_data(row_count=600, column_count=160, informative_count=160, task="regression")
    selector = EvolutionarySelector(min_features=160, cv=KFold(5), filter="none", random_state=0)
    expected = cross_val_score(LinearRegression(), X, y).mean()
    assert selector.fit(X, y).search_score_ == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_swap_slide_drops_the_worst_ranked_or_adds_the_best_ranked_units(seed):
    rng = np.random.default_rng(seed)
    ranks = rng.permutation(400).astype(float)
    space = samples.make_space(fsevo.plugin("encoding", "index"))
    space = replace(space, ranks=ranks, prior=fsevo.compute_prior(ranks), min_size=95, max_size=110)
    parent = sorted(rng.choice(400, 100, replace=False), key=ranks.__getitem__)
    order = [*parent, *(unit for unit in np.argsort(ranks) if unit not in parent)]
    mutation, sizes = fsevo.plugin("mutation", "swap", slide=1.0), set()
    for _ in range(50):
        units = space.encoding.decode(mutation.mutate(space.genome(parent), space, rng))
        assert set(units) == set(order[: len(units)])
        sizes.add(len(units))
    assert (min(sizes), max(sizes)) == (95, 110)

import numpy as np
import pytest
from scipy.stats import iqr

from fsevo import EvolutionarySelector
from fsevo.executors import LocalExecutor
from fsevo.search.runner import SearchRunner
from fsevo_plugins._models.scaling import AsinhScaler
from fsevo_plugins.decision._forward_selection import compute_forward_path

SHRINKAGE, WIDTH = 3.0, 1.5


def compute_path(X, y, size, **settings):
    runner = SearchRunner(EvolutionarySelector(**settings).plan(X, y), LocalExecutor())
    return compute_forward_path(runner, size, SHRINKAGE, AsinhScaler(WIDTH))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("class_count", [0, 2, 3])
@pytest.mark.parametrize("included", [[], [0, 4]])
def test_forward_path_matches_brute_force(seed, class_count, included):
    rng = np.random.default_rng(seed)
    X = np.exp(rng.normal(size=(61, 15)) + rng.normal(size=(61, 1)))
    y = np.log(X[:, :5]).sum(axis=1) + rng.normal(size=61)
    y = y.argsort().argsort() * class_count // 61 if class_count else y
    targets = np.eye(class_count)[y] if class_count else y[:, None]
    compressed = np.arcsinh((X - np.median(X, axis=0)) / (WIDTH * iqr(X, axis=0) / 1.349))
    correlations = np.corrcoef(np.hstack([compressed, targets]).T)

    def compute_criterion(subset):
        among, with_target = correlations[np.ix_(subset, subset)], correlations[subset, 15:]
        return np.trace(with_target.T @ np.linalg.solve(among + SHRINKAGE * among**15, with_target))

    expected = list(included)
    for _ in range(6):
        others = [column for column in range(15) if column not in expected]
        expected.append(max(others, key=lambda column: compute_criterion([*expected, column])))
    path = compute_path(X, y, 6, include=included)
    assert path.constraints.members[path.units[:6]].tolist() == expected[len(included) :]


def test_forward_path_skips_duplicates_and_constant_columns(make_data):
    X, y = make_data(column_count=3)
    table = np.hstack([X, 2 * X + 1, np.ones((len(X), 4))])
    assert sorted(compute_path(table, y, 10).get_columns(10) % 3) == [0, 1, 2]
    assert len(compute_path(table, y, 10, min_features=8).get_columns(8)) == 8


def test_forward_path_prefers_cheap_columns_under_a_cost_limit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 10))
    y = 1.3 * X[:, 0] + X[:, 1:4].sum(axis=1)
    path = compute_path(X, y, 10, costs=[3] + [1] * 9, max_cost=3)
    assert path.get_columns(10).tolist() == [1, 2, 3]


def test_forward_path_ignores_an_outlier_in_the_target(make_data):
    X, y = make_data(row_count=100, column_count=300, task="regression")
    y[0] = 500
    assert compute_path(X, y, 3).get_columns(3).tolist() == [0, 1, 2]

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from fsevo import EvolutionarySelector, InputError, registry


def draw_constraints(rng, column_count):
    order = rng.permutation(column_count).tolist()
    min_size = int(rng.integers(1, 6))
    return {
        "min_features": min_size,
        "max_features": min_size + int(rng.integers(3)),
        "include": rng.choice(column_count, rng.integers(2)).tolist(),
        "feature_groups": [order[:3], order[3:5], order[5:7], order[7:9]][: rng.integers(5)],
        "costs": rng.integers(0, 6, column_count),
        "max_cost": int(rng.integers(2, 16)),
    }


def is_valid(subset, min_features, max_features, include, feature_groups, costs, max_cost):
    return (
        min_features <= len(subset) <= max_features
        and set(include) <= set(subset)
        and all(len(set(group) & set(subset)) in (0, len(group)) for group in feature_groups)
        and costs[list(subset)].sum() <= max_cost
    )


@pytest.mark.parametrize("algorithm", registry.list_names("algorithm"))
@pytest.mark.parametrize("encoding", ["bit", "index"])
def test_evaluated_subsets_satisfy_random_constraints(
    make_data, spy_evaluator, encoding, algorithm
):
    X, y = make_data(row_count=20, column_count=9)
    rng = np.random.default_rng([len(encoding), len(algorithm)])
    all_subsets = [subset for size in range(1, 10) for subset in combinations(range(9), size)]
    outcomes = set()
    for _ in range(12):
        constraints = draw_constraints(rng, 9)
        valid_subsets = {subset for subset in all_subsets if is_valid(subset, **constraints)}
        selector = EvolutionarySelector(
            **constraints,
            **{"encoding": encoding, "algorithm": algorithm, "evaluator": spy_evaluator},
            **{"filter": "none", "patience": 3, "random_state": 0},
        )
        spy_evaluator.subsets.clear()
        outcomes.add(bool(valid_subsets))
        if not valid_subsets:
            with pytest.raises(InputError, match="No subset can meet"):
                selector.fit(X, y)
            continue
        selector.fit(X, y)
        evaluated = set(map(tuple, spy_evaluator.subsets))
        assert evaluated <= valid_subsets
        assert len(evaluated) == len(spy_evaluator.subsets) >= min(len(valid_subsets), 3)
    assert True in outcomes


def test_max_cost_accepts_named_costs_and_tolerates_rounding(make_data):
    X, y = make_data(column_count=3, informative_count=2)
    selector = EvolutionarySelector(costs={"c": 9, "a": 0.1, "b": 0.2}, max_cost=0.3)
    assert selector.fit(pd.DataFrame(X, columns=list("abc")), y).support_.tolist() == [1, 1, 0]


def test_include_may_fill_entire_subset(make_data):
    selector = EvolutionarySelector(include=[5, 6], max_features=2).fit(*make_data())
    assert selector.get_support(indices=True).tolist() == [5, 6]
    assert EvolutionarySelector(include=[0, 1]).fit(*make_data(column_count=2)).support_.all()


def test_constraints_override_filter_cut(make_data, spy_evaluator):
    class SingleColumnFilter:
        def importances(self, problem, rng):
            return -np.arange(problem.n_columns)

        def cut(self, importances):
            return np.array([0])

    settings = {"filter": SingleColumnFilter(), "evaluator": spy_evaluator, "random_state": 0}
    EvolutionarySelector(**settings).fit(*make_data())
    assert spy_evaluator.subsets == [[0]]
    constrained = EvolutionarySelector(min_features=3, include=[30], **settings).fit(*make_data())
    assert constrained.get_support(indices=True).tolist() == [0, 1, 30]

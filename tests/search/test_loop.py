import time
from functools import partial
from itertools import combinations

import numpy as np
import pytest
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

import fsevo
from fsevo import EvolutionarySelector, InputError, registry

make_selector = partial(EvolutionarySelector, filter="none", random_state=0)


@pytest.mark.parametrize("algorithm", registry.list_names("algorithm"))
@pytest.mark.parametrize("encoding", ["bit", "index"])
def test_best_subset_and_front_match_brute_force(make_data, algorithm, encoding):
    X, y = make_data(row_count=60, column_count=5)
    best_by_size = {
        size: max(
            cross_val_score(GaussianNB(), X[:, subset], y, cv=KFold(3)).mean()
            for subset in combinations(range(5), size)
        )
        for size in range(1, 6)
    }
    front = {
        size: score
        for size, score in best_by_size.items()
        if all(score > best_by_size[smaller] + 1e-12 for smaller in range(1, size))
    }
    selector = make_selector(GaussianNB(), algorithm=algorithm, encoding=encoding, fitness="score")
    selector.set_params(cv=KFold(3), scoring="accuracy").fit(X, y)
    assert selector.search_score_ == pytest.approx(max(front.values()))
    assert dict(selector.front_[["n_features", "score"]].to_numpy()) == pytest.approx(front)


@pytest.mark.parametrize("algorithm", ["generational", "steady_state", "nsga2"])
@pytest.mark.parametrize("selection", ["tournament", "rank", "roulette"])
def test_genetic_algorithm_outperforms_random_search(
    make_data, spy_evaluator, algorithm, selection
):
    selector = make_selector(
        evaluator=spy_evaluator, fitness="score", selection=selection, max_evaluations=1200
    )
    X, y = make_data(row_count=20, column_count=100)
    random_score = selector.set_params(algorithm="random").fit(X, y).search_score_
    assert selector.set_params(algorithm=algorithm).fit(X, y).search_score_ > random_score


@pytest.mark.parametrize("budget", [1, 49, 50, 137])
def test_max_evaluations_counts_distinct_subsets(make_data, spy_evaluator, budget):
    selector = make_selector(evaluator=spy_evaluator, max_evaluations=budget).fit(*make_data())
    assert (
        len(spy_evaluator.subsets)
        == len(set(map(tuple, spy_evaluator.subsets)))
        == selector.n_evaluations_
        == budget
    )
    assert selector.stop_reason_ == "max_evaluations"


@pytest.mark.parametrize(
    ("settings", "column_count", "reason"),
    [
        (
            {"algorithm": fsevo.plugin("algorithm", "generational", generations=3)},
            40,
            "generations",
        ),
        ({"patience": 2}, 40, "patience"),
        ({"max_time": 0.5, "max_evaluations": None}, 400, "max_time"),
        ({"callbacks": [lambda progress: progress.generation == 3]}, 40, "callback"),
        ({}, 3, "no_new_subsets"),
    ],
)
def test_stop_reason_names_termination_condition(
    make_data, spy_evaluator, settings, column_count, reason
):
    selector = make_selector(evaluator=spy_evaluator, **{"patience": None, **settings})
    assert selector.fit(*make_data(column_count=column_count)).stop_reason_ == reason
    if reason in ("generations", "callback"):
        assert selector.history_.generation.tolist() == [0, 1, 2, 3]


def test_keyboard_interrupt_keeps_best_subset(make_data):
    def raise_interrupt(progress):
        if progress.generation == 2:
            raise_interrupt.best = progress.best_columns
            raise KeyboardInterrupt

    selector = make_selector(callbacks=[raise_interrupt])
    with pytest.raises(KeyboardInterrupt):
        selector.fit(*make_data())
    assert selector.stop_reason_ == "interrupted"
    assert selector.get_support(indices=True).tolist() == raise_interrupt.best.tolist()


@pytest.mark.parametrize("algorithm", registry.list_names("algorithm"))
@pytest.mark.parametrize("outcome", [np.nan, np.inf, "raise"])
def test_fit_never_selects_failed_subset(make_data, algorithm, outcome):
    def score_model(model, X, y):
        if X.shape[1] == 2:
            return model.score(X, y) - 2
        if outcome == "raise":
            raise ArithmeticError
        return outcome

    selector = make_selector(
        GaussianNB(), scoring=score_model, cv=2, algorithm=algorithm, selection="roulette"
    )
    selector.set_params(patience=2).fit(*make_data(column_count=4))
    assert selector.support_.sum() == 2
    assert selector.front_.n_features.tolist() == [2]


def test_fit_raises_first_error_if_every_subset_fails(make_data):
    class FailingEstimator(SVC):
        def fit(self, X, y):
            raise ZeroDivisionError("error in user code")

    with pytest.raises(ZeroDivisionError, match="user code"):
        make_selector(FailingEstimator()).fit(*make_data())
    with pytest.raises(InputError, match="Every subset scored NaN"):
        make_selector(GaussianNB(), scoring=lambda *_: np.nan).fit(*make_data(column_count=3))


def test_filter_exceeding_max_time_does_not_skip_search(make_data):
    class SlowFilter:
        def importances(self, problem, rng):
            time.sleep(1.1)
            return np.ones(problem.n_columns)

    selector = make_selector(SVC(), filter=SlowFilter(), max_time=1, max_evaluations=3).fit(
        *make_data()
    )
    assert selector.n_evaluations_ == 3


@pytest.mark.parametrize("rate", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("distinct", [True, False])
def test_new_child_is_mutated_at_mutation_rate(make_data, spy_evaluator, rate, distinct):
    unseen_pairs = iter(combinations(range(1, 40), 2))

    class UnseenPairCrossover:
        def cross(self, first, second, space, rng):
            return space.genome(next(unseen_pairs)), space.genome(next(unseen_pairs))

    class AddFirstColumnMutation:
        def mutate(self, genome, space, rng):
            return space.genome({0, *space.encoding.decode(genome).tolist()})

    fields = {"crossover_rate": 1.0, "mutation_rate": rate, "distinct": distinct}
    algorithm = fsevo.plugin("algorithm", "generational", generations=6, **fields)
    operators = {
        "crossover": UnseenPairCrossover(),
        "mutation": AddFirstColumnMutation(),
        "fitness": "score",
    }
    make_selector(evaluator=spy_evaluator, algorithm=algorithm, **operators).fit(*make_data())
    mutated_fraction = np.mean([0 in subset for subset in spy_evaluator.subsets[50:]])
    assert mutated_fraction == pytest.approx(rate if distinct else 1, abs=0.08)

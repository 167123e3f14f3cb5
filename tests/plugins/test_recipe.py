"""The default recipe: its filters, its budget and the subsets that it selects."""

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.feature_selection import f_classif, f_regression
from sklearn.linear_model import LinearRegression
from sklearn.metrics import get_scorer
from sklearn.tree import DecisionTreeRegressor

import fsevo
from fsevo import EvolutionarySelector


def select_columns(X, y, **settings):
    return set(EvolutionarySelector(random_state=0, **settings).fit(X, y).get_support(indices=True))


def compute_importances(name, X, y):
    problem = EvolutionarySelector().plan(X, y).job.problem
    return fsevo.plugin("filter", name).importances(problem, np.random.default_rng(0))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_anova_matches_scikit_learn(make_data, container):
    X, y = make_data(task="regression")
    classes = np.digitize(y, [-1, 1])
    assert compute_importances("anova", container(X), y) == pytest.approx(f_regression(X, y)[0])
    assert compute_importances("anova", container(X), classes) == pytest.approx(
        f_classif(X, classes)[0]
    )
    X[:, ::2] = X[:, ::2].round()  # ties
    ranked = f_classif(stats.rankdata(X, axis=0), classes)[0]
    assert compute_importances("rank_anova", container(X), classes) == pytest.approx(ranked)


@pytest.mark.parametrize("name", ["trees", "ridge_rfe", "kernel_rfe", "blend"])
@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("magnitude", [1e-12, 1e12])
def test_filter_finds_informative_columns_at_any_scale(make_data, name, task, magnitude):
    X, y = make_data(row_count=200, task=task)
    X[:, 9] = 5
    y = y * magnitude if task == "regression" else y
    assert set(np.argsort(-compute_importances(name, X * magnitude, y))[:3]) == {0, 1, 2}


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_fit_without_max_features_selects_few_noise_columns(make_data, task):
    selected = select_columns(
        *make_data(row_count=200, column_count=300, informative_count=4, task=task)
    )
    assert {0, 1, 2, 3} <= selected
    assert len(selected) <= 7


def test_fit_finds_interacting_columns(make_data):
    X, _ = make_data(row_count=200, column_count=50)
    assert select_columns(X, X[:, 7] * X[:, 21] > 0) == {7, 21}


def test_fit_finds_predictor_of_rare_class_in_large_table(make_data):
    X, _ = make_data(row_count=12_000, column_count=12)
    y = (X[:, 3] > 0).astype(int)
    y[:30], X[:30, 8] = 2, X[:30, 8] + 5
    assert select_columns(X, y, max_features=2, max_evaluations=40, filter="anova") == {3, 8}


@pytest.mark.parametrize("estimator", [None, DecisionTreeRegressor(max_depth=3)], ids=str)
@pytest.mark.parametrize("magnitude", [1e-3, 1e3])
def test_fit_optimises_requested_metric(estimator, magnitude):
    rng = np.random.default_rng(0)
    common, rare = rng.normal(size=200), (np.arange(200) % 20 == 0) * 1.0
    X, y = np.column_stack([common, rare]), (common + 7 * rare) * magnitude
    settings = {"estimator": estimator, "max_features": 1}
    assert select_columns(X, y, **settings) == {1}
    for scoring in ("neg_median_absolute_error", get_scorer("neg_median_absolute_error")):
        assert select_columns(X, y, scoring=scoring, **settings) == {0}


def test_fit_prefers_largest_margin_among_perfect_scores():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = rng.uniform(size=(40, 30)) + np.outer(y, np.linspace(3, 1.3, 30))
    assert select_columns(X, y, estimator="logistic", max_features=1, filter="none") <= set(
        range(5)
    )


def test_fit_selects_few_near_duplicate_columns(make_data):
    X, y = make_data(row_count=200, column_count=50)
    noise = np.random.default_rng(1).normal(scale=0.05, size=(200, 30))
    assert (
        len(select_columns(np.hstack([np.repeat(X[:, :3], 10, axis=1) + noise, X[:, 3:]]), y)) <= 6
    )


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_fit_selects_complementary_column_below_filter_top(task):
    rng = np.random.default_rng(0)
    factors, X = rng.normal(size=(120, 2)), rng.normal(size=(120, 1500))
    X[:, :150] = factors[:, :1] + X[:, :150] / 20
    X[:, 150:200] = factors[:, 1:] + X[:, 150:200] / 20
    # In regression, the second factor explains under 10% of the variance, but all of the residual.
    y = factors @ [1, 0.28] if task == "regression" else factors @ [1, 0.7] > 0
    assert select_columns(X, y, max_features=4, filter="anova") & set(range(150, 200))


@pytest.mark.parametrize("max_features", [10, None])
def test_initial_population_contains_short_ranking_prefixes(make_data, spy_evaluator, max_features):
    selector = EvolutionarySelector(filter="anova", evaluator=spy_evaluator, max_evaluations=50)
    selector.set_params(max_features=max_features, random_state=0).fit(*make_data(column_count=200))
    ranking, evaluated = (
        np.argsort(-selector.importances_),
        [set(each) for each in spy_evaluator.subsets],
    )
    assert all(set(ranking[:size]) in evaluated for size in range(2, 9))


def test_fit_with_small_budget_returns_ranking_prefix(make_data):
    X, y = make_data(row_count=100, column_count=200)
    selector = EvolutionarySelector(filter="anova", max_features=20, max_evaluations=16)
    ranking = np.argsort(-selector.set_params(random_state=0).fit(X, y).importances_)
    selected = selector.get_support(indices=True)
    assert 1 < len(selected) < 10
    assert set(selected) == set(ranking[: len(selected)])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("estimator", [None, "ridge"])
def test_fit_keeps_weak_columns_in_low_noise_regression(estimator, seed):
    """The fifth column explains 1% of the variance, which is 80 times the noise variance."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(100, 1000))
    y = X[:, :5] @ 0.6 ** np.arange(5) + rng.normal(size=100) / 70
    selector = EvolutionarySelector(estimator, random_state=0).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("estimator", [LinearRegression(), DecisionTreeRegressor()], ids=str)
def test_margin_fitness_without_parsimony_handles_zero_error(estimator):
    """The linear model has only rounding error, and the tree has zero error."""
    X = np.random.default_rng(0).integers(2, size=(40, 8)).astype(float)
    fitness = fsevo.plugin("fitness", "margin", parsimony=0.0)
    selector = EvolutionarySelector(estimator, fitness=fitness, random_state=0)
    assert selector.fit(X, X[:, 2] - X[:, 5]).get_support()[[2, 5]].all()


@pytest.mark.parametrize(
    ("row_count", "estimator", "budget"),
    [(250, None, 4000), (250, "kernel_ridge", 4000), (251, None, 2000), (60, "svm", 2000)],
)
def test_default_budget_doubles_for_kernel_ridge_on_small_table(
    make_data, row_count, estimator, budget
):
    X, y = make_data(row_count=row_count, column_count=10)
    assert EvolutionarySelector(estimator).plan(X, y).budget.max_evaluations == budget
    explicit = EvolutionarySelector(estimator, max_evaluations=70)
    assert explicit.plan(X, y).budget.max_evaluations == 70


@pytest.mark.parametrize("name", ["generational", "nsga2"])
@pytest.mark.parametrize(
    ("population", "budget", "initial_size", "later_size"),
    [
        (None, 100, 50, 12),
        (None, 500, 50, 25),
        (None, 2000, 50, 50),
        (None, None, 50, 50),
        (None, 8000, 100, 100),
        (None, 10**6, 150, 150),
        (30, 8000, 30, 30),
        (8, 100, 8, 8),
    ],
)
def test_default_population_scales_with_budget(
    make_data, name, population, budget, initial_size, later_size
):
    selector = EvolutionarySelector(
        algorithm=fsevo.plugin("algorithm", name, population=population, generations=2),
        filter="none",
        fitness="score",
        min_features=8,
        max_evaluations=budget,
        random_state=0,
    )
    counts = selector.fit(*make_data(column_count=300)).history_.n_evaluations
    assert np.diff(counts, prepend=0).tolist() == [initial_size, later_size, later_size]


def test_plan_rejects_misspelled_auto_budget(make_data):
    with pytest.raises(fsevo.InputError, match="'Auto' must be an integer or 'auto'"):
        EvolutionarySelector(max_evaluations="Auto").plan(*make_data())

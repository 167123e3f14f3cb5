"""The annwa, blend, mrmr, mutual_info, rank_anova, relieff and stepwise filters."""

import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mutual_info_score

import fsevo

FILTERS = ["annwa", "mutual_info", "relieff", "mrmr", "stepwise"]


def compute_importances(name, X, y, weights=None, groups=None, **fields):
    task = "regression" if y.dtype == float else "classification"
    problem = fsevo.Problem(fsevo.Dataset(X, y, groups, sample_weight=weights, task=task))
    return fsevo.plugin("filter", name, **fields).importances(problem, np.random.default_rng(0))


def get_top_columns(scores, count):
    return set(np.argsort(-scores)[:count].tolist())


def make_table(row_count=300, column_count=30, informative_count=3):
    X = np.random.default_rng(1).normal(size=(row_count, column_count))
    return X, X[:, :informative_count].sum(axis=1)


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("edges", [None, [0], [-1, 1]])
def test_filter_ranks_informative_columns_first_and_constant_ones_near_zero(name, edges):
    X, signal = make_table()
    X[:, 5], X[:, 6], X[::9, 1] = 0.1, X[:, 6] * 1e6, np.nan
    scores = compute_importances(name, X, signal if edges is None else np.digitize(signal, edges))
    assert np.isfinite(scores).all()
    assert get_top_columns(scores, 3) == {0, 1, 2}
    assert scores[5] < 0.01 * scores.max()


@pytest.mark.parametrize("name", FILTERS)
def test_filter_gives_equal_importances_for_sparse_and_dense_tables(name):
    X, signal = make_table()
    X[X < 0.5] = 0
    y = np.digitize(signal, [0])
    np.testing.assert_allclose(
        compute_importances(name, sparse.csr_array(X), y), compute_importances(name, X, y)
    )


@pytest.mark.parametrize("name", FILTERS)
def test_filter_treats_categories_as_unordered_and_ignores_an_id_column(name):
    X = pd.DataFrame(make_table()[0])
    codes = np.arange(len(X)) % 3  # only the middle category predicts the class
    X[4], X[7] = np.array(list("abc"))[codes], X.index.astype(str)
    y = ((codes == 1) ^ (np.arange(len(X)) % 20 == 0)).astype(int)
    assert get_top_columns(compute_importances(name, X, y), 1) == {4}


@pytest.mark.parametrize("name", FILTERS)
def test_filter_follows_sample_weights(name):
    X, _ = make_table()
    is_first = np.arange(len(X)) < 150
    y = np.digitize(np.where(is_first, X[:, 0], X[:, 1]), [0])
    for column, rows in enumerate([is_first, ~is_first]):
        assert get_top_columns(compute_importances(name, X, y, np.where(rows, 1, 0.02)), 1) == {
            column
        }


@pytest.mark.parametrize("name", FILTERS)
def test_filter_does_not_densify_a_wide_sparse_table(name):
    X = sparse.random_array((300, 60_000), density=0.001, format="lil", rng=0)
    y = np.arange(300) % 2
    X[:, 59_000] = y[:, None]
    limits = {"max_columns": 500} if name in ("annwa", "mrmr") else {}
    compute_importances(name, np.eye(4), y[:4])  # keeps imports out of the traced memory
    X = X.tocsc()
    tracemalloc.start()
    scores = compute_importances(name, X, y, **limits)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert get_top_columns(scores, 1) == {59_000}
    assert peak < 300 * 60_000 * 8 / 2


def test_mutual_info_equals_the_miller_madow_estimate():
    X, signal = make_table(240)
    X[:, 2] = X[:, 2] > -1.5  # nearly constant, so every edge falls on one value
    y = np.digitize(signal, [-1, 1])
    bins = [pd.qcut(X[:, 0], 4).codes, pd.qcut(X[:, 1], 4).codes, X[:, 2].astype(int)]
    expected = [mutual_info_score(b, y) - (len(set(b)) - 1) * 2 / (2 * 240) for b in bins]
    np.testing.assert_allclose(compute_importances("mutual_info", X, y, bins=4)[:3], expected)


def test_relieff_matches_brute_force():
    X, signal = make_table(40, 5)
    y, scaled = np.digitize(signal, [-1, 1]), X / np.ptp(X, axis=0)
    priors, expected = np.bincount(y) / len(y), np.zeros(5)
    for row, label in enumerate(y):
        by_distance = np.argsort(((scaled - scaled[row]) ** 2).sum(axis=1))[1:]
        for other in range(3):
            nearest = by_distance[y[by_distance] == other][:3]
            weight = -1 if other == label else priors[other] / (1 - priors[label])
            expected += weight * abs(scaled[nearest] - scaled[row]).mean(axis=0) / len(y)
    np.testing.assert_allclose(compute_importances("relieff", X, y, neighbors=3), expected)


def test_relieff_detects_an_interaction_and_ignores_neighbors_within_a_group():
    X, _ = make_table(400, 10)
    assert get_top_columns(
        compute_importances("relieff", X, np.digitize(X[:, 3] * X[:, 8], [0])), 2
    ) == {3, 8}
    patients = np.arange(400) // 20
    X, y = X[patients] + X / 100, patients % 2
    ungrouped, grouped = (compute_importances("relieff", X, y, groups=g) for g in (None, patients))
    assert grouped.mean() < ungrouped.mean() / 3


def test_mrmr_matches_brute_force():
    X, signal = make_table(100, 15)
    X[:, 10] = X[:, 0] + X[:, 10] / 10
    y = np.digitize(signal, [0])
    relevance, correlations = f_classif(X, y)[0], abs(np.corrcoef(X.T))
    selected = [relevance.argmax()]
    while len(selected) < 15:
        remaining = set(range(15)) - set(selected)
        selected.append(
            max(remaining, key=lambda c: relevance[c] / correlations[c, selected].mean())
        )
    assert np.argsort(-compute_importances("mrmr", X, y)).tolist() == selected


@pytest.mark.parametrize("class_count", [2, 3, 4])
@pytest.mark.parametrize("seed", range(3))
def test_stepwise_classification_matches_brute_force(class_count, seed):
    rng = np.random.default_rng(seed)
    X = np.exp(rng.normal(size=(60, 12)) + rng.normal(size=(60, 1)))
    X[:, 11] = X[:, 0] + X[:, 11] / 100
    y = np.log(X[:, :4]) @ [2, -1, 1, -1] + rng.normal(size=60)
    y = pd.qcut(y, class_count).codes.astype(int)
    weights = rng.uniform(0.5, 2, 60)
    scores = stats.norm.ppf((stats.rankdata(X, axis=0) - 0.5) / 60)
    design = np.eye(class_count)[y]
    fitted = LinearRegression(fit_intercept=False).fit(design, scores, weights)
    within = np.cov((scores - fitted.predict(design)).T, aweights=weights, bias=True)
    deviations = np.sqrt(within.diagonal())
    effects, correlations = fitted.coef_.T / deviations, within / np.outer(deviations, deviations)
    differences = np.array([a - b for a, b in combinations(effects, 2)])
    correlations = 0.6 * correlations + 0.4 * correlations**15

    def compute_bound(columns):
        inverse, part = (
            np.linalg.inv(correlations[np.ix_(columns, columns)]),
            differences[:, columns],
        )
        return np.exp(-(part @ inverse * part).sum(axis=1) / 8).sum()

    selected = []
    while len(selected) < 8:
        selected.append(
            min(set(range(12)) - set(selected), key=lambda c: compute_bound([*selected, c]))
        )
    actual = compute_importances("stepwise", X, y, weights, shrinkage=40.0, picks=8)
    assert np.argsort(-actual)[:8].tolist() == selected


def test_stepwise_skips_duplicates_and_separates_every_class_pair():
    rng = np.random.default_rng(0)
    y, X = np.arange(60) % 3, rng.normal(size=(60, 500))
    X[:, :20] = (X[:, 0] + 9 * (y == 0))[:, None]
    X[:, 20:40] += 6 * (y == 0)[:, None]
    X[:, 40] += 2 * (y == 1) - 2 * (y == 2)
    scores = compute_importances("stepwise", X, y)
    assert 40 in get_top_columns(scores, 3)
    assert len(get_top_columns(scores, 10) & set(range(20))) <= 1


@pytest.mark.parametrize("class_count", [2, 100])
def test_stepwise_handles_perfect_and_constant_columns(class_count):
    y = np.arange(200) % class_count
    X = np.column_stack([np.ones(200), make_table(200)[0][:, 0], y])
    assert np.argsort(-compute_importances("stepwise", X, y)).tolist() == [2, 1, 0]
    assert not compute_importances("stepwise", X[:, :1], y).any()


@pytest.mark.parametrize("lead", [0, 3, 10])
def test_blend_keeps_the_lead_columns_first_and_averages_the_priors(lead):
    X, signal = make_table(60, 200)
    y, members = np.digitize(signal, [0]), ("mrmr", "relieff", "anova")
    orders = [np.argsort(-compute_importances(name, X, y), kind="stable") for name in members]
    mean = np.mean([(order.argsort() + 10.0) ** -1.5 for order in orders], axis=0)
    expected = list(dict.fromkeys([*orders[0][:lead], *np.argsort(-mean)]))
    actual = np.argsort(-compute_importances("blend", X, y, filters=members, lead=lead))
    assert actual[:30].tolist() == expected[:30]


@pytest.mark.parametrize("seed", range(4))
def test_stepwise_regression_stops_at_the_highest_penalized_likelihood(seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.uniform(size=(48, 40)) + rng.uniform(size=(48, 1)), rng.uniform(0.5, 2, 48)
    y = X[:, :5] @ [8, -4, 2, -1, 0.5] + rng.normal(size=48) / 20

    def compute_unexplained(columns):
        fitted = LinearRegression().fit(X[:, columns], y, weights)
        return 1 - fitted.score(X[:, columns], y, weights)

    selected, criteria = [], [0]
    for count in range(1, 13):
        selected.append(
            min(set(range(40)) - set(selected), key=lambda c: compute_unexplained([*selected, c]))
        )
        criteria.append(
            -(47 - count) / 2 * np.log(compute_unexplained(selected)) - count * np.log(40)
        )
    kept = selected[: np.argmax(criteria)]
    assert 4 <= len(kept) < 12
    univariate_order = np.argsort(-compute_importances("rank_anova", X, y, weights))
    actual = np.argsort(-compute_importances("stepwise", X, y, weights))
    assert actual.tolist() == list(dict.fromkeys([*kept, *univariate_order]))


@pytest.mark.parametrize("row_count", [3, 60])
def test_stepwise_selects_nothing_for_a_noise_target(row_count):
    X, y = make_table(row_count, 400)[0], np.random.default_rng(2).normal(size=row_count)
    order = np.argsort(-compute_importances("rank_anova", X, y), kind="stable")
    assert (
        np.argsort(-compute_importances("stepwise", X, y), kind="stable").tolist() == order.tolist()
    )


@pytest.mark.parametrize("name", ["rank_anova", "stepwise", "blend"])
@pytest.mark.parametrize("outlier", [-1e6, 60.0])
def test_winsorizing_filter_ignores_an_outlier_in_the_target(name, outlier):
    X, y = make_table(100, 500)
    y[0] = outlier
    assert get_top_columns(compute_importances(name, X, y), 3) == {0, 1, 2}
    assert get_top_columns(compute_importances("anova", X, y), 3) != {0, 1, 2}


@pytest.mark.parametrize("name", ["rank_anova", "stepwise", "blend"])
def test_winsorizing_filter_keeps_the_nonzero_values_of_a_zero_inflated_target(name):
    X, _ = make_table(200, 30)
    y = np.where(X[:, 7] > np.quantile(X[:, 7], 0.93), X[:, 7], 0.0)
    assert get_top_columns(compute_importances(name, X, y), 1) == {7}


def test_blend_regression_ranks_all_stepwise_selections_first():
    X, y = make_table(400, 600, 60)
    selected = np.argsort(-compute_importances("stepwise", X, y))[:60].tolist()
    assert len(set(selected) & set(range(60))) >= 58
    assert np.argsort(-compute_importances("blend", X, y))[:60].tolist() == selected
    assert get_top_columns(compute_importances("blend", X, y, lead=0), 60) != set(selected)


def test_blend_regression_ignores_lead_without_stepwise():
    X, y = make_table(60, 40)
    with_lead, without_lead = (
        compute_importances("blend", X, y, filters=("anova", "trees"), lead=k) for k in (10, 0)
    )
    np.testing.assert_array_equal(with_lead, without_lead)


def test_annwa_finds_informative_columns_in_a_wide_table():
    X, signal = make_table(200, 2000, 10)
    fractions = compute_importances("annwa", X, np.digitize(signal, [0]))
    assert len(get_top_columns(fractions, 10) & set(range(10))) >= 7
    assert fractions.sum() == pytest.approx(1)


@pytest.mark.parametrize(("alpha", "expected"), [(0.4, [2]), (0.75, [2, 0]), (1.0, [2, 0, 3, 1])])
def test_annwa_cut_keeps_the_shortest_prefix_that_reaches_alpha(alpha, expected):
    cut = fsevo.plugin("filter", "annwa", alpha=alpha).cut
    assert cut(np.array([0.25, 0, 0.5, 0.25])).tolist() == expected


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("annwa", "alpha", 1.5),
        ("annwa", "hidden", 0),
        ("blend", "filters", "anova"),
        ("blend", "filters", []),
        ("kernel_rfe", "ridge", 0),
        ("mutual_info", "bins", 1),
        ("stepwise", "picks", 2.5),
    ],
)
def test_filter_rejects_an_invalid_field(name, field, value):
    with pytest.raises(fsevo.InputError, match=f"filter.{field}="):
        fsevo.plugin("filter", name, **{field: value})

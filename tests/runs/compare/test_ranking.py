from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fsevo.runs.compare import ranking


@pytest.fixture(params=range(3))
def scores(request):
    return pd.DataFrame(np.random.default_rng(request.param).random((7, 3)), columns=list("abc"))


def test_apply_holm_correction_matches_known_values():
    corrected = ranking.apply_holm_correction(np.array([0.04, 0.01, 0.03, 0.6, 0.7]))
    assert corrected == pytest.approx([0.12, 0.05, 0.12, 1, 1])


def test_compare_pairs_matches_exhaustive_sign_permutation(scores):
    signs = np.array(list(product([-1, 1], repeat=len(scores))))
    for pair in ranking.compare_pairs(scores).itertuples():
        differences = scores[pair.method] - scores[pair.against]
        ranks = differences.abs().rank().to_numpy()
        assert pair.p == pytest.approx(
            np.mean(abs(signs @ ranks) >= abs(np.sign(differences) @ ranks))
        )
        assert (pair.wins, pair.losses) == (sum(differences > 0), sum(differences < 0))


def test_compute_friedman_p_value_matches_formula(scores):
    set_count, method_count = scores.shape
    sum_of_squares = ((ranking.compute_mean_ranks(scores) - (method_count + 1) / 2) ** 2).sum()
    statistic = 12 * set_count / (method_count * (method_count + 1)) * sum_of_squares
    assert ranking.compute_friedman_p_value(scores) == pytest.approx(
        stats.chi2.sf(statistic, method_count - 1)
    )


def test_ranking_treats_rounding_error_as_tie():
    scores = pd.DataFrame({"a": [0.1 + 0.2, 1], "b": [0.3, 1], "c": [0.3, 1]})
    assert ranking.compute_mean_ranks(scores).tolist() == [2, 2, 2]
    assert ranking.compute_friedman_p_value(scores) == 1
    assert ranking.compare_pairs(scores)[["ties", "p_holm"]].to_numpy().tolist() == [[2, 1]] * 3

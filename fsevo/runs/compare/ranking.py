"""Statistical tests of methods over data sets. `scores` has the shape (n_sets, n_methods)."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

_DECIMALS = 10  # scores that differ only by rounding error are ties


def compute_mean_ranks(scores: pd.DataFrame) -> pd.Series:
    """Return each method's mean rank, where 1 is best. Ties get their average rank."""
    return scores.round(_DECIMALS).rank(axis=1, ascending=False).mean()


def compute_friedman_p_value(scores: pd.DataFrame) -> float | None:
    """Return Friedman's p-value, or None for two methods, which Wilcoxon's test covers."""
    scores = scores.round(_DECIMALS)
    if scores.shape[1] < 3:
        return None
    if (scores.nunique(axis=1) == 1).all():
        return 1.0
    return float(stats.friedmanchisquare(*scores.to_numpy().T).pvalue)


def compare_pairs(scores: pd.DataFrame) -> pd.DataFrame:
    """Return wins, ties, losses and Wilcoxon's p-value for each pair, the better ranked first."""
    rows = []
    for method, other in combinations(
        compute_mean_ranks(scores).sort_values(kind="stable").index, 2
    ):
        differences = (scores[method] - scores[other]).round(_DECIMALS)
        p_value = stats.wilcoxon(differences[differences != 0]).pvalue if differences.any() else 1.0
        rows.append(
            (
                method,
                other,
                (differences > 0).sum(),
                (differences == 0).sum(),
                (differences < 0).sum(),
                p_value,
            )
        )
    table = pd.DataFrame(rows, columns=["method", "against", "wins", "ties", "losses", "p"])
    return table.assign(p_holm=apply_holm_correction(table.p.to_numpy()))


def apply_holm_correction(p_values: np.ndarray) -> np.ndarray:
    """Return `p_values` adjusted for multiple comparisons by Holm's step-down method."""
    order = np.argsort(p_values)
    corrected = np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(corrected, 1)

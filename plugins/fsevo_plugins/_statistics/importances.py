"""Conversions between column importances and column indices."""

import numpy as np


def select_top_columns(importances: np.ndarray, count: int) -> np.ndarray:
    """Return the sorted indices of the `count` columns with the largest importances."""
    return np.sort(np.argsort(-importances, kind="stable")[:count])


def rank_selected_first(selected: list[int], relevance: np.ndarray) -> np.ndarray:
    """Return (n_columns,) importances: `selected` in order, then the others by `relevance`."""
    importances = relevance / (1 + relevance.max())
    importances[selected] = np.arange(len(selected), 0, -1) + 1
    return importances


def count_selected(importances: np.ndarray) -> int:
    """Return `len(selected)` from a result of `rank_selected_first`."""
    return int((importances > 1).sum())

"""Average ranks, as `scipy.stats.rankdata` gives them, several times as fast on short rows."""

import numpy as np

from fsevo_plugins._compiled.lowlevel.jit import exact_kernel


def compute_average_ranks(inputs: np.ndarray) -> np.ndarray:
    """Rank each row of the (n_inputs, n_rows) `inputs` from 1. Ties share their mean rank."""
    ranks = np.empty(inputs.shape)
    _assign_ranks(np.ascontiguousarray(inputs, dtype=float), np.argsort(inputs, axis=1), ranks)
    return ranks


@exact_kernel
def _assign_ranks(inputs: np.ndarray, order: np.ndarray, ranks: np.ndarray) -> None:
    """All arrays have shape (n_inputs, n_rows). `order` sorts each row of `inputs`."""
    for i in range(len(inputs)):
        start = 0
        for end in range(1, inputs.shape[1] + 1):
            if end == inputs.shape[1] or inputs[i, order[i, end]] != inputs[i, order[i, start]]:
                for position in range(start, end):
                    ranks[i, order[i, position]] = (start + end + 1) / 2
                start = end

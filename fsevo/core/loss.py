"""The smooth classification loss.

Margins have shape (n_subsets, n_classes - 1, n_rows): one against each other class, positive where
the row's own class scores higher.
"""

import numpy as np

_MIN_INVERSE_TEMPERATURE, _DOUBLINGS = 0.5, 3  # 0.5, 1, 2 and 4, and more for many classes
_MIN_MARGIN = -1000  # keeps exp() finite at the minimum inverse temperature


def compute_log_losses(margins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the (n_subsets,) softmax losses, each at its best inverse temperature.

    At a fixed temperature, an uninformative model would beat a useful but overconfident one.
    Margins shrink as classes are added, so each fourfold rise from two adds another doubling.
    """
    doublings = _DOUBLINGS + int(np.log2((margins.shape[1] + 1) / 2)) // 2
    exponentials = np.exp(
        -_MIN_INVERSE_TEMPERATURE * np.ascontiguousarray(margins.clip(min=_MIN_MARGIN))
    )
    losses = np.full(len(exponentials), np.nan)
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(doublings + 1):
            losses = np.fmin(losses, (np.log1p(exponentials.sum(axis=1)) * weights).sum(axis=1))
            exponentials *= exponentials
    return losses


def _list_other_classes(y: np.ndarray, n_classes: int) -> np.ndarray:
    return (y + np.arange(1, n_classes)[:, None]) % n_classes


def compute_probability_margins(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return margins from (n_subsets, n_rows, n_classes) probabilities or votes."""
    rows = np.arange(len(y))
    return scores[:, None, rows, y] - scores[:, rows, _list_other_classes(y, scores.shape[-1])]


def compute_decision_margins(decisions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return margins from one-vs-rest decision values; (n_subsets, n_rows) for two classes."""
    return (
        (decisions * (2 * y - 1))[:, None]
        if decisions.ndim == 2
        else compute_probability_margins(decisions, y) / 2
    )


def compute_pairwise_margins(decisions: np.ndarray, y: np.ndarray, n_classes: int) -> np.ndarray:
    """Return margins from (n_subsets, n_rows, n_pairs) one-vs-one values."""
    pair_indices = np.zeros((n_classes, n_classes), dtype=int)
    pair_indices[np.triu_indices(n_classes, 1)] = np.arange(decisions.shape[-1])
    others = _list_other_classes(y, n_classes)
    return decisions[:, np.arange(len(y)), (pair_indices + pair_indices.T)[y, others]] * np.sign(
        others - y
    )

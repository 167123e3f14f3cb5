from dataclasses import dataclass

import numpy as np

import fsevo
from fsevo_plugins._statistics.encoding import encode_by_frequency, iterate_blocks
from fsevo_plugins._statistics.subsampling import normalize_weights


@fsevo.register("filter", "mutual_info")
@dataclass(frozen=True)
class MutualInformation:
    """Mutual information with the target in quantile bins, with the Miller-Madow correction."""

    bins: int | None = fsevo.field(
        None, "the number of bins; None: the cube root of the row count, at most 12", ge=2, le=100
    )

    def importances(self, problem: fsevo.Problem, rng: np.random.Generator) -> np.ndarray:
        weights = normalize_weights(problem)
        rows = np.flatnonzero(weights)
        bin_count = self.bins or int(np.clip(round(len(rows) ** (1 / 3)), 2, 12))
        y = problem.y[rows]
        if not problem.target.class_count:
            y = _bin_by_quantile(y[None], bin_count)[0]
        y = np.unique(y, return_inverse=True)[1]
        scores = []
        for block, is_text in iterate_blocks(problem, rows):
            codes = _bin_by_quantile(np.ascontiguousarray(block.T), bin_count)
            for column in np.flatnonzero(is_text):
                codes[column] = encode_by_frequency(block[:, column])
            scores.append(_compute_mutual_information(codes, y, weights[rows]))
        return np.concatenate(scores)


def _bin_by_quantile(columns: np.ndarray, bin_count: int) -> np.ndarray:
    """Return the bin codes of (n_columns, n_rows) `columns`.

    A value that is tied across a bin edge, as zero is in sparse data, gets its own bin.
    """
    ordered = np.sort(columns, axis=1)
    codes = np.zeros(columns.shape, dtype=np.uint8)
    for index in np.maximum(np.arange(1, bin_count) * columns.shape[1] // bin_count, 1):
        edge = ordered[:, index - 1 : index + 1].mean(axis=1, keepdims=True)
        codes += columns >= edge
        codes += columns > edge
    return codes


def _compute_mutual_information(
    codes: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return (n_columns,) values in nats, for (n_columns, n_rows) `codes` and class indices `y`."""
    code_count = int(codes.max()) + 1
    cells = codes + code_count * np.arange(len(codes))[:, None]
    marginal = np.zeros((len(codes), code_count))
    information = np.full(len(codes), _compute_entropy(np.bincount(y, weights)))
    for label in range(y.max() + 1):
        is_member = y == label
        cell_weights = np.tile(weights[is_member], len(codes))
        joint = np.bincount(cells[:, is_member].ravel(), cell_weights, marginal.size)
        marginal += joint.reshape(marginal.shape)
        information -= _compute_entropy(joint.reshape(marginal.shape))
    # Miller and Madow's estimate, at Kish's effective sample size.
    bias = (np.count_nonzero(marginal, axis=1) - 1) * y.max() * (weights @ weights) / 2
    return np.maximum(information + _compute_entropy(marginal) - bias, 0)


def _compute_entropy(probabilities: np.ndarray) -> np.ndarray:
    return -(probabilities * np.log(np.where(probabilities > 0, probabilities, 1))).sum(axis=-1)

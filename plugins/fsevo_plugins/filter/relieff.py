from dataclasses import dataclass

import numpy as np

import fsevo
from fsevo_plugins._statistics.encoding import iterate_blocks
from fsevo_plugins._statistics.subsampling import normalize_weights, sample_rows


@fsevo.register("filter", "relieff")
@dataclass(frozen=True)
class ReliefF:
    """A column's difference between neighbouring rows whose targets differ.

    It detects interactions. A row's neighbours are outside its group.
    """

    neighbors: int = fsevo.field(10, "the number of neighbours of an anchor, in each class", ge=1)
    anchors: int = fsevo.field(500, "the number of rows whose neighbours are found", ge=1)
    max_rows: int = fsevo.field(3000, "the size of the row sample", ge=2)

    def importances(self, problem: fsevo.Problem, rng: np.random.Generator) -> np.ndarray:
        rows = sample_rows(problem, self.max_rows, rng)
        y, weights = problem.y[rows], normalize_weights(problem)[rows]
        pair_rows = self._pair_by_class if problem.target.class_count else self._pair_by_value
        anchors, neighbors, pair_weights = pair_rows(
            self._compute_distances(problem, rows), y, weights
        )
        scores = []
        for block, is_text in iterate_blocks(problem, rows):
            _scale_to_unit_range(block, is_text)
            total = np.zeros(block.shape[1])
            for start in range(0, len(pair_weights), len(rows)):
                chunk = slice(start, start + len(rows))
                differences = np.abs(block[anchors[chunk]] - block[neighbors[chunk]])
                # Distinct categories differ by 1.
                total += pair_weights[chunk] @ np.minimum(differences, 1, out=differences)
            scores.append(total)
        return np.concatenate(scores)

    def _compute_distances(self, problem: fsevo.Problem, rows: np.ndarray) -> np.ndarray:
        """Return (n_anchors, n_rows) squared Euclidean distances, less a constant per anchor."""
        anchors = slice(self.anchors)
        distances = np.zeros((len(rows[anchors]), len(rows)))
        for block, is_text in iterate_blocks(problem, rows):
            _scale_to_unit_range(block, is_text)
            numeric = block[:, ~is_text]
            distances += (numeric**2).sum(axis=1) - 2 * numeric[anchors] @ numeric.T
            for categories in block[:, is_text].T:
                distances += categories[anchors, None] != categories
        groups = rows if problem.groups is None else problem.groups[rows]
        distances[groups[anchors, None] == groups] = np.inf
        return distances

    def _find_neighbors(
        self, distances: np.ndarray, candidates: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return (n_pairs,) anchors, and their nearest rows among `candidates`."""
        order = np.argsort(distances[:, candidates], kind="stable")
        nearest = candidates[order[:, : self.neighbors]]
        anchors, ranks = np.nonzero(np.isfinite(np.take_along_axis(distances, nearest, axis=1)))
        return anchors, nearest[anchors, ranks]

    def _pair_by_class(
        self, distances: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> list[np.ndarray]:
        """Return ReliefF's (n_pairs,) anchors, neighbours and weights; a hit's is negative."""
        priors = np.bincount(y, weights) / weights.sum()
        fractions = weights / weights[: len(distances)].sum()
        pairs = []
        for label in np.unique(y):
            anchors, neighbors = self._find_neighbors(distances, np.flatnonzero(y == label))
            signed = np.where(y[anchors] == label, priors[label] - 1, priors[label])
            signed *= fractions[anchors] / (1 - priors[y[anchors]]) / np.bincount(anchors)[anchors]
            pairs.append((anchors, neighbors, signed))
        return [np.concatenate(each) for each in zip(*pairs, strict=True)]

    def _pair_by_value(
        self, distances: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> list[np.ndarray]:
        """As `_pair_by_class`, for Robnik-Sikonja and Kononenko's RReliefF."""
        anchors, neighbors = self._find_neighbors(distances, np.arange(len(y)))
        differences = np.abs(y[anchors] - y[neighbors]) / (np.ptp(y) or 1)
        misses, hits = weights[anchors] * differences, weights[anchors] * (1 - differences)
        return [anchors, neighbors, misses / (misses.sum() or 1) - hits / (hits.sum() or 1)]


def _scale_to_unit_range(block: np.ndarray, is_text: np.ndarray) -> None:
    """Scale the numeric columns of an (n_rows, width) `block` to [0, 1], in place."""
    block -= block.min(axis=0)
    ranges = block.max(axis=0)
    block /= np.where(is_text | (ranges == 0), 1, ranges)

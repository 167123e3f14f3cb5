from dataclasses import dataclass

import numpy as np

import fsevo
from fsevo_plugins._statistics.encoding import encode_inputs
from fsevo_plugins._statistics.screening import score_screened_columns
from fsevo_plugins._statistics.subsampling import normalize_weights, sample_rows
lazy from fsevo_plugins.filter._extra_trees import add_tree_importances


@fsevo.register("filter", "trees")
@dataclass(frozen=True)
class Trees:
    """Impurity importances of extra trees, which also detect interactions."""

    trees: int = fsevo.field(100, "the number of trees", ge=1)
    max_rows: int = fsevo.field(3000, "the size of the row sample", ge=2)

    def importances(self, problem: fsevo.Problem, rng: np.random.Generator) -> np.ndarray:
        return score_screened_columns(problem, lambda screened: self._grow_forest(screened, rng))

    def warm_up(self) -> None:
        problem = fsevo.Problem(fsevo.Dataset(np.eye(2), np.arange(2.0), task="regression"))
        Trees(trees=1).importances(problem, np.random.default_rng(0))

    def _grow_forest(self, problem: fsevo.Problem, rng: np.random.Generator) -> np.ndarray:
        rows = sample_rows(problem, self.max_rows, rng)
        inputs, starts = encode_inputs(problem, np.arange(problem.n_columns), rows)
        y, weights = problem.y[rows], normalize_weights(problem)[rows]
        if problem.target.class_count:
            outputs, values = y.astype(np.uintp), np.ones(len(y))
        else:
            outputs, values = np.zeros(len(y), np.uintp), (y - y.mean()) / (y.std() or 1)

        def grow_tree(state: np.ndarray) -> np.ndarray:
            permutations = (np.arange(size, dtype=np.uintp) for size in (len(y), len(inputs)))
            sums, gains = np.empty((2, int(outputs.max()) + 1)), np.zeros(len(inputs))
            add_tree_importances(
                inputs, outputs, values, weights, state, *permutations, sums, gains
            )
            return gains / (gains.sum() or 1)

        # Each tree has its own random state, so the result is independent of the thread count.
        states = rng.integers(1, 2**64, size=(self.trees, 1), dtype=np.uint64)
        return np.add.reduceat(sum(fsevo.side_by_side(grow_tree, states)), starts) / self.trees

from dataclasses import dataclass

import numpy as np

import fsevo
from fsevo_plugins._statistics.univariate import compute_rank_f_statistics
from fsevo_plugins._statistics.warm_up import UsesRanks


@fsevo.register("filter", "rank_anova")
@dataclass(frozen=True)
class RankAnova(UsesRanks):
    """The F statistic of each column's ranks, which is robust to skew and outliers."""

    def importances(self, problem: fsevo.Problem, rng: np.random.Generator) -> np.ndarray:
        return compute_rank_f_statistics(problem)

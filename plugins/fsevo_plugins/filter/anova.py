from dataclasses import dataclass

import numpy as np

import fsevo
from fsevo_plugins._statistics.univariate import compute_f_statistics


@fsevo.register("filter", "anova")
@dataclass(frozen=True)
class Anova:
    """Each column's F statistic: of a one-way ANOVA, or of a simple linear regression."""

    def importances(self, problem: fsevo.Problem, rng: np.random.Generator) -> np.ndarray:
        return compute_f_statistics(problem)

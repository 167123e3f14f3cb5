from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fsevo
from fsevo import Problem


@fsevo.register("filter", "none")
@dataclass(frozen=True)
class NoFilter:
    """Equal importances, so the prior over the columns is uniform."""

    tasks: ClassVar = None

    def importances(self, problem: Problem, rng: np.random.Generator) -> np.ndarray:
        return np.ones(problem.n_columns)

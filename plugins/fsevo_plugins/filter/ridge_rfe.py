from dataclasses import dataclass

import numpy as np

import fsevo
from fsevo_plugins._statistics.screening import score_screened_columns
lazy from fsevo_plugins.filter._elimination import eliminate_recursively


@fsevo.register("filter", "ridge_rfe")
@dataclass(frozen=True)
class RidgeRFE:
    """Recursive elimination on the coefficients of a ridge regression."""

    ridge: float = fsevo.field(0.2, "the L2 penalty, multiplied by the row count", ge=1e-3)
    step: float = fsevo.field(0.3, "the fraction of columns dropped in each round", ge=0, le=1)

    def importances(self, problem: fsevo.Problem, rng: np.random.Generator) -> np.ndarray:
        return score_screened_columns(
            problem, lambda screened: eliminate_recursively(screened, rng, self.ridge, self.step)
        )

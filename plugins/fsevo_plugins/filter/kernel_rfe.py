from dataclasses import dataclass

import numpy as np

import fsevo
from fsevo_plugins._statistics.screening import score_screened_columns
lazy from fsevo_plugins.filter._elimination import eliminate_recursively


@fsevo.register("filter", "kernel_rfe")
@dataclass(frozen=True)
class KernelRFE:
    """Recursive elimination on a Gaussian kernel. It detects nonlinear effects and interactions."""

    ridge: float = fsevo.field(0.3, "the L2 penalty", ge=1e-3)
    step: float = fsevo.field(0.2, "the fraction of columns dropped in each round", ge=0, le=1)
    reweigh: bool = fsevo.field(True, "whether the remaining columns are scaled by their saliency")

    def importances(self, problem: fsevo.Problem, rng: np.random.Generator) -> np.ndarray:
        return score_screened_columns(
            problem,
            lambda screened: eliminate_recursively(
                screened, rng, self.ridge, self.step, is_gaussian=True, reweigh=self.reweigh
            ),
        )

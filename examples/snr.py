from dataclasses import dataclass

import numpy as np

import fsevo


@fsevo.register("filter", "snr")
@dataclass(frozen=True)
class SignalToNoise:
    """The difference of two class means, over the sum of their standard deviations."""

    floor: float = 1e-9

    def importances(self, problem: fsevo.Problem, rng: np.random.Generator) -> np.ndarray:
        first, second = (problem.X[problem.y == label] for label in np.unique(problem.y))
        return abs(first.mean(0) - second.mean(0)) / (first.std(0) + second.std(0) + self.floor)

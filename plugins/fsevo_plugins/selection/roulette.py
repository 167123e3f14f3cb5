from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fsevo
from fsevo import Individual
from fsevo_plugins.selection._proportional import sample_proportionally


@fsevo.register("selection", "roulette")
@dataclass(frozen=True)
class Roulette:
    """Fitness-proportional selection. If the minimum fitness is negative, it is subtracted."""

    tasks: ClassVar = None

    def select(
        self, population: Sequence[Individual], count: int, rng: np.random.Generator
    ) -> list[Individual]:
        values = np.array([individual.value for individual in population])
        is_finite = np.isfinite(values)
        weights = np.where(is_finite, values - values.min(where=is_finite, initial=0), 0)
        return sample_proportionally(
            population, weights if weights.any() else is_finite, count, rng
        )

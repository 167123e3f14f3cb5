from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
lazy from deap import tools

import fsevo
from fsevo import Individual


@fsevo.register("selection", "tournament")
@dataclass(frozen=True)
class Tournament:
    """Selects the fittest of `size` random individuals."""

    size: int = fsevo.field(3, "number of individuals per tournament", ge=1)

    tasks: ClassVar = None

    def select(
        self, population: Sequence[Individual], count: int, rng: np.random.Generator
    ) -> list[Individual]:
        with fsevo.deap_random(rng):
            return tools.selTournament(population, count, self.size)

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
lazy from deap import tools

import fsevo
from fsevo import Genome, Space
from fsevo_plugins.crossover._slices import swap_slices


@fsevo.register("crossover", "one_point")
@dataclass(frozen=True)
class OnePoint:
    """Swaps the genes after a random crossover point."""

    tasks: ClassVar = None

    def cross(
        self, first: Genome, second: Genome, space: Space, rng: np.random.Generator
    ) -> tuple[Genome, Genome]:
        return swap_slices(tools.cxOnePoint, first, second, rng)

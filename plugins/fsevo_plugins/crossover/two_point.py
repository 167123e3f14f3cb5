from dataclasses import dataclass
from typing import ClassVar

import numpy as np
lazy from deap import tools

import fsevo
from fsevo import Genome, Space
from fsevo_plugins.crossover._slices import swap_slices


@fsevo.register("crossover", "two_point")
@dataclass(frozen=True)
class TwoPoint:
    """Swaps the genes between two random crossover points."""

    tasks: ClassVar = None

    def cross(
        self, first: Genome, second: Genome, space: Space, rng: np.random.Generator
    ) -> tuple[Genome, Genome]:
        return swap_slices(tools.cxTwoPoint, first, second, rng)

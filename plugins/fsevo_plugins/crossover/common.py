from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fsevo
from fsevo import Genome, Space


@fsevo.register("crossover", "common")
@dataclass(frozen=True)
class Common:
    """Keeps the parents' common columns, and randomly partitions the rest. Preserves sizes."""

    tasks: ClassVar = None

    def cross(
        self, first: Genome, second: Genome, space: Space, rng: np.random.Generator
    ) -> tuple[Genome, Genome]:
        first_units, second_units = (
            set(space.encoding.decode(parent).tolist()) for parent in (first, second)
        )
        shared, exclusive = sorted(first_units & second_units), sorted(first_units ^ second_units)
        rng.shuffle(exclusive)
        cut = len(first_units) - len(shared)
        return space.genome(shared + exclusive[:cut]), space.genome(shared + exclusive[cut:])

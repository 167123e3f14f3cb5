from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fsevo
from fsevo import Genome, Space


@fsevo.register("crossover", "uniform")
@dataclass(frozen=True)
class Uniform:
    """Swaps each gene with probability `rate`."""

    rate: float = fsevo.field(0.5, "probability of swapping a gene", ge=0, le=1)

    tasks: ClassVar = None

    def cross(
        self, first: Genome, second: Genome, space: Space, rng: np.random.Generator
    ) -> tuple[Genome, Genome]:
        length = min(len(first), len(second))
        differing = np.flatnonzero(first[:length] != second[:length])
        swapped = differing[rng.random(len(differing)) < self.rate]
        first_child, second_child = first.copy(), second.copy()
        first_child[swapped], second_child[swapped] = second[swapped], first[swapped]
        return first_child, second_child

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fsevo
from fsevo import Genome, Space


@fsevo.register("encoding", "bit")
@dataclass(frozen=True)
class Bit:
    """One bit per column. A random genome sets each bit with probability 0.5."""

    genome: ClassVar[str] = "bit"
    crossover: ClassVar[str] = "uniform"
    mutation: ClassVar[str] = "bit_flip"
    tasks: ClassVar = None

    def random(self, space: Space, rng: np.random.Generator) -> Genome:
        return rng.integers(2, size=space.n_units, dtype=bool)

    def encode(self, units: np.ndarray, space: Space) -> Genome:
        genome = np.zeros(space.n_units, dtype=bool)
        genome[units] = True
        return genome

    def decode(self, genome: Genome) -> np.ndarray:
        return genome.nonzero()[0]

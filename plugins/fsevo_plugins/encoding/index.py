from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fsevo
from fsevo import Genome, Space


@fsevo.register("encoding", "index")
@dataclass(frozen=True)
class Index:
    """A list of column indices, so its cost is independent of table width. Ignores duplicates."""

    fixed_length: bool = fsevo.field(False, "whether every random genome has `max_features` genes")

    genome: ClassVar[str] = "index"
    crossover: ClassVar[str] = "common"
    mutation: ClassVar[str] = "swap"
    tasks: ClassVar = None

    def random(self, space: Space, rng: np.random.Generator) -> Genome:
        length = space.max_size if self.fixed_length else space.draw_initial_size(rng)
        return rng.choice(space.n_units, length, replace=False)

    def encode(self, units: np.ndarray, space: Space) -> Genome:
        return np.array(units, dtype=np.intp)

    def decode(self, genome: Genome) -> np.ndarray:
        return np.array(sorted(set(genome.tolist())), dtype=np.intp)

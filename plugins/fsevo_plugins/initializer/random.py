from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fsevo
from fsevo import Genome, Space


@fsevo.register("initializer", "random")
@dataclass(frozen=True)
class RandomInitializer:
    """The encoding's random genomes; the filter is not used."""

    tasks: ClassVar = None

    def genomes(self, count: int, space: Space, rng: np.random.Generator) -> list[Genome]:
        return [space.encoding.random(space, rng) for _ in range(count)]

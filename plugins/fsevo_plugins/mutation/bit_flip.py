from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fsevo
from fsevo import Genome, Space
from fsevo_plugins.mutation._loci import sample_loci


@fsevo.register("mutation", "bit_flip")
@dataclass(frozen=True)
class BitFlip:
    """Flips each bit with probability `rate`; by default, one bit on average."""

    rate: float | None = fsevo.field(
        None, "probability per gene; None is 1 / genome length", ge=0, le=1
    )

    genomes: ClassVar[tuple[str, ...]] = ("bit",)
    tasks: ClassVar = None

    def mutate(self, genome: Genome, space: Space, rng: np.random.Generator) -> Genome:
        child = genome.copy()
        child[sample_loci(len(genome), self.rate, rng)] ^= True
        return child

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fsevo
from fsevo import Genome, Space
from fsevo_plugins.mutation._loci import sample_loci


@fsevo.register("mutation", "gaussian")
@dataclass(frozen=True)
class Gaussian:
    """Adds Gaussian noise to each gene with probability `rate`, then rounds it into range.

    A bit is thresholded at 0.5. A column index wraps around, so that the first and last columns
    are no more probable than the others.
    """

    rate: float | None = fsevo.field(
        None, "probability per gene; None is 1 / genome length", ge=0, le=1
    )
    sigma: float = fsevo.field(1.0, "standard deviation, in units of the gene's range", ge=0)

    genomes: ClassVar[tuple[str, ...]] = ("bit", "index")
    tasks: ClassVar = None

    def mutate(self, genome: Genome, space: Space, rng: np.random.Generator) -> Genome:
        child, loci = genome.copy(), sample_loci(len(genome), self.rate, rng)
        noise = rng.normal(0, self.sigma, len(loci))
        if genome.dtype == bool:
            child[loci] = genome[loci] + noise > 0.5
        else:
            child[loci] = np.rint(genome[loci] + noise * space.n_units) % space.n_units
        return child

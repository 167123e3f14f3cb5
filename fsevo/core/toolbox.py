"""One search's operators, as an algorithm uses them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fsevo.core.space import Genome, Individual, Space
lazy from fsevo.core.protocols import Crossover, Initializer, Mutation, Selection

_MAX_MUTATION_ATTEMPTS = 5


@dataclass(frozen=True, eq=False)
class Toolbox:
    """The space, the random generator and the configured operators."""

    space: Space
    rng: np.random.Generator
    initializer: Initializer
    selection: Selection
    crossover: Crossover
    mutation: Mutation
    claim: Callable[[Genome], bool]  # true once for a subset that this search has not yet seen
    max_evaluations: int | None = None

    def first_genomes(self, count: int) -> list[Genome]:
        """Return `count` genomes from the initializer."""
        return self.initializer.genomes(count, self.space, self.rng)

    def breed(
        self,
        population: Sequence[Individual],
        count: int,
        crossover_rate: float,
        distinct: bool,
        mutation_rate: float = 1.0,
    ) -> list[Genome]:
        """Return `count` children by selection, crossover and mutation.

        If `distinct`, a child is mutated until it is unseen, and one that is already unseen is
        mutated with probability `mutation_rate`.
        """
        parents = self.selection.select(population, count + count % 2, self.rng)
        crossed = self.rng.random(len(parents) // 2) < crossover_rate
        children: list[Genome] = []
        for first, second, cross in zip(parents[::2], parents[1::2], crossed, strict=True):
            pair = (first.genome, second.genome)
            children += self.crossover.cross(*pair, self.space, self.rng) if cross else pair
        return [self._mutate_child(child, distinct, mutation_rate) for child in children[:count]]

    def _mutate_child(self, genome: Genome, distinct: bool, rate: float) -> Genome:
        if distinct and rate < 1 and self.rng.random() >= rate and self.claim(genome):
            return genome
        for _ in range(_MAX_MUTATION_ATTEMPTS):
            genome = self.mutation.mutate(genome, self.space, self.rng)
            if not distinct or self.claim(genome):
                break
        return genome

"""The base class of the genetic algorithms."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import fsevo
from fsevo import Genome, Individual, Toolbox

_DEFAULT_POPULATION, _DEFAULT_BUDGET = 50, 2000
_MIN_POPULATION, _MAX_POPULATION = 12, 150


@dataclass(frozen=True)
class GeneticAlgorithm:
    population: int | None = fsevo.field(
        None, "population size; None scales it with max_evaluations, 50 for 2,000", ge=2
    )
    generations: int | None = fsevo.field(None, "generation limit; None sets no limit", ge=0)
    crossover_rate: float = fsevo.field(0.7, "probability of crossing two parents", ge=0, le=1)
    distinct: bool = fsevo.field(
        True, "whether children must be new subsets, and survivors distinct"
    )
    mutation_rate: float = fsevo.field(
        0.2, "with `distinct`, probability of mutating a child that is already new", ge=0, le=1
    )

    tasks: ClassVar = None

    def ask(self, state: list[Individual] | None, toolbox: Toolbox) -> list[Genome]:
        if state is None:
            # Even with a small budget, start from the filter's top columns at every size.
            min_count = self.population or _DEFAULT_POPULATION
            return toolbox.first_genomes(max(min_count, self._compute_population_size(toolbox)))
        count = self._count_children(toolbox)
        return toolbox.breed(state, count, self.crossover_rate, self.distinct, self.mutation_rate)

    def _compute_population_size(self, toolbox: Toolbox) -> int:
        """Return `population`, or a size that grows with the square root of the budget."""
        budget_ratio = (toolbox.max_evaluations or _DEFAULT_BUDGET) / _DEFAULT_BUDGET
        scaled_size = round(_DEFAULT_POPULATION * math.sqrt(budget_ratio))
        return self.population or min(max(scaled_size, _MIN_POPULATION), _MAX_POPULATION)

    def _count_children(self, toolbox: Toolbox) -> int:
        return self._compute_population_size(toolbox)

    def _list_candidates(self, individuals: Iterable[Individual]) -> list[Individual]:
        if self.distinct:
            return list({each.units.tobytes(): each for each in individuals}.values())
        return list(individuals)

    def _select_fittest(
        self, individuals: Iterable[Individual], toolbox: Toolbox
    ) -> list[Individual]:
        """Return the next population by truncation selection, fittest first."""
        ranked = sorted(self._list_candidates(individuals), key=lambda each: -each.value)
        return ranked[: self._compute_population_size(toolbox)]

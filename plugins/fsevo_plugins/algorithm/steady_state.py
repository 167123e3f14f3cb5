from dataclasses import dataclass

import fsevo
from fsevo import Individual, Toolbox
from fsevo_plugins.algorithm._genetic import GeneticAlgorithm


@fsevo.register("algorithm", "steady_state")
@dataclass(frozen=True)
class SteadyState(GeneticAlgorithm):
    """Steady-state GA: each generation adds a few children and removes as many of the least fit."""

    replacement: float = fsevo.field(
        0.4, "number of children per generation, as a fraction of the population", ge=0, le=1
    )

    def _count_children(self, toolbox: Toolbox) -> int:
        return max(1, round(self.replacement * self._compute_population_size(toolbox)))

    def tell(
        self, state: list[Individual] | None, scored: list[Individual], toolbox: Toolbox
    ) -> list[Individual]:
        return self._select_fittest([*(state or []), *scored], toolbox)

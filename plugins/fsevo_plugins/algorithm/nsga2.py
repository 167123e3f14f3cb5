from dataclasses import dataclass

import fsevo
from fsevo import Individual, Toolbox
from fsevo_plugins.algorithm._genetic import GeneticAlgorithm
lazy from fsevo_plugins.algorithm._non_dominated import select_survivors


@fsevo.register("algorithm", "nsga2")
@dataclass(frozen=True)
class NSGA2(GeneticAlgorithm):
    """NSGA-II: non-dominated sorting on fitness and size, which keeps subsets of every size."""

    def tell(
        self, state: list[Individual] | None, scored: list[Individual], toolbox: Toolbox
    ) -> list[Individual]:
        candidates = self._list_candidates([*(state or []), *scored])
        return select_survivors(candidates, self._compute_population_size(toolbox))

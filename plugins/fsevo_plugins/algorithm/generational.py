from dataclasses import dataclass

import fsevo
from fsevo import Individual, Toolbox
from fsevo_plugins.algorithm._genetic import GeneticAlgorithm


@fsevo.register("algorithm", "generational")
@dataclass(frozen=True)
class Generational(GeneticAlgorithm):
    """Generational GA: a full population of children competes with the `elite` fittest parents."""

    elite: int | None = fsevo.field(
        None, "number of parents that compete; None is all, and 0 replaces every parent", ge=0
    )

    def tell(
        self, state: list[Individual] | None, scored: list[Individual], toolbox: Toolbox
    ) -> list[Individual]:
        return self._select_fittest([*(state or [])[: self.elite], *scored], toolbox)

from dataclasses import dataclass
from typing import ClassVar

import fsevo
from fsevo import Genome, Individual, Toolbox


@fsevo.register("algorithm", "random")
@dataclass(frozen=True)
class RandomSearch:
    """Random search: draws every generation from the initializer, and ignores the results."""

    population: int = fsevo.field(50, "number of genomes per generation", ge=2)
    generations: int | None = fsevo.field(None, "generation limit; None sets no limit", ge=0)

    tasks: ClassVar = None

    def ask(self, state: None, toolbox: Toolbox) -> list[Genome]:
        return toolbox.first_genomes(self.population)

    def tell(self, state: None, scored: list[Individual], toolbox: Toolbox) -> None:
        return None

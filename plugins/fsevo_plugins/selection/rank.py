from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fsevo
from fsevo import Individual
from fsevo_plugins.selection._proportional import sample_proportionally


@fsevo.register("selection", "rank")
@dataclass(frozen=True)
class Rank:
    """Linear ranking: probability is proportional to rank, from 1 for the least fit."""

    tasks: ClassVar = None

    def select(
        self, population: Sequence[Individual], count: int, rng: np.random.Generator
    ) -> list[Individual]:
        ranks = fsevo.compute_ranks(np.array([each.value for each in population]))
        return sample_proportionally(population, len(population) - ranks, count, rng)

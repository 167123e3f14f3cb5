from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fsevo
from fsevo import Genome, Space
from fsevo_plugins._subset_sizes import MAX_SUBSET_SIZE


@fsevo.register("initializer", "ranked")
@dataclass(frozen=True)
class RankedInitializer:
    """Samples the filter's prior, or each column with a probability that is linear in its rank."""

    first: float | None = fsevo.field(None, "probability of the top-ranked column", ge=0, le=1)
    last: float | None = fsevo.field(None, "probability of the bottom-ranked column", ge=0, le=1)

    tasks: ClassVar = None

    def __post_init__(self) -> None:
        if (self.first is None) != (self.last is None):
            raise fsevo.InputError("Set both initializer.first and initializer.last, or neither.")

    def genomes(self, count: int, space: Space, rng: np.random.Generator) -> list[Genome]:
        if self.first is None or self.last is None:
            ranking = np.argsort(space.ranks + rng.random(space.n_units) / 4)
            sizes = [space.draw_initial_size(rng) for _ in range(count)]
            # Start with prefixes of the filter's ranking, so the result is at least as fit.
            subsets = [ranking[:size] for size in _compute_prefix_sizes(sizes, space.max_size)]
            subsets += [np.array(space.draw(size, rng)) for size in sizes[len(subsets) :]]
        else:
            probabilities = np.interp(
                space.ranks, [0, max(1, space.n_units - 1)], [self.first, self.last]
            )
            subsets = [
                np.flatnonzero(rng.random(space.n_units) < probabilities) for _ in range(count)
            ]
        return [space.genome(units) for units in subsets]


def _compute_prefix_sizes(sizes: list[int], max_size: int) -> list[int]:
    """Return geometrically spaced sizes within the range of `sizes`, then up to `max_size`.

    Mutation would not reach the larger ones within the budget.
    """
    count, largest = len(sizes), max(sizes)
    within = np.geomspace(largest, max(min(sizes), 1), 1 + count // 2)
    above = np.geomspace(largest, max(largest, min(max_size, MAX_SUBSET_SIZE)), 2 + count // 8)
    return list(dict.fromkeys(round(size) for size in [*within, *above]))[:count]

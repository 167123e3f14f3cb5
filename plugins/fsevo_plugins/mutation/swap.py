from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

import fsevo
from fsevo import Genome, Space
from fsevo_plugins._subset_sizes import SMALL_SUBSET_SIZE

_RESIZE_SIGMA = 0.1  # of the log-normal factor by which `_resize_by_rank` scales the size


@fsevo.register("mutation", "swap")
@dataclass(frozen=True)
class Swap:
    """Replaces up to `most` columns with draws from the filter's prior, or adds or removes them.

    A subset of over 30 columns may instead be resized by rank: it loses its lowest-ranked
    columns, or gains the highest-ranked ones that it lacks.
    """

    most: int = fsevo.field(2, "maximum number of columns to replace, add or remove", ge=1)
    resize: float = fsevo.field(0.3, "probability of only adding or removing", ge=0, le=1)
    slide: float = fsevo.field(0.3, "probability of resizing a large subset by rank", ge=0, le=1)

    tasks: ClassVar = None

    def mutate(self, genome: Genome, space: Space, rng: np.random.Generator) -> Genome:
        units = space.encoding.decode(genome).tolist()
        if len(units) > SMALL_SUBSET_SIZE and rng.random() < self.slide:
            return space.genome(_resize_by_rank(units, space, rng))
        count_draw, move_draw = rng.random(2).tolist()
        add_count = remove_count = 1 + int(count_draw * self.most)
        if len(units) == space.n_units or (
            move_draw < self.resize / 2 and len(units) > space.min_size
        ):
            add_count = 0
        elif not units or (move_draw < self.resize and len(units) < space.max_size):
            remove_count = 0
        new_units = space.draw(add_count, rng, excluded=units)
        for index_draw in rng.random(min(remove_count, len(units))).tolist():
            del units[int(index_draw * len(units))]
        return space.genome(units + new_units[: max(0, space.max_size - len(units))])


def _resize_by_rank(units: list[int], space: Space, rng: np.random.Generator) -> list[int]:
    size = round(len(units) * rng.lognormal(0, _RESIZE_SIGMA))
    size = min(max(size, space.min_size), space.max_size)
    absent_units = np.setdiff1d(np.flatnonzero(space.ranks < size), units)

    def sort_by_rank(candidates: ArrayLike) -> list[int]:
        shuffled = rng.permutation(candidates)  # breaks ties independently of column order
        return shuffled[np.argsort(space.ranks[shuffled], kind="stable")].tolist()

    return (sort_by_rank(units) + sort_by_rank(absent_units))[:size]

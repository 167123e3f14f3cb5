"""The user's constraints on a subset, and the repair step that enforces them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fsevo.core.evaluation import Subset
from fsevo.core.space import Space


@dataclass(frozen=True, eq=False)
class Constraints:
    """The selectable units, and the size and cost that remain after the included columns."""

    included: np.ndarray  # column indices
    members: np.ndarray  # the selectable units' columns, concatenated
    sizes: np.ndarray  # columns in each unit
    costs: np.ndarray  # of each unit
    min_size: int  # in columns, without the included ones
    max_size: int
    remaining_cost: float

    def restrict_units(self, units: np.ndarray) -> Self:
        """Return the constraints on `units` alone, which are indexed from 0 again."""
        kept = np.zeros(len(self.sizes), dtype=bool)
        kept[units] = True
        members = self.members[np.repeat(kept, self.sizes)]
        return replace(self, members=members, sizes=self.sizes[kept], costs=self.costs[kept])

    @cached_property
    def starts(self) -> np.ndarray:
        """The (n_units,) offset of each unit in `members`."""
        return np.cumsum(self.sizes) - self.sizes

    @property
    def has_groups(self) -> bool:
        return len(self.members) > len(self.sizes)

    def get_size_range(self) -> tuple[int, int]:
        """Return the minimum and maximum number of units in a valid subset."""
        ascending = np.sort(self.sizes)
        min_count = np.searchsorted(np.cumsum(ascending[::-1]), self.min_size) + (self.min_size > 0)
        by_size = np.searchsorted(np.cumsum(ascending), self.max_size, side="right")
        by_cost = np.searchsorted(np.cumsum(np.sort(self.costs)), self.remaining_cost, side="right")
        return int(min_count), int(min(by_size, by_cost))

    def get_columns(self, units: np.ndarray) -> Subset:
        """Return the sorted column indices of `units`, with the included columns."""
        if self.has_groups:
            sizes = self.sizes[units]
            offsets = np.repeat(self.starts[units] - (np.cumsum(sizes) - sizes), sizes)
            units = offsets + np.arange(len(offsets))
        elif not len(self.included):
            return self.members[units]
        return np.sort(np.concatenate([self.included, self.members[units]]))

    def get_units(self, columns: np.ndarray) -> np.ndarray:
        """Return the selectable units that hold any of `columns`."""
        unit = np.repeat(np.arange(len(self.sizes)), self.sizes)
        return np.unique(unit[np.isin(self.members, columns)])

    def reduce_to_units(self, per_column: np.ndarray) -> np.ndarray:
        """Return the (n_units,) maxima of (n_columns,) values."""
        values = per_column[self.members]
        return np.fmax.reduceat(values, self.starts) if self.has_groups else values

    def count_columns(self, units: Any) -> int:
        return int(self.sizes[units].sum()) if self.has_groups else len(units)

    def is_valid(self, units: Any) -> bool:
        return self.min_size <= self.count_columns(units) <= self.max_size and (
            self.remaining_cost == np.inf or self.costs[units].sum() <= self.remaining_cost
        )

    def repair(self, units: np.ndarray, space: Space, rng: np.random.Generator) -> np.ndarray:
        """Return valid units: `units`, less random ones or plus draws from the prior."""
        requested = rng.permutation(units)
        missing = self.min_size - self.count_columns(units)
        if missing > 0:
            drawn = space.draw(missing, rng, units.tolist())
            requested = np.append(requested, drawn).astype(np.intp)
        return self.find_nearest_valid(requested)

    def find_nearest_valid(self, requested: np.ndarray) -> np.ndarray:
        """Return sorted units that meet the constraints, preferring the first of `requested`."""
        fits = (np.cumsum(self.sizes[requested]) <= self.max_size) & (
            np.cumsum(self.costs[requested]) <= self.remaining_cost
        )
        kept = requested[fits]
        if not self.is_valid(kept):
            kept = self._swap_into_cheapest(requested[: 4 * self.max_size + 8])
        return np.sort(kept)

    def _swap_into_cheapest(self, requested: np.ndarray) -> np.ndarray:
        """Swap or add each requested unit into the cheapest subset, if the result is valid."""
        assert self.cheapest is not None
        filler = np.setdiff1d(self.cheapest, requested).tolist()
        chosen = self.cheapest.tolist()
        for unit in requested[~np.isin(requested, chosen)].tolist():
            for outgoing in [*filler, None]:
                candidate = [member for member in chosen if member != outgoing] + [unit]
                if self.is_valid(candidate):
                    chosen, filler = candidate, [member for member in filler if member != outgoing]
                    break
        return np.array(chosen, dtype=np.intp)

    @cached_property
    def cheapest(self) -> np.ndarray | None:
        """A valid subset of minimum cost, or None if the constraints are infeasible."""
        by_cost = np.argsort(self.costs, kind="stable")
        singles = by_cost[self.sizes[by_cost] == 1]
        # A knapsack over the groups: the minimum cost of each size. Single columns fill the rest.
        reached: dict[int, tuple[float, list[int]]] = {0: (0.0, [])}
        for unit in by_cost[self.sizes[by_cost] > 1].tolist():
            for size, (cost, chosen) in list(reached.items()):
                new_size, new_cost = size + int(self.sizes[unit]), cost + self.costs[unit]
                if size < self.min_size and new_cost < reached.get(new_size, (np.inf,))[0]:
                    reached[new_size] = (new_cost, [*chosen, unit])
        options = [
            np.array([*chosen, *singles[: max(0, self.min_size - size)]], dtype=np.intp)
            for size, (_, chosen) in reached.items()
        ]
        valid = filter(self.is_valid, options)
        return min(valid, key=lambda units: self.costs[units].sum(), default=None)

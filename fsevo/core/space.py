"""The search space: genomes over indexed units."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fsevo.core.evaluation import Evaluation, Job
from fsevo.core.memo import Memoizing
lazy from fsevo.core.protocols import Encoding

type Genome = np.ndarray

_INITIAL_SIZE_RANGE = 30


def compute_ranks(importances: np.ndarray) -> np.ndarray:
    """Return ranks from 0 for the most important. Ties get their mean rank, and NaN is last."""
    ascending = np.where(np.isnan(importances), np.inf, -np.asarray(importances, dtype=float))
    _, inverse, counts = np.unique(ascending, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts + 1) / 2)[inverse]


def compute_prior(ranks: np.ndarray) -> np.ndarray:
    """Return positive probabilities that fall with the rank by a power law."""
    weights = (ranks + 10) ** -1.5
    return weights / weights.sum()


@dataclass(frozen=True, eq=False)
class Space(Memoizing):
    """The selectable units, indexed from 0: not included columns, nor those that the filter cut."""

    job: Job
    encoding: Encoding
    ranks: np.ndarray  # (n_units,) by the filter, 0 first; ties get their mean
    prior: np.ndarray  # (n_units,) sampling probabilities
    min_size: int  # in units; a guide for operators, since repair enforces the constraints
    max_size: int
    reduce_to_units: Callable[[np.ndarray], np.ndarray]  # (n_columns,) values to (n_units,) maxima

    @property
    def n_units(self) -> int:
        return len(self.prior)

    def compute_log_prior_deficit(self, units: np.ndarray) -> float:
        """Return how far the log prior of `units` is below that of as many top-ranked units."""
        log_prior, top_totals = self._log_priors
        return top_totals[len(units)] - sum(log_prior[units].tolist())

    @cached_property
    def _log_priors(self) -> tuple[np.ndarray, list[float]]:
        log_prior = np.log(self.prior)
        return log_prior, np.cumsum(np.append(0, np.sort(log_prior)[::-1])).tolist()

    @cached_property
    def _cumulative(self) -> np.ndarray:
        return np.cumsum(self.prior)[:-1]

    def genome(self, units: Any) -> Genome:
        """Return the genome of distinct `units`, given in any order."""
        return self.encoding.encode(np.array(sorted(units), dtype=np.intp), self)

    def draw_initial_size(self, rng: np.random.Generator) -> int:
        """Return a size for an initial genome: within the bounds, and near the lower one."""
        largest = min(self.max_size, self.min_size + _INITIAL_SIZE_RANGE)
        return int(rng.integers(min(max(self.min_size, 1), largest), largest + 1))

    def draw(self, count: int, rng: np.random.Generator, excluded: Any = ()) -> list[int]:
        """Return up to `count` distinct units from the prior, none of them in `excluded`."""
        taken = set(excluded)
        count = min(count, self.n_units - len(taken))
        if count <= 0:
            return []
        draws = self._cumulative.searchsorted(rng.random(2 * count + 4)).tolist()
        drawn = [unit for unit in dict.fromkeys(draws) if unit not in taken][:count]
        if len(drawn) < count:
            # The probable units are taken. Exponential keys (Efraimidis-Spirakis) draw the rest.
            arrival = rng.exponential(size=self.n_units) / self.prior
            arrival[[*taken, *drawn]] = np.inf
            missing = count - len(drawn)
            drawn += np.argpartition(arrival, missing - 1)[:missing].tolist()
        return drawn


@dataclass(eq=False, slots=True)
class Individual:
    """A repaired genome with its evaluation, as DEAP's selections expect it."""

    genome: Genome
    units: np.ndarray
    size: int  # in columns, included ones too
    evaluation: Evaluation
    fitness: Any  # a deap.base.Fitness

    @property
    def value(self) -> float:
        """The fitness; minus infinity if the evaluation failed."""
        return self.fitness.wvalues[0]

    def __len__(self) -> int:
        return self.size

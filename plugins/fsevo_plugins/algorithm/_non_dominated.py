"""NSGA-II's survivor selection: DEAP's non-dominated sort, then crowding distance."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from deap import base, tools

from fsevo import Individual


class _Objectives(base.Fitness):
    weights = (1.0, -1.0)  # maximise the fitness, minimise the size


class _RankFitness(base.Fitness):
    weights = (1.0,)


class _ObjectivePoint(NamedTuple):
    individual: Individual
    fitness: _Objectives


@dataclass(eq=False, slots=True)
class RankedIndividual(Individual):
    """An individual whose `fitness` is its crowded-comparison rank, for parent selection."""

    objectives: _Objectives


def select_survivors(candidates: list[Individual], count: int) -> list[Individual]:
    """Return up to `count` candidates, best first. Failed ones survive only if all failed."""
    points = [
        _ObjectivePoint(each, _get_objectives(each))
        for each in candidates
        if each.value > -math.inf
    ]
    if not points:
        return candidates[:count]
    ordered: list[_ObjectivePoint] = []
    for front in tools.sortLogNondominated(points, count):
        tools.emo.assignCrowdingDist(front)
        ordered += sorted(front, key=lambda point: -point.fitness.crowding_dist)
    return [
        RankedIndividual(
            each.genome,
            each.units,
            each.size,
            each.evaluation,
            _RankFitness((count - rank,)),
            objectives,
        )
        for rank, (each, objectives) in enumerate(ordered[:count])
    ]


def _get_objectives(individual: Individual) -> _Objectives:
    if isinstance(individual, RankedIndividual):
        return individual.objectives
    return _Objectives((individual.value, individual.size))

"""Roulette-wheel sampling. DEAP's returns too few parents unless every fitness is positive."""

from collections.abc import Sequence

import numpy as np

from fsevo import Individual


def sample_proportionally(
    population: Sequence[Individual], weights: np.ndarray, count: int, rng: np.random.Generator
) -> list[Individual]:
    """Return `count` individuals, with replacement; uniformly if all `weights` are zero."""
    probabilities = weights / weights.sum() if weights.any() else None
    return [population[index] for index in rng.choice(len(population), count, p=probabilities)]

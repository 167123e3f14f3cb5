"""Binary particle swarm optimisation. It operates on units, so it works with any encoding."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import fsevo
from fsevo import Genome, Individual, Toolbox


class SwarmState(NamedTuple):
    velocities: np.ndarray  # (n_particles, n_units) logits of selecting each unit
    personal_bests: list[Individual]


@fsevo.register("algorithm", "swarm")
@dataclass(frozen=True)
class BinarySwarm:
    """Binary particle swarm: each particle accelerates towards its personal and the global best."""

    population: int = fsevo.field(30, "The number of particles.", ge=1)
    generations: int | None = fsevo.field(None, "The maximum number of iterations.", ge=0)
    pull: float = fsevo.field(2.0, "The acceleration coefficient.", ge=0)

    def ask(self, state: SwarmState | None, toolbox: Toolbox) -> list[Genome]:
        if state is None:
            return toolbox.first_genomes(self.population)
        is_selected = toolbox.rng.logistic(size=state.velocities.shape) < state.velocities
        return [toolbox.space.genome(np.flatnonzero(row)) for row in is_selected]

    def tell(
        self, state: SwarmState | None, scored: list[Individual], toolbox: Toolbox
    ) -> SwarmState:
        n_units = toolbox.space.n_units
        max_velocity = np.log(n_units)  # at this velocity, about one unit per genome still flips
        positions = _compute_positions(scored, n_units)
        velocities, personal_bests = state or SwarmState((2 * positions - 1) * max_velocity, scored)
        personal_bests = list(map(_get_fittest, personal_bests, scored, strict=True))
        for attractors in (personal_bests, [_get_fittest(*personal_bests)]):
            offsets = _compute_positions(attractors, n_units) - positions
            velocities = velocities + self.pull * toolbox.rng.random(positions.shape) * offsets
        return SwarmState(velocities.clip(-max_velocity, max_velocity), personal_bests)


def _compute_positions(individuals: list[Individual], n_units: int) -> np.ndarray:
    return np.array([np.bincount(each.units, minlength=n_units) for each in individuals])


def _get_fittest(*individuals: Individual) -> Individual:
    return max(individuals, key=lambda individual: individual.value)

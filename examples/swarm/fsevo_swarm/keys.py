"""A real-valued encoding, and its crossover and mutation."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fsevo
from fsevo import Genome, Space


@fsevo.register("encoding", "keys")
@dataclass(frozen=True)
class Keys:
    """Random keys: a number from 0 to 1 for each unit, which is selected if it exceeds 0.5."""

    genome: ClassVar[str] = "real"
    crossover: ClassVar[str] = "between"
    mutation: ClassVar[str] = "redraw"

    def random(self, space: Space, rng: np.random.Generator) -> Genome:
        return rng.random(space.n_units)

    def encode(self, units: np.ndarray, space: Space) -> Genome:
        return np.where(np.isin(np.arange(space.n_units), units), 0.75, 0.25)

    def decode(self, genome: Genome) -> np.ndarray:
        return np.flatnonzero(genome > 0.5)


@fsevo.register("crossover", "between")
@dataclass(frozen=True)
class Between:
    """Intermediate recombination: each child key is uniform between the parents' keys."""

    genomes: ClassVar[tuple[str, ...]] = ("real",)

    def cross(
        self, first: Genome, second: Genome, space: Space, rng: np.random.Generator
    ) -> tuple[Genome, Genome]:
        step = rng.random(len(first)) * (second - first)
        return first + step, second - step


@fsevo.register("mutation", "redraw")
@dataclass(frozen=True)
class Redraw:
    """Random resetting: replaces keys with uniform random values."""

    keys: float = fsevo.field(2.0, "The expected number of keys that are replaced.", ge=0)

    genomes: ClassVar[tuple[str, ...]] = ("real",)

    def mutate(self, genome: Genome, space: Space, rng: np.random.Generator) -> Genome:
        draws, new_keys = rng.random((2, len(genome)))
        return np.where(draws < self.keys / len(genome), new_keys, genome)

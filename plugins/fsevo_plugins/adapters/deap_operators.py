"""Adapts a `deap.tools` selection, crossover or mutation, or a function with its signature."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
lazy from deap import tools

import fsevo
from fsevo_plugins.adapters._bound_callable import AdaptedPlugin, BoundCallable
from fsevo_plugins.adapters._resolution import resolve_function

_PROPORTIONAL_SELECTIONS = ("selRoulette", "selStochasticUniversalSampling")
_GENOME_TYPES = {
    "cxMessyOnePoint": ("index",),
    "mutFlipBit": ("bit",),
    # Permuting an index genome leaves its subset unchanged.
    **dict.fromkeys(["mutShuffleIndexes", "mutInversion"], ("bit", "real", "permutation")),
    **dict.fromkeys(
        ["cxOrdered", "cxPartialyMatched", "cxUniformPartialyMatched"], ("permutation",)
    ),
    **dict.fromkeys(
        ["cxESBlend", "cxESTwoPoint", "cxESTwoPoints", "mutESLogNormal"], ("evolution strategy",)
    ),
}


@dataclass(frozen=True)
class DeapOperator(AdaptedPlugin):
    prefix: ClassVar[str]
    positional_count: ClassVar[int]
    default_names: ClassVar[tuple[str, ...]] = ("indpb", "mu", "low", "up")
    tasks: ClassVar = None

    @classmethod
    def adapt_spec(cls, spec: Any, fields: dict[str, Any]) -> Self | None:
        function = resolve_function(spec, "deap.tools")
        if function is None:
            return None
        if function.__module__.startswith("deap.") and not function.__name__.startswith(cls.prefix):
            return None
        return cls(
            BoundCallable.bind_fields(function, fields, cls.positional_count, cls.default_names)
        )

    @property
    def genomes(self) -> tuple[str, ...] | None:
        return _GENOME_TYPES.get(self.call.name)

    def _apply_variation(
        self,
        parents: list[fsevo.Genome],
        default_gene_rate: float,
        space: fsevo.Space,
        rng: np.random.Generator,
    ) -> list[fsevo.Genome]:
        dtype = parents[0].dtype
        is_real = dtype.kind == "f"
        max_gene = 1 if is_real or dtype.kind == "b" else space.n_units - 1
        keywords = self.call.merge_keywords(
            {"indpb": default_gene_rate, "mu": 0, "low": 0, "up": max_gene}
        )
        with _seed_global_generators(rng):
            # Pass lists: DEAP's slice swap corrupts NumPy arrays, whose slices are views.
            children = self.call.function(*(parent.tolist() for parent in parents), **keywords)
        return [
            np.asarray(child if is_real else np.rint(child).clip(0, max_gene), dtype=dtype)
            for child in children
        ]


@dataclass(frozen=True)
class DeapCrossover(DeapOperator):
    prefix, positional_count = "cx", 2

    def cross(
        self,
        first: fsevo.Genome,
        second: fsevo.Genome,
        space: fsevo.Space,
        rng: np.random.Generator,
    ) -> tuple[fsevo.Genome, fsevo.Genome]:
        if min(len(first), len(second)) > 1:  # DEAP raises if there is no crossover point
            first, second = self._apply_variation([first, second], 0.5, space, rng)
        return first, second


@dataclass(frozen=True)
class DeapMutation(DeapOperator):
    prefix, positional_count = "mut", 1

    def mutate(
        self, genome: fsevo.Genome, space: fsevo.Space, rng: np.random.Generator
    ) -> fsevo.Genome:
        if space.n_units < 2:
            return genome
        return self._apply_variation([genome], 1 / max(len(genome), 1), space, rng)[0]


@dataclass(frozen=True)
class DeapSelection(DeapOperator):
    prefix, positional_count, default_names = "sel", 2, ("tournsize", "ref_points")

    def select(
        self, population: Sequence[fsevo.Individual], count: int, rng: np.random.Generator
    ) -> list[fsevo.Individual]:
        individuals = [each for each in population if np.isfinite(each.value)]
        if len(individuals) < 2:
            return [(individuals or population)[0]] * count
        uses_crowding = self.call.name == "selTournamentDCD"
        if uses_crowding:
            individuals *= 4  # selTournamentDCD consumes individuals in groups of four
        copies = self._copy_individuals(individuals)
        originals = dict(zip(copies, individuals, strict=True))
        if uses_crowding:
            tools.selNSGA2(copies, len(copies))  # assigns the crowding distances
        reference_points = tools.uniform_reference_points(len(copies[0].fitness.weights), 12)
        keywords = self.call.merge_keywords(
            {"tournsize": 3, "ref_points": reference_points, "nd": "standard"}
        )
        with _seed_global_generators(rng):
            selected = self.call.function(copies, min(count, len(copies)), **keywords)
        # Shuffle: some operators sort by fitness, and adjacent parents are crossed.
        return [originals[selected[index % len(selected)]] for index in rng.permutation(count)]

    def _copy_individuals(self, individuals: list[fsevo.Individual]) -> list[fsevo.Individual]:
        """Return copies that DEAP may mutate, with positive fitness for proportional selection."""
        values = np.array([each.fitness.values for each in individuals])
        if self.call.name in _PROPORTIONAL_SELECTIONS and values[:, 0].min() <= 0:
            values[:, 0] += (np.ptp(values[:, 0]) or 1) / len(values) - values[:, 0].min()
        return [
            replace(each, fitness=type(each.fitness)(tuple(row)))
            for each, row in zip(individuals, values.tolist(), strict=True)
        ]


@contextmanager
def _seed_global_generators(rng: np.random.Generator) -> Iterator[None]:
    """Seed DEAP's generator and NumPy's global one, which NSGA-III uses; restore both on exit."""
    with fsevo.deap_random(rng):
        saved_state = np.random.get_state()  # noqa: NPY002
        np.random.seed(rng.integers(2**32))  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(saved_state)  # noqa: NPY002


fsevo.adapter("selection")(DeapSelection.adapt_spec)
fsevo.adapter("crossover")(DeapCrossover.adapt_spec)
fsevo.adapter("mutation")(DeapMutation.adapt_spec)

"""One protocol for each kind of plugin. No method may mutate its arguments.

A member is required if it is abstract, or an attribute without a value. The others are optional,
and `with_defaults` supplies them to a plugin that lacks them.
"""

import inspect
import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from types import FunctionType
from typing import Any, ClassVar, Protocol, Self, cast

import numpy as np

from fsevo.core.decision import Choice, Searcher
from fsevo.core.evaluation import Evaluation, Job, Scoring, Subset
from fsevo.core.problem import Problem
from fsevo.core.space import Genome, Individual, Space
from fsevo.core.target import Task
from fsevo.core.toolbox import Toolbox


class Plugin(Protocol):
    """The optional members of every kind."""

    tasks: ClassVar[tuple[Task, ...] | None] = ("classification", "regression")
    """The tasks that it serves, or None for all. Another task is rejected before the search."""

    def warm_up(self) -> None:
        """Import or compile ahead of the search, outside `max_time` and the search time."""


class Encoding(Plugin, Protocol):
    """Converts between genomes and units."""

    genome: ClassVar[str]
    """The genome type, which operators list in their `genomes`."""
    crossover: ClassVar[str]
    """The name of its default crossover."""
    mutation: ClassVar[str]
    """The name of its default mutation."""

    @abstractmethod
    def random(self, space: Space, rng: np.random.Generator) -> Genome:
        """Return a uniformly random genome; `space.prior` is not used."""

    @abstractmethod
    def encode(self, units: np.ndarray, space: Space) -> Genome:
        """Return a genome that decodes to exactly `units`."""

    @abstractmethod
    def decode(self, genome: Genome) -> np.ndarray:
        """Return sorted, distinct unit indices."""


class Filter(Plugin, Protocol):
    """Ranks the columns before the search."""

    @abstractmethod
    def importances(self, problem: Problem, rng: np.random.Generator) -> np.ndarray:
        """Return (n_columns,) importances; higher is better."""

    def cut(self, importances: np.ndarray) -> np.ndarray | None:
        """Return the indices of the columns that the search may use, or None for all."""
        return None


class Initializer(Plugin, Protocol):
    """Creates the initial population."""

    @abstractmethod
    def genomes(self, count: int, space: Space, rng: np.random.Generator) -> list[Genome]:
        """Return `count` genomes."""


class Selection(Plugin, Protocol):
    """Selects parents."""

    @abstractmethod
    def select(
        self, population: Sequence[Individual], count: int, rng: np.random.Generator
    ) -> list[Individual]:
        """Return exactly `count` members of `population`, with repeats where needed."""


class Variation(Plugin, Protocol):
    """The optional members of crossovers and mutations."""

    genomes: ClassVar[tuple[str, ...] | None] = None
    """The genome types that it accepts, or None for all."""


class Crossover(Variation, Protocol):
    """Recombines two parents."""

    @abstractmethod
    def cross(
        self, first: Genome, second: Genome, space: Space, rng: np.random.Generator
    ) -> tuple[Genome, Genome]:
        """Return two children."""


class Mutation(Variation, Protocol):
    """Perturbs a genome."""

    @abstractmethod
    def mutate(self, genome: Genome, space: Space, rng: np.random.Generator) -> Genome:
        """Return a changed copy of `genome`."""


class Algorithm(Plugin, Protocol):
    """Proposes genomes and receives their results. Its `state` starts as None."""

    generations: int | None = None
    """The number of generations after the initial one at which the search ends."""

    @abstractmethod
    def ask(self, state: Any, toolbox: Toolbox) -> list[Genome]:
        """Return the genomes to score."""

    @abstractmethod
    def tell(self, state: Any, scored: list[Individual], toolbox: Toolbox) -> Any:
        """Return the next state. `scored` has the repaired individuals, in the order of `ask`."""


class Classifier(Plugin, Protocol):
    """Builds the scikit-learn estimator that subsets are selected for."""

    reads_any_table: ClassVar[bool] = False
    """Whether the estimator handles missing values and text columns itself."""

    @abstractmethod
    def build(self, task: Task) -> Any:
        """Return a new, unfitted estimator."""

    def for_metric(self, scoring: Scoring) -> Self:
        """Return a copy of the plugin that suits `scoring`."""
        return self

    def default_cv(self, n_rows: int) -> Any:
        """Return the splitter for a fit without `cv` or groups, or None for 5 folds."""
        return None

    def default_budget(self, n_rows: int) -> int | None:
        """Return the value of `max_evaluations="auto"`, or None for 2,000."""
        return None


class Fitness(Plugin, Protocol):
    """Defines the value that the search maximises."""

    uses_loss: ClassVar[bool] = False
    """Whether evaluators must compute `evaluation.loss`."""

    @abstractmethod
    def value(self, evaluation: Evaluation, units: np.ndarray, space: Space) -> float:
        """Return the fitness of a subset whose evaluation did not fail."""

    def tolerance(self, space: Space) -> float:
        """Return how far below the best score the result may be. The fittest such subset wins."""
        return math.inf


class BatchScorer(Protocol):
    """An evaluator that is prepared for one job. Several threads may call it at once.

    Like a plugin, it may have `warm_up`.
    """

    @abstractmethod
    def __call__(self, subsets: Sequence[Subset]) -> list[Evaluation]:
        """Return each subset's evaluation, independent of the batch. A failed fit doesn't raise."""


class Evaluator(Plugin, Protocol):
    """Cross-validates subsets."""

    priority: ClassVar[int]
    """Of the evaluators that accept a job, the one with the highest priority gets it."""
    releases_gil: ClassVar[bool]
    """Whether `n_jobs` means threads, rather than processes."""
    takes_fit_params: ClassVar[bool] = False
    """Whether it passes `job.problem.fit_params` to the estimator."""

    @abstractmethod
    def accepts(self, job: Job) -> bool:
        """Return whether it honours the whole job, including every estimator parameter."""

    @abstractmethod
    def prepare(self, job: Job) -> BatchScorer:
        """Return the scorer, with the work that all subsets share. Runs once in each process."""


class Decision(Plugin, Protocol):
    """Runs one or more searches on the training rows, and chooses the result among them."""

    @abstractmethod
    def decide(self, searcher: Searcher) -> Choice:
        """Return a choice whose result is from a search on all of `searcher`'s rows."""


class Preprocess(Plugin, Protocol):
    """Builds a scikit-learn transformer that precedes the selector."""

    @abstractmethod
    def build(self) -> Any:
        """Return a new, unfitted transformer from a DataFrame to a DataFrame."""

    def get_required_columns(self, outputs: Sequence[str], inputs: Sequence[str]) -> Sequence[str]:
        """Return the `inputs` from which `outputs` can be fitted and computed; by default, all."""
        return inputs


KINDS: dict[str, type] = {
    "encoding": Encoding,
    "filter": Filter,
    "initializer": Initializer,
    "selection": Selection,
    "crossover": Crossover,
    "mutation": Mutation,
    "algorithm": Algorithm,
    "classifier": Classifier,
    "fitness": Fitness,
    "evaluator": Evaluator,
    "decision": Decision,
    "preprocess": Preprocess,
}


class _DefaultsView:
    def __init__(self, protocol: type, plugin: Any) -> None:
        self._protocol, self._plugin = protocol, plugin

    def __getattr__(self, name: str) -> Any:
        try:
            return getattr(self._plugin, name)
        except AttributeError:
            default = getattr(self._protocol, name)
        return partial(default, self._plugin) if isinstance(default, FunctionType) else default


def with_defaults[Kind](protocol: type[Kind], plugin: Any) -> Kind:
    """Return a view of `plugin` that has all of `protocol`'s optional members."""
    return cast("Kind", _DefaultsView(protocol, plugin))


def list_required_members(protocol: type) -> list[str]:
    members = vars(protocol)
    attributes = [name for name in inspect.get_annotations(protocol) if name not in members]
    return [*attributes, *(name for name in members if name in members["__abstractmethods__"])]


def serves_task(plugin: Any, task: Task) -> bool:
    tasks = with_defaults(Plugin, plugin).tasks
    return tasks is None or task in tasks

"""Small inputs for the contract checks."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier

from fsevo import registry
from fsevo.core.dataset import Dataset
from fsevo.core.errors import InputError
from fsevo.core.evaluation import Evaluation, Job
from fsevo.core.folds import make_folds
from fsevo.core.problem import Problem
from fsevo.core.protocols import Encoding, serves_task
from fsevo.core.space import Genome, Individual, Space
from fsevo.core.target import TARGET_TYPES, Task
from fsevo.search.loop import MaxFitness

ROW_COUNT, COLUMN_COUNT = 60, 20
METRICS = {"classification": "accuracy", "regression": "r2"}


def list_tasks(plugin: Any) -> list[Task]:
    """Return the tasks that `plugin` serves, with classification first."""
    return [task for task in TARGET_TYPES if serves_task(plugin, task)]


def make_problem(task: Task = "classification") -> Problem:
    """Return a problem with positive features and two classes, which specialised plugins accept."""
    X = np.random.default_rng(0).uniform(0.1, 1, (ROW_COUNT, COLUMN_COUNT))
    y = X[:, :3].sum(axis=1)
    data = Dataset(X, (y > np.median(y)) * 1 if task == "classification" else y, task=task)
    return Problem(data, make_folds(3, data.target, None, 0))


def make_space(encoding: Encoding, task: Task = "classification") -> Space:
    ranks = np.random.default_rng(0).permutation(COLUMN_COUNT).astype(float)
    prior = 1 / (ranks + 1)
    job = Job(next(generate_estimators(task)), make_problem(task), METRICS[task])
    return Space(
        job,
        encoding,
        ranks,
        prior / prior.sum(),
        min_size=1,
        max_size=12,
        reduce_to_units=np.asarray,
    )


def make_subsets() -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    sizes = [1, 1, 2, 3, 5, 5, 8, 12] * 2
    return [np.sort(rng.choice(COLUMN_COUNT, size, replace=False)) for size in sizes]


def make_individual(genome: Genome, space: Space, value: float) -> Individual:
    units = space.encoding.decode(genome)
    evaluation = Evaluation(value if np.isfinite(value) else np.nan)
    return Individual(genome, units, len(units), evaluation, MaxFitness((value,)))


def list_encodings(genome_types: tuple[str, ...] | None = None) -> list[Encoding]:
    """Return one registered encoding for each of `genome_types`; by default, the built-in types."""
    by_genome_type: dict[str, Encoding] = {}
    for name in registry.list_names("encoding"):
        with suppress(InputError):
            encoding = registry.plugin("encoding", name)
            by_genome_type.setdefault(encoding.genome, encoding)
    requested = ("bit", "index") if genome_types is None else genome_types
    return [encoding for encoding in by_genome_type.values() if encoding.genome in requested]


def generate_estimators(task: Task) -> Iterator[Any]:
    """Yield unfitted estimators for `task`: scikit-learn's, then the classifier plugins'."""
    if task == "regression":
        yield from (LinearRegression(), KernelRidge(kernel="rbf"))
    else:
        yield DecisionTreeClassifier()
    for name in registry.list_names("classifier"):
        with suppress(InputError):
            if serves_task(classifier := registry.plugin("classifier", name), task):
                yield classifier.build(task)

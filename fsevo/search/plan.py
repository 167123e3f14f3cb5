"""A fit's validated configuration, and the resolution of its plugins and folds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsevo import registry
from fsevo.core.constraints import Constraints
from fsevo.core.errors import InputError
from fsevo.core.evaluation import Job
from fsevo.core.folds import folds_follow_time, is_fold_count, make_folds, make_time_folds
from fsevo.core.problem import Problem
from fsevo.core.protocols import (
    Classifier,
    Decision,
    Evaluator,
    Variation,
    serves_task,
    with_defaults,
)
from fsevo.core.tables import Fold
from fsevo.core.target import Target, Task
from fsevo.dependence.structure import RowStructure
from fsevo.search.budget import Budget

AUTO = "auto"
DEFAULT_RECIPE = {
    "encoding": "index",
    "algorithm": "generational",
    "filter": "blend",
    "initializer": "ranked",
    "selection": "tournament",
    "fitness": "margin",
}
DEFAULT_DECISION, CUSTOM_SEARCH_DECISION = "validated", "fittest"

_VARIATION = ("crossover", "mutation")
SEARCH_KINDS = (*DEFAULT_RECIPE, *_VARIATION)


@dataclass(frozen=True, eq=False)
class Plan:
    job: Job
    evaluator: Evaluator
    plugins: dict[str, Any]  # by kind
    constraints: Constraints
    budget: Budget
    initial_subsets: list[np.ndarray]
    cv: Any  # as the user gave it, or the time-ordered folds that the rows need
    has_default_model: bool
    structure: RowStructure
    name: str = ""  # distinguishes one fit's searches in the journal

    @property
    def has_time_ordered_cv(self) -> bool:
        """Whether every fold of the search trains on rows above those that it tests."""
        return not is_fold_count(self.cv) and folds_follow_time(self.job.problem.folds)


def make_search_folds(
    cv: Any, classifier: Any, target: Target, groups: np.ndarray | None, seed: int
) -> list[Fold]:
    """Return the folds of `cv`, which defaults to the classifier plugin's splitter."""
    if cv is None and groups is None:
        cv = with_defaults(Classifier, classifier).default_cv(len(target))
    return make_folds(cv, target, groups, seed)


def attach_folds(
    problem: Problem, cv: Any, structure: RowStructure, classifier: Any, seed: int
) -> tuple[Problem, Any]:
    """Return `problem` with the search's folds, and the `cv` that gives them.

    Unless the user gave the folds, they follow the dependence that was found between the rows.
    """
    groups = problem.groups
    if is_fold_count(cv) and structure.time_order is not None:
        cv = make_time_folds(cv, structure.time_order, problem.target)
    elif is_fold_count(cv) and structure.groups is not None:
        groups = structure.groups
    folds = make_search_folds(cv, classifier, problem.target, groups, seed)
    return problem.replace_folds(folds, groups), cv


def is_default_spec(kind: str, spec: Any) -> bool:
    """Whether `spec` leaves the plugin of this kind to the default recipe."""
    return (isinstance(spec, str) and spec == AUTO) or (spec is None and kind in _VARIATION)


def resolve_decision(spec: Any, search_specs: Mapping[str, Any]) -> Decision:
    """Return the decision plugin. By default, a customised search gives its own result."""
    if spec is None:
        is_default = all(is_default_spec(kind, each) for kind, each in search_specs.items())
        spec = DEFAULT_DECISION if is_default else CUSTOM_SEARCH_DECISION
    return registry.plugin("decision", spec)


def resolve_plugins(specs: Mapping[str, Any]) -> dict[str, Any]:
    """Return an instance of each kind. Crossover and mutation default to the encoding's own."""
    plugins: dict[str, Any] = {}
    for kind in SEARCH_KINDS:
        spec = "none" if kind == "filter" and specs[kind] is None else specs[kind]
        if is_default_spec(kind, spec):
            spec = DEFAULT_RECIPE.get(kind) or getattr(plugins["encoding"], kind)
        plugins[kind] = registry.plugin(kind, spec)
    encoding = plugins["encoding"]
    for kind in _VARIATION:
        if not _accepts_encoding(plugins[kind], encoding):
            compatible = _list_matching_names(kind, lambda cls: _accepts_encoding(cls, encoding))
            raise InputError(
                f"The {kind} {registry.get_name(kind, plugins[kind])!r} does not fit the encoding "
                f"{registry.get_name('encoding', encoding)!r}. These do: {', '.join(compatible)}."
            )
    return plugins


def _accepts_encoding(operator: Any, encoding: Any) -> bool:
    genomes = with_defaults(Variation, operator).genomes
    return genomes is None or encoding.genome in genomes


def validate_tasks(plugins: Mapping[str, Any], task: Task) -> None:
    """Raise `InputError` unless every plugin, by kind, serves `task`."""
    for kind, plugin in plugins.items():
        if not serves_task(plugin, task):
            names = _list_matching_names(kind, lambda cls: serves_task(cls, task))
            raise InputError(
                f"The {kind} {registry.get_name(kind, plugin)!r} does not support {task}. "
                f"These do: {', '.join(names)}."
            )


def _list_matching_names(kind: str, is_match: Callable[[type], bool]) -> list[str]:
    return [name for name in registry.list_names(kind) if is_match(registry.get_class(kind, name))]

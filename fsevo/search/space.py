"""Builds the search space from the filter's importances."""

from collections.abc import Sequence

import numpy as np

from fsevo import registry
from fsevo.core.constraints import Constraints
from fsevo.core.errors import InputError
from fsevo.core.evaluation import Job
from fsevo.core.problem import Problem
from fsevo.core.protocols import Encoding, Filter, with_defaults
from fsevo.core.space import Space, compute_prior, compute_ranks


def run_filter(filter: Filter, problem: Problem, rng: np.random.Generator) -> np.ndarray:
    importances = np.asarray(filter.importances(problem, rng), dtype=np.float64)
    if importances.shape != (problem.n_columns,):
        raise InputError(
            f"The filter {registry.get_name('filter', filter)!r} returned shape "
            f"{importances.shape}. It must give a number for each of {problem.n_columns} columns."
        )
    return importances


def build_space(
    job: Job,
    constraints: Constraints,
    encoding: Encoding,
    filter: Filter,
    importances: np.ndarray,
    initial_subsets: Sequence[np.ndarray],
) -> tuple[Space, Constraints]:
    """Apply the filter's cut, and rank the remaining units by their best column."""
    if (kept := with_defaults(Filter, filter).cut(importances)) is not None:
        constraints = _apply_cut(constraints, np.concatenate([kept, *initial_subsets]), importances)
    ranks = compute_ranks(constraints.reduce_to_units(importances))
    sizes = constraints.get_size_range()
    space = Space(job, encoding, ranks, compute_prior(ranks), *sizes, constraints.reduce_to_units)
    return space, constraints


def _apply_cut(
    constraints: Constraints, kept_columns: np.ndarray, importances: np.ndarray
) -> Constraints:
    """Restrict to `kept_columns`, adding the next best until the constraints are feasible."""
    kept = constraints.get_units(kept_columns)
    best_first = np.argsort(-constraints.reduce_to_units(importances), kind="stable")
    extra = constraints.min_size
    while (
        narrowed := constraints.restrict_units(np.union1d(kept, best_first[:extra]))
    ).cheapest is None:
        extra *= 2
    return narrowed

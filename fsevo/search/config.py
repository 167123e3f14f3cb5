"""Validates the selector's parameters against the data, once a fit, and builds the `Plan`."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from fsevo.core.columns import Columns
from fsevo.core.dataset import Dataset
from fsevo.core.errors import InputError
from fsevo.core.evaluation import Job
from fsevo.core.inputs import validate_learnable, validate_weights
from fsevo.core.problem import Problem
from fsevo.core.protocols import Algorithm, Classifier, Fitness, with_defaults
from fsevo.core.scoring import requires_pooling, resolve_pos_label
from fsevo.core.task_inference import resolve_task
from fsevo.dependence.structure import infer_row_structure
from fsevo.metrics.replay import validate_metric
from fsevo.search import estimators
from fsevo.search.budget import DEFAULT_MAX_EVALUATIONS, Budget
from fsevo.search.column_settings import validate_column_settings
from fsevo.search.constraints import assign_units, build_constraints, exclude_columns
from fsevo.search.evaluation import choose_evaluator
from fsevo.search.journal import read_journal_seed
from fsevo.search.plan import (
    SEARCH_KINDS,
    Plan,
    attach_folds,
    resolve_decision,
    resolve_plugins,
    validate_tasks,
)

type Settings = Mapping[str, Any]  # the selector's parameters


def build_plan(
    settings: Settings, data: Dataset, fit_params: Mapping[str, Any], allows_nan: bool
) -> Plan:
    """Return the plan of a fit on `data`, or raise `InputError`."""
    estimator = settings["estimator"]
    specs = {kind: settings[kind] for kind in SEARCH_KINDS}
    plugins = resolve_plugins(specs)
    plugins["decision"] = resolve_decision(settings["decision"], specs)
    if not estimators.is_estimator(estimator):
        plugins["classifier"] = estimators.resolve_classifier(estimator)
    seed = _resolve_seed(settings["random_state"], settings["journal"])
    problem = _build_problem(settings, data, fit_params)
    if problem.has_missing_values and not allows_nan:
        raise InputError(
            f"X contains NaN, which {type(estimator).__name__} cannot take. "
            "Put it in a Pipeline after a SimpleImputer."
        )
    validate_tasks(plugins, problem.task)
    budget = _build_budget(settings, plugins, problem.n_rows)
    columns = Columns(problem.table)
    names = ("min_features", "max_features", "include", "costs", "max_cost")
    constraints = build_constraints(columns, problem.units, *(settings[name] for name in names))
    initial_subsets = _resolve_initial_subsets(settings["initial_subsets"], columns)
    structure = infer_row_structure(problem, constraints.included.tolist())
    constraints = exclude_columns(constraints, structure.excluded, columns)
    problem, cv = attach_folds(problem, settings["cv"], structure, plugins.get("classifier"), seed)
    job = _build_job(settings, problem, plugins["fitness"], seed)
    included = {index: columns.get_label(index) for index in constraints.included.tolist()}
    is_fixed = len(included) + constraints.min_size == columns.count
    validate_column_settings(job.estimator, included, is_fixed)
    return Plan(
        job=job,
        evaluator=choose_evaluator(job, settings["evaluator"]),
        plugins=plugins,
        constraints=constraints,
        budget=budget,
        initial_subsets=initial_subsets,
        cv=cv,
        has_default_model=estimator is None,
        structure=structure,
    )


def _resolve_seed(random_state: Any, journal: Any) -> int:
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if not isinstance(random_state, np.random.Generator | np.random.RandomState | None):
        raise InputError(f"random_state={random_state!r} must be a non-negative integer.")
    if journal and (seed := read_journal_seed(journal)) is not None:
        return seed
    return int.from_bytes((random_state or np.random.default_rng()).bytes(4))


def _build_problem(settings: Settings, data: Dataset, fit_params: Mapping[str, Any]) -> Problem:
    """Return the validated training rows, without folds."""
    if data.y is None:
        raise InputError("EvolutionarySelector requires y to be passed, but the target y is None.")
    estimator, labels = settings["estimator"], data.y
    data = Dataset.validate(data)
    weights = None if data.sample_weight is None else validate_weights(data.sample_weight)
    task = resolve_task(settings["task"], labels, estimator)
    data = Dataset(data.X, data.y, data.groups, sample_weight=weights, task=task)
    validate_learnable(data.target)
    return Problem(
        data,
        unit_indices=assign_units(Columns(data.X), settings["feature_groups"]),
        fit_params=estimators.resolve_fit_params(estimator, fit_params, len(data)),
    )


def _build_budget(settings: Settings, plugins: Mapping[str, Any], n_rows: int) -> Budget:
    max_evaluations = settings["max_evaluations"]
    if isinstance(max_evaluations, str):
        if max_evaluations != "auto":
            raise InputError(f"max_evaluations={max_evaluations!r} must be an integer or 'auto'.")
        classifier = with_defaults(Classifier, plugins.get("classifier"))
        max_evaluations = classifier.default_budget(n_rows) or DEFAULT_MAX_EVALUATIONS
    generations = with_defaults(Algorithm, plugins["algorithm"]).generations
    budget = Budget(max_evaluations, generations, settings["max_time"], settings["patience"])
    if budget.is_unlimited and not settings["callbacks"]:
        raise InputError(
            "Nothing would end this search. Set max_evaluations, max_time, patience "
            "or the algorithm's generations."
        )
    return budget


def _resolve_initial_subsets(subsets: Any, columns: Columns) -> list[np.ndarray]:
    subsets = [] if subsets is None else subsets
    if any(isinstance(subset, str | Integral) for subset in subsets):
        raise InputError("initial_subsets must be a list of lists, such as [['a', 'b']].")
    return [columns.get_indices("initial_subsets", subset) for subset in subsets]


def _build_job(settings: Settings, problem: Problem, fitness: Fitness, seed: int) -> Job:
    scoring = problem.target.default_metric if settings["scoring"] is None else settings["scoring"]
    job = Job(
        estimators.build_estimator(settings["estimator"], problem.task, problem.table, scoring),
        problem,
        scoring,
        pooled=requires_pooling(scoring, problem.target, problem.folds),
        requires_loss=with_defaults(Fitness, fitness).uses_loss,
        seed=seed,
        pos_label=resolve_pos_label(settings["pos_label"], scoring, problem.classes),
    )
    validate_metric(job)
    return job

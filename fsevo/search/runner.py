"""Runs the searches that a decision plugin requests. It implements the `Searcher` protocol."""

import math
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from fsevo import registry
from fsevo.core import inputs
from fsevo.core.constraints import Constraints
from fsevo.core.decision import Choice, SearchResult
from fsevo.core.errors import InputError
from fsevo.core.evaluation import Job, Subset
from fsevo.core.folds import make_validation_folds, restrict_cv
from fsevo.core.problem import Problem
from fsevo.core.protocols import Algorithm, Fitness, Plugin, with_defaults
from fsevo.core.scoring import requires_pooling
from fsevo.core.tables import Fold, take
from fsevo.executors import Executor, LocalExecutor, make_executor
from fsevo.executors.thread_pool import use_thread_pool
from fsevo.search import estimators
from fsevo.search.budget import DEFAULT_MAX_EVALUATIONS
from fsevo.search.evaluation import can_evaluate, choose_evaluator
from fsevo.search.journal import Journal
from fsevo.search.loop import Callback, Search
from fsevo.search.plan import SEARCH_KINDS, Plan, make_search_folds, resolve_plugins, validate_tasks
from fsevo.search.progress import show_progress_bar
from fsevo.search.space import run_filter

_BUDGET_SETTINGS = ("max_evaluations", "max_time", "patience")


@dataclass
class _FitState:
    """What all the runners of one fit share."""

    latest_result: SearchResult | None = None  # of a search on all rows that scored a subset
    has_notified: bool = False  # whether the callbacks have followed a search
    loading_seconds: float = 0.0  # spent on imports and on compiling or loading kernels


@dataclass(frozen=True, eq=False)
class SearchRunner:
    plan: Plan
    executor: Executor
    journal: Journal | None = None
    callbacks: Sequence[Callback] = ()
    is_verbose: bool = False
    has_all_rows: bool = True
    state: _FitState = field(default_factory=_FitState)

    @property
    def job(self) -> Job:
        return self.plan.job

    @property
    def constraints(self) -> Constraints:
        return self.plan.constraints

    @property
    def max_evaluations(self) -> int | None:
        return self.plan.budget.max_evaluations

    @property
    def max_time(self) -> float | None:
        return self.plan.budget.max_time

    @property
    def has_default_model(self) -> bool:
        return self.plan.has_default_model

    def run_decision(self) -> Choice:
        """Run the plan's decision plugin. Raises the first cause if no subset could be scored."""
        started = time.monotonic()
        for plugin in self.plan.plugins.values():
            with_defaults(Plugin, plugin).warm_up()
        self.state.loading_seconds += time.monotonic() - started
        choice = self.plan.plugins["decision"].decide(self)
        if choice.result.error is not None:
            raise choice.result.error
        # A search may be chosen only after it has ended. Its history is then replayed.
        for progress in () if self.state.has_notified else choice.result.history:
            stop_requests = [callback(progress) for callback in self.callbacks]
            if any(stop_requests):
                return replace(choice, result=replace(choice.result, stop_reason="callback"))
        return choice

    def get_interrupted_choice(self) -> Choice | None:
        """Return the best result before a KeyboardInterrupt, if a subset had been scored."""
        if self.state.latest_result is None:
            return None
        return Choice(replace(self.state.latest_result, stop_reason="interrupted"), "unfinished")

    def split_rows(self, fold_count: int) -> list[Fold]:
        return make_validation_folds(self.plan.cv, self.job.problem, fold_count, self.job.seed)

    def restrict_rows(self, rows: np.ndarray) -> Self:
        restricted = self.job.problem.take_rows(rows)
        if len(np.unique(restricted.target.strata)) < restricted.target.class_count:
            raise InputError("Some class has no row among the training rows of a fold.")
        inputs.validate_learnable(restricted.target)
        if restricted.sample_weight is not None:
            inputs.validate_weights(restricted.sample_weight)
        name = f"{self.plan.name}/rows {zlib.crc32(np.asarray(rows, '<i8').tobytes())}"
        try:
            plan = replace(self.plan, name=name, cv=restrict_cv(self.plan.cv, rows))
            plan = _replace_job(plan, restricted, self.job.estimator)
        except InputError:  # `cv` needs more rows than these, or all its test rows are held out
            plan = replace(self.plan, name=name, cv=None)
            plan = _replace_job(plan, restricted, self.job.estimator)
        return replace(self, plan=plan, has_all_rows=False)

    def configure(self, **settings: Any) -> Self:
        plan, problem = self.plan, self.job.problem
        budget = {name: settings.pop(name) for name in _BUDGET_SETTINGS if name in settings}
        initial_subsets = settings.pop("initial_subsets", plan.initial_subsets)
        classifier = settings.pop("classifier", None)
        for name in settings.keys() - set(SEARCH_KINDS):
            raise TypeError(f"Searcher.configure has no setting {name!r}.")
        # Another encoding brings its own variation operators.
        variation = dict.fromkeys(("crossover", "mutation")) if "encoding" in settings else {}
        plugins = plan.plugins | resolve_plugins(plan.plugins | variation | settings)
        validate_tasks(plugins, problem.task)
        generations = with_defaults(Algorithm, plugins["algorithm"]).generations
        requires_loss = with_defaults(Fitness, plugins["fitness"]).uses_loss
        plan = replace(
            plan,
            name=plan.name
            if requires_loss == self.job.requires_loss
            else f"{plan.name}/{requires_loss=}",
            job=replace(self.job, requires_loss=requires_loss),
            plugins=plugins,
            budget=replace(plan.budget, generations=generations, **budget),
            initial_subsets=list(initial_subsets),
        )
        if classifier is not None and classifier is not plugins.get("classifier"):
            plugins["classifier"] = classifier = registry.plugin("classifier", classifier)
            estimator = estimators.build_estimator(
                classifier, problem.task, problem.table, self.job.scoring
            )
            plan = _replace_job(replace(plan, name=f"{plan.name}/{classifier}"), problem, estimator)
        return replace(self, plan=plan)

    def run_search(self, is_final: bool = False) -> SearchResult:
        budget = replace(self.plan.budget, started=time.monotonic())
        if budget.is_unlimited and not is_final:  # only the callbacks could have ended it
            budget.max_evaluations = DEFAULT_MAX_EVALUATIONS
        plan = replace(self.plan, budget=budget)
        self.state.has_notified |= is_final
        with show_progress_bar(self.is_verbose, is_final) as bar:
            with use_thread_pool(self._count_local_cores()):
                rng = np.random.default_rng([self.job.seed, 0])
                importances = run_filter(plan.plugins["filter"], self.job.problem, rng)
            search, reason = Search(plan, importances, self.executor, self.journal), "interrupted"
            try:
                reason = search.run([*bar, *(self.callbacks if is_final else ())])
            finally:
                self.state.loading_seconds += search.loading_seconds
                result = _summarize_search(search, importances, reason)
                if self.has_all_rows and result.error is None:
                    self.state.latest_result = result
        return result

    def fit_model(self, columns: Subset) -> Any:
        problem = self.job.problem
        model = estimators.seed_estimator(clone(self.job.estimator), self.job.seed_for(columns))
        data = take(problem.table, columns=columns), problem.labels, problem.sample_weight
        # Through an executor, so that Ctrl-C is handled even inside a solver.
        with use_thread_pool(self._count_local_cores()), make_executor("local", 1) as executor:
            [(_, [fitted])] = executor.map(
                lambda _: [estimators.fit_estimator(model, *data, problem.fit_params)],
                [None],
                releases_gil=True,
            )
        return fitted

    def _count_local_cores(self) -> int:
        return self.executor.workers if isinstance(self.executor, LocalExecutor) else 1


def _replace_job(plan: Plan, problem: Problem, estimator: Any) -> Plan:
    """Return `plan` for other rows or another estimator, with folds and an evaluator to match."""
    classifier, job = plan.plugins.get("classifier"), plan.job
    folds = make_search_folds(plan.cv, classifier, problem.target, problem.groups, job.seed)
    pooled = requires_pooling(job.scoring, problem.target, folds)
    job = replace(
        job,
        estimator=estimator,
        problem=problem.replace_folds(folds, problem.groups),
        pooled=pooled,
    )
    evaluator = plan.evaluator if can_evaluate(plan.evaluator, job) else choose_evaluator(job)
    return replace(plan, job=job, evaluator=evaluator)


def _summarize_search(search: Search, importances: np.ndarray, stop_reason: str) -> SearchResult:
    archive, best, get_columns = search.archive, search.archive.best, search.constraints.get_columns
    return SearchResult(
        columns=np.empty(0, dtype=np.intp) if best is None else get_columns(best.units),
        score=math.nan if best is None else float(best.evaluation.score),
        error=search.explain_failure() if best is None else None,
        classifier=search.plan.plugins.get("classifier"),
        importances=importances,
        front=[
            (get_columns(entry.units), entry.evaluation.score) for entry in archive.compute_front()
        ],
        history=search.history,
        evaluation_count=len(archive),
        failures=archive.list_errors(),
        stop_reason=stop_reason,
        evaluator_name=registry.get_name("evaluator", search.plan.evaluator),
    )

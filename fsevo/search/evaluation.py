"""Chooses an evaluator, and runs it through an executor."""

import logging
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from fsevo import registry
from fsevo.core.errors import InputError
from fsevo.core.evaluation import Evaluation, Job, Subset
from fsevo.core.protocols import BatchScorer, Evaluator, serves_task, with_defaults
from fsevo.executors.base import Crashed, Executor, WorkerCrashError

log = logging.getLogger(__name__)


def choose_evaluator(job: Job, requested: Any = None) -> Evaluator:
    """Return the `requested` evaluator, or else the accepting one of highest priority."""
    if requested is not None:
        evaluator = registry.plugin("evaluator", requested)
        if not can_evaluate(evaluator, job):
            raise InputError(
                f"The evaluator {registry.get_name('evaluator', evaluator)!r} cannot score "
                f"{type(job.estimator).__name__} with these settings. Leave evaluator unset."
            )
        return evaluator
    for evaluator in _list_by_priority():
        if can_evaluate(evaluator, job):
            return evaluator
    raise InputError(f"No evaluator supports {job.problem.task}. Install a plugin that does.")


def can_evaluate(evaluator: Evaluator, job: Job) -> bool:
    if job.problem.fit_params and not with_defaults(Evaluator, evaluator).takes_fit_params:
        return False
    return serves_task(evaluator, job.problem.task) and evaluator.accepts(job)


def _list_by_priority() -> list[Evaluator]:
    evaluators = []
    for name in registry.list_names("evaluator"):
        try:
            evaluators.append(registry.plugin("evaluator", name))
        except InputError as error:
            log.warning("Skipping an evaluator. %s", error)
    return sorted(evaluators, key=lambda evaluator: -evaluator.priority)


class SubsetScorer:
    """A picklable evaluator and job. It prepares itself once in each process."""

    def __init__(self, evaluator: Evaluator, job: Job) -> None:
        self.evaluator = evaluator
        self.job = job
        self._prepared: BatchScorer | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return SubsetScorer, (self.evaluator, self.job)

    def prepare(self) -> BatchScorer:
        with self._lock:
            if self._prepared is None:
                self._prepared = self.evaluator.prepare(self.job)
            return self._prepared

    def __call__(self, subsets: Sequence[Subset]) -> list[Evaluation]:
        return self.prepare()(subsets)

    def distribute_subsets(
        self, subsets: Sequence[Subset], executor: Executor, deadline: float | None = None
    ) -> Iterator[tuple[int, Evaluation]]:
        """Yield each subset's index and evaluation, in order of completion."""
        chunks = executor.map(
            self, subsets, releases_gil=self.evaluator.releases_gil, deadline=deadline
        )
        for positions, results in chunks:
            for position, result in zip(positions, results, strict=True):
                if isinstance(result, Crashed):
                    result = Evaluation(float("nan"), error=WorkerCrashError(result.reason))
                yield position, result

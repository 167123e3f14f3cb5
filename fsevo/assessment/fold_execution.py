"""Runs the outer folds in parallel, or sequentially with parallel evaluations in each."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from fsevo.assessment.fold_result import FoldResult, predict_test_fold, summarize_selection
from fsevo.assessment.procedure import Procedure
from fsevo.assessment.splits import OuterSplit
from fsevo.core.dataset import Dataset
from fsevo.core.errors import InputError
from fsevo.core.evaluation import Subset
from fsevo.core.folds import is_fold_count, make_time_splitter
from fsevo.executors import Crashed, Executor
from fsevo.search.evaluation import SubsetScorer
from fsevo.search.plan import Plan

# For a faster evaluation, dispatching it to a worker costs about as much as it saves.
_FAST_EVALUATION_SECONDS = 0.005
# Slower evaluations saturate the workers, and a whole fold is expensive to repeat after a crash.
_SLOW_EVALUATION_SECONDS = 0.05


@dataclass(frozen=True, eq=False)
class FoldRunner:
    """Repeats the selection in any outer fold. It is pickled for the workers."""

    procedure: Procedure
    data: Dataset
    outer: OuterSplit
    seed: int | None

    def run_fold(self, index: int, **settings: Any) -> FoldResult:
        """Return the result of fold `index`, with these `settings` for the selector."""
        (train, test), data, cv = self.outer.folds[index], self.data, self.procedure.selector.cv
        # A fold may have too few rows to detect their dependence, or a step may remove its signs.
        if is_fold_count(cv) and self.outer.is_time_ordered and data.groups is None:
            settings["cv"] = make_time_splitter(cv, len(train))
        elif is_fold_count(cv) and self.outer.inferred_groups is not None:
            data = replace(data, groups=self.outer.inferred_groups)
        # With one seed, all folds would draw the same random subsets, which inflates the stability.
        seed = None if self.seed is None else self.seed + index + 1
        procedure = self.procedure.clone_selector(random_state=seed, **settings)
        try:
            selection = procedure.fit_selection(data, train)
        except InputError as error:
            raise InputError(f"In outer fold {index + 1}: {error}") from error
        if self.outer.test is not None:
            return summarize_selection(selection, data.X)
        return predict_test_fold(selection, data.X, data.take(test))

    def __call__(self, items: Sequence[tuple[int, bytes | None]]) -> list[tuple[FoldResult, bytes]]:
        return [self._run_on_worker(*item) for item in items]

    def _run_on_worker(self, index: int, journal: bytes | None) -> tuple[FoldResult, bytes]:
        """The journal is passed and returned as bytes, as a worker may lack its directory."""
        if journal is None:
            return self.run_fold(index), b""
        with TemporaryDirectory() as directory:
            path = Path(directory, f"fold{index + 1}")
            if journal:
                path.write_bytes(journal)
            return self.run_fold(index, journal=path), path.read_bytes()


def run_folds(
    runner: FoldRunner, executor: Executor, plan: Plan, journal: Path | str | None
) -> Iterator[tuple[int, FoldResult]]:
    """Yield each fold's index and result, in the order of completion."""
    pending = {index: _get_journal_path(journal, index) for index in range(len(runner.outer.folds))}
    if _should_parallelize_folds(len(pending), executor, plan):
        items = [
            (index, None if path is None else path.read_bytes() if path.exists() else b"")
            for index, path in pending.items()
        ]
        for indices, outputs in executor.map(runner, items):
            for index, output in zip(indices, outputs, strict=True):
                # A crashed fold runs again below, where a crash loses only one subset.
                if not isinstance(output, Crashed):
                    result, journal_bytes = output
                    if path := pending.pop(index):
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.write_bytes(journal_bytes)
                    yield index, result
    for index, path in pending.items():
        yield index, runner.run_fold(index, executor=executor, journal=path)


def _get_journal_path(journal: Path | str | None, fold_index: int) -> Path | None:
    if journal is None:
        return None
    path = Path(journal)
    return path.with_name(f"{path.stem}.fold{fold_index + 1}{path.suffix}")


def _should_parallelize_folds(fold_count: int, executor: Executor, plan: Plan) -> bool:
    if min(fold_count, executor.workers) < 2:
        return False
    has_idle_workers, max_time = executor.workers > fold_count, plan.budget.max_time
    threshold = _FAST_EVALUATION_SECONDS if has_idle_workers else _SLOW_EVALUATION_SECONDS
    # The timed subset goes through the executor, since it may hang or crash like any other.
    timings = executor.map(
        partial(_time_evaluations, SubsetScorer(plan.evaluator, plan.job)),
        [np.arange(min(10, plan.job.problem.n_columns))],
        releases_gil=plan.evaluator.releases_gil,
        deadline=None if max_time is None else time.monotonic() + max_time,
    )
    durations = [seconds for _, [seconds] in timings if not isinstance(seconds, Crashed)]
    return min(durations, default=math.inf) < threshold


def _time_evaluations(scorer: SubsetScorer, subsets: Sequence[Subset]) -> list[float]:
    scorer(subsets)  # The first call may compile.
    start = time.perf_counter()
    scorer(subsets)
    return [(time.perf_counter() - start) / len(subsets)] * len(subsets)

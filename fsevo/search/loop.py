"""The one loop: ask, repair, look up, score, tell."""

import math
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from deap import base

from fsevo.core.columns import Columns
from fsevo.core.decision import Progress
from fsevo.core.errors import InputError
from fsevo.core.evaluation import Evaluation, Subset
from fsevo.core.protocols import Fitness, Plugin, with_defaults
from fsevo.core.space import Genome, Individual
from fsevo.core.toolbox import Toolbox
from fsevo.executors import Executor, LocalExecutor
from fsevo.search.archive import Archive, Entry
from fsevo.search.evaluation import SubsetScorer
from fsevo.search.failures import is_out_of_memory, validate_failures
from fsevo.search.journal import Journal
from fsevo.search.plan import Plan
from fsevo.search.space import build_space

_MAX_INITIAL_FAILURES = 100


class MaxFitness(base.Fitness):
    weights = (1.0,)


Callback = Callable[[Progress], bool | None]


class Search:
    """One search. Its archive and history stay readable if `run` is interrupted."""

    def __init__(
        self, plan: Plan, importances: np.ndarray, executor: Executor, journal: Journal | None
    ) -> None:
        self.plan, self.executor, self.journal = plan, executor, journal
        plugins = plan.plugins
        self.space, self.constraints = build_space(
            plan.job,
            plan.constraints,
            plugins["encoding"],
            plugins["filter"],
            importances,
            plan.initial_subsets,
        )
        self.rng = np.random.default_rng([plan.job.seed, 1])
        operators = [plugins[k] for k in ("initializer", "selection", "crossover", "mutation")]
        max_evaluations = plan.budget.max_evaluations
        self.toolbox = Toolbox(
            self.space,
            self.rng,
            *operators,
            claim=self._claim_genome,
            max_evaluations=max_evaluations,
        )  # type: ignore[misc]
        self.scorer = SubsetScorer(plan.evaluator, plan.job)
        self.archive = Archive(with_defaults(Fitness, plugins["fitness"]).tolerance(self.space))
        self.history: list[Progress] = []
        self.loading_seconds = 0.0
        self._claimed: set[bytes] = set()

    def run(self, callbacks: Sequence[Callback]) -> str:
        """Run until a termination criterion holds, and return its name."""
        algorithm, budget, state = self.plan.plugins["algorithm"], self.plan.budget, None
        if budget.max_time is not None or isinstance(self.executor, LocalExecutor):
            started = time.monotonic()
            with_defaults(Plugin, self.scorer.prepare()).warm_up()
            self.loading_seconds = time.monotonic() - started
        budget.begin_search()
        encode = self.space.encoding.encode
        initial = [
            encode(self.constraints.get_units(s), self.space) for s in self.plan.initial_subsets
        ]
        if self.space.max_size == 0:  # the included columns leave no choice
            self._run_generation([encode(np.empty(0, dtype=np.intp), self.space)])
            return "no_new_subsets"
        while True:
            proposed = algorithm.ask(state, self.toolbox)
            scored = self._run_generation([*initial, *proposed[len(initial) :]])
            stop_requests = [callback(self.history[-1]) for callback in callbacks]
            reason = "callback" if any(stop_requests) else budget.get_stop_reason()
            if reason or len(self.history) == 1:
                labels = Columns(self.plan.job.problem.table)
                validate_failures(
                    self.archive, self.constraints, self._probe_subsets, labels.get_label
                )
            if reason:
                return reason
            if self.archive.best is None and len(self.archive) >= _MAX_INITIAL_FAILURES:
                return "failures"
            state, initial = algorithm.tell(state, scored[: len(proposed)], self.toolbox), []

    def explain_failure(self) -> BaseException:
        """Return the first cause, for a search in which no subset could be scored."""
        if not len(self.archive):
            return InputError(
                "max_time ran out before any subset was scored. "
                "Allow more time, or use a quicker estimator."
            )
        if failures := self.archive.list_errors():
            return failures[0]
        return InputError(
            "Every subset scored NaN. Check that scoring suits the target and the folds."
        )

    def _run_generation(self, genomes: Sequence[Genome]) -> list[Individual]:
        budget, improvements_before = self.plan.budget, self.archive.improvement_count
        repaired = [self._repair_genome(genome) for genome in genomes]
        unseen = {key: units for _, units, key in repaired if key not in self.archive}
        remaining = budget.max_evaluations and budget.max_evaluations - len(self.archive)
        self._score_units(list(unseen.values())[:remaining])
        self._claimed.clear()
        scored = [
            self._make_individual(g, self.archive[k]) for g, _, k in repaired if k in self.archive
        ]

        budget.end_generation(
            len(self.archive), has_improved=self.archive.improvement_count > improvements_before
        )
        best = self.archive.best
        scores = [each.evaluation.score for each in scored if each.value > -math.inf]
        self.history.append(
            Progress(
                budget.generation,
                len(self.archive),
                math.nan if best is None else best.evaluation.score,
                sum(scores) / len(scores) if scores else math.nan,
                np.empty(0, dtype=np.intp)
                if best is None
                else self.constraints.get_columns(best.units),
                budget.get_used_fraction(),
            )
        )
        return scored

    def _repair_genome(self, genome: Genome) -> tuple[Genome, np.ndarray, bytes]:
        units = self.space.encoding.decode(genome)
        if not self.constraints.is_valid(units):
            units = self.constraints.repair(units, self.space, self.rng)
            genome = self.space.encoding.encode(units, self.space)
        return genome, units, Archive.make_key(units)

    def _claim_genome(self, genome: Genome) -> bool:
        key = Archive.make_key(self.space.encoding.decode(genome))
        if key in self.archive or key in self._claimed:
            return False
        self._claimed.add(key)
        return True

    def _score_units(self, unseen: list[np.ndarray]) -> None:
        subsets = [self.constraints.get_columns(units) for units in unseen]
        results = [
            self.journal.look_up(s, self.plan.name) if self.journal else None for s in subsets
        ]
        pending = [position for position, result in enumerate(results) if result is None]
        try:
            batch = [subsets[position] for position in pending]
            for index, result in self._evaluate_subsets(batch):
                results[pending[index]] = result
                if self.journal:
                    self.journal.record(batch[index], result, self.plan.name)
        finally:
            # In the proposed order, and also on Ctrl-C.
            for units, subset, evaluation in zip(unseen, subsets, results, strict=True):
                if evaluation is not None:
                    value = self._compute_fitness(evaluation, units)
                    self.archive.add(Archive.make_key(units), len(subset), evaluation, value)

    def _evaluate_subsets(self, subsets: list[Subset]) -> Iterator[tuple[int, Evaluation]]:
        """Yield each subset's index and evaluation. One that exhausts memory is retried alone."""
        deadline, retries = self.plan.budget.deadline, []
        for position, result in self.scorer.distribute_subsets(subsets, self.executor, deadline):
            if is_out_of_memory(result.error):
                retries.append(position)
            else:
                yield position, result
        for position in retries:
            for _, result in list(
                self.scorer.distribute_subsets([subsets[position]], self.executor, deadline)
            ):
                if is_out_of_memory(result.error):
                    size = len(subsets[position])
                    raise MemoryError(f"scoring {size:,} columns: {result.error}") from result.error
                yield position, result

    def _probe_subsets(self, subsets: list[np.ndarray]) -> list[BaseException | None]:
        """Return each subset's error, without a record in the archive or the journal."""
        errors: list[BaseException | None] = [None] * len(subsets)
        for position, result in self._evaluate_subsets(
            [self.constraints.get_columns(each) for each in subsets]
        ):
            errors[position] = result.error
        return errors

    def _compute_fitness(self, evaluation: Evaluation, units: np.ndarray) -> float:
        if not math.isfinite(evaluation.score):
            return -math.inf
        value = float(self.plan.plugins["fitness"].value(evaluation, units, self.space))
        return -math.inf if math.isnan(value) else value

    @staticmethod
    def _make_individual(genome: Genome, entry: Entry) -> Individual:
        return Individual(
            genome, entry.units, entry.size, entry.evaluation, MaxFitness((entry.value,))
        )

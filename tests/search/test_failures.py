"""Memory errors and warm-up time never affect a subset's result."""

from dataclasses import dataclass, field
from itertools import count

import pytest

import fsevo
from fsevo import EvolutionarySelector
from fsevo.search import loop, runner


@dataclass(frozen=True)
class FlakyEvaluator:
    is_failing: object = field(repr=False)  # called with each evaluation's index
    priority = 0
    releases_gil = True

    def accepts(self, job):
        return True

    def prepare(self, job):
        indices = count()

        def evaluate_subset(subset):
            if self.is_failing(next(indices)):
                error = RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
                return fsevo.Evaluation(float("nan"), error=error)
            return fsevo.Evaluation(float((1 / (1 + subset)).sum()))

        return lambda subsets: [evaluate_subset(subset) for subset in subsets]


def make_selector(**settings):
    return EvolutionarySelector(filter="anova", max_evaluations=40, random_state=0, **settings)


def test_fit_retries_transient_out_of_memory(make_data, tmp_path):
    expected = make_selector(evaluator=FlakyEvaluator(lambda index: False)).fit(*make_data())
    flaky = make_selector(evaluator=FlakyEvaluator(lambda index: index < 5))
    assert flaky.fit(*make_data()).history_.equals(expected.history_)


def test_fit_raises_persistent_out_of_memory_without_journalling_it(make_data, tmp_path):
    selector = make_selector(evaluator=FlakyEvaluator(bool), journal=tmp_path / "journal")
    with pytest.raises(MemoryError, match="CUDA"):
        selector.fit(*make_data())
    assert b"CUDA" not in (tmp_path / "journal").read_bytes()


def test_search_time_excludes_warm_up(make_data, monkeypatch):
    clock = [0.0]

    class SlowWarmUpFilter:
        def warm_up(self):
            clock[0] += 100

        def importances(self, problem, rng):
            return rng.random(problem.n_columns)

    for module in loop, runner:
        monkeypatch.setattr(module.time, "monotonic", lambda: clock[0])
    selector = make_selector().set_params(filter=SlowWarmUpFilter()).fit(*make_data())
    assert (clock[0], selector.search_time_) == (100, 0)

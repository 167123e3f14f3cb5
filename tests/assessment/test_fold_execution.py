import pickle
import threading

import cloudpickle
import pytest
from sklearn.naive_bayes import GaussianNB

from fsevo import assess
from fsevo.assessment.fold_execution import FoldRunner
from fsevo.executors import Crashed, LocalExecutor


class PicklingExecutor(LocalExecutor):
    """Reports two workers, and runs pickled folds in reverse order."""

    workers = 2
    crashes = False

    def map(self, work, items, **options):
        if not isinstance(work, FoldRunner):
            yield from super().map(work, items, **options)
            return
        for index in reversed(range(len(items))):
            results = pickle.loads(cloudpickle.dumps(work))([items[index]])
            has_crashed = self.crashes and index == 1
            yield (
                [index],
                [Crashed("killed")] if has_crashed else pickle.loads(pickle.dumps(results)),
            )


@pytest.fixture(autouse=True)
def parallel_folds(monkeypatch):
    monkeypatch.setattr("fsevo.assessment.fold_execution._SLOW_EVALUATION_SECONDS", float("inf"))


class CrashingExecutor(PicklingExecutor):
    crashes = True


@pytest.mark.parametrize(
    "settings", [{"executor": PicklingExecutor()}, {"executor": CrashingExecutor()}, {"n_jobs": 2}]
)
def test_assess_gives_equal_results_on_every_executor(make_selector, binary_data, settings):
    expected = assess(make_selector(), *binary_data, cv=3).to_dict()
    assert assess(make_selector(**settings), *binary_data, cv=3).to_dict() == expected


def test_assess_runs_folds_sequentially_for_slow_evaluations(
    make_selector, binary_data, monkeypatch
):
    monkeypatch.setattr("fsevo.assessment.fold_execution._SLOW_EVALUATION_SECONDS", 0)
    monkeypatch.delattr(FoldRunner, "__call__")
    expected = assess(make_selector(), *binary_data, cv=2).to_dict()
    assert assess(make_selector(n_jobs=2), *binary_data, cv=2).to_dict() == expected


def test_max_time_limits_timed_evaluation(make_selector, binary_data, monkeypatch):
    fit, release, events = GaussianNB.fit, threading.Event(), []

    def block_on_ten_columns(model, X, y):
        if X.shape[1] == 10 and not events:
            events.append("started")
            release.wait(60)
            events.append("ended")
        return fit(model, X, y)

    monkeypatch.setattr(GaussianNB, "fit", block_on_ten_columns)
    assess(
        make_selector(GaussianNB(), evaluator="general", n_jobs=2, max_time=2), *binary_data, cv=2
    )
    assert events == ["started"]
    release.set()


@pytest.mark.parametrize("executor", ["local", PicklingExecutor()])
def test_folds_resume_from_separate_journals(
    make_selector, binary_data, tmp_path, monkeypatch, executor
):
    journal = tmp_path / "search.jsonl"
    selector = make_selector(GaussianNB(), evaluator="general", executor=executor, journal=journal)
    first = assess(selector, *binary_data, cv=2)
    names = sorted(path.name for path in tmp_path.glob("*.jsonl"))
    assert names == ["search.fold1.jsonl", "search.fold2.jsonl"]

    fit, fit_calls = GaussianNB.fit, []
    monkeypatch.setattr(GaussianNB, "fit", lambda *args: fit_calls.append(1) or fit(*args))
    assert assess(selector, *binary_data, cv=2).to_dict() == first.to_dict()
    # Each fold's refit and three scored models, and at most two evaluations that are timed.
    assert len(fit_calls) <= 2 * 4 + 2 * 5


def test_assess_shows_only_outer_progress_bar(make_selector, binary_data, capsys):
    assess(make_selector(verbose=1), *binary_data, cv=2)
    lines = [line for line in capsys.readouterr().err.splitlines() if line.strip()]
    assert lines
    assert all(line.startswith("Outer folds") for line in lines)

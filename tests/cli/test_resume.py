import json
import shutil
import signal
from pathlib import Path

import pytest

from fsevo.runs.directory import RunDirectory

RUN_OVERRIDE = "hydra.run.dir=run"
NESTED = ("assess=nested", "assess.cv=2")
run = RunDirectory(Path("run"))


def read_outcome(directory):
    result = RunDirectory(Path(directory)).read_result()
    keys = ("finished", "selected", "search_score", "n_evaluations", "assessment")
    return [result[key] for key in keys], Path(directory, "history.csv").read_text()


@pytest.fixture
def interrupt_run(run_small_search, fault_overrides, monkeypatch):
    """Interrupts a run at call number `call` of its fitness."""

    def run_until_interrupt(call, *arguments):
        with monkeypatch.context() as patch:
            patch.setenv("INJECTED_FAULT", f"{call}:stop")
            return run_small_search(RUN_OVERRIDE, *fault_overrides, *arguments)

    return run_until_interrupt


@pytest.mark.parametrize("call", [10, 30], ids=["in the search", "in the assessment"])
def test_resume_gives_uninterrupted_result(
    interrupt_run, run_small_search, run_cli, fault_overrides, call
):
    outcome = interrupt_run(call, *NESTED)
    result = run.read_result()
    assert outcome.code == 130
    assert "fsevo resume" in outcome.out
    assert (result["finished"], result["heldout_score"]) == (False, None)
    assert result["selected"]

    assert run_cli("resume", "run", "n_jobs=1", "executor.workers=1").code == 0
    run_small_search("hydra.run.dir=uninterrupted", *fault_overrides, *NESTED)
    assert read_outcome("run") == read_outcome("uninterrupted")


def test_resume_accepts_moved_directory(interrupt_run, run_cli, monkeypatch):
    interrupt_run(10)
    Path("elsewhere").mkdir()
    shutil.move("run", "elsewhere/moved")
    monkeypatch.chdir("elsewhere")
    assert run_cli("resume", "moved").code == 0


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("table.csv", "well\n", "ill\n", "the data"),
        ("run/settings.json", '"standard"', '"minmax"', "the setting preprocess"),
        ("fault.py", "evaluation.score", "-evaluation.score", "plugin file fault.py"),
    ],
)
def test_resume_rejects_and_names_changed_input(interrupt_run, run_cli, file, old, new, expected):
    interrupt_run(10)
    text = Path(file).read_text()
    Path(file).write_text(text.replace(old, new, 1))
    outcome = run_cli("resume", "run")
    assert outcome.code == 2
    assert f"{expected}." in outcome.err

    Path(file).write_text(text)
    assert run_cli("resume", "run").code == 0
    assert not Path("run/error.txt").exists()


def test_resume_rejects_setting_override(interrupt_run, run_cli):
    interrupt_run(10)
    assert "the setting seed" in run_cli("resume", "run", "seed=1").err


def test_resume_leaves_finished_run_unchanged(run_small_search, run_cli):
    run_small_search(RUN_OVERRIDE)
    before = Path("run/result.json").stat().st_mtime_ns
    assert "already finished" in run_cli("resume", "run").out
    assert Path("run/result.json").stat().st_mtime_ns == before


def test_resume_rejects_missing_directory(table, run_cli):
    assert "not a run directory" in run_cli("resume", "absent").err
    assert not Path("absent").exists()


def test_sigterm_saves_best_subset(start_blocked_run):
    process = start_blocked_run(RUN_OVERRIDE)
    process.terminate()
    output, _ = process.communicate()
    assert process.returncode == 128 + signal.SIGTERM
    assert "Traceback" not in output
    assert not run.is_finished()
    assert run.read_result()["selected"]


def test_resume_recovers_from_sigkill_and_truncated_journal(
    start_blocked_run, run_small_search, run_cli, fault_overrides
):
    process = start_blocked_run(RUN_OVERRIDE)
    assert "Another fsevo is working" in run_cli("resume", "run").err
    process.kill()
    process.communicate()
    journal = Path("run/journals/search.jsonl")
    journal.write_bytes(journal.read_bytes()[:-9])

    assert run_cli("resume", "run").code == 0
    run_small_search("hydra.run.dir=uninterrupted", *fault_overrides)
    assert read_outcome("run") == read_outcome("uninterrupted")
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    assert len(lines) == 1 + run.read_result()["n_evaluations"]

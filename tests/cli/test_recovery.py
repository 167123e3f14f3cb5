"""Interrupted writes, damaged files and exhausted memory end in a result or a one-line error."""

import json
from pathlib import Path

import pytest

from fsevo import EvolutionarySelector
from fsevo.runs.directory import JOURNAL


def test_run_accepts_directory_with_only_origin(run_small_search):
    run_small_search("hydra.run.dir=first")
    Path("second").mkdir()
    Path("first/origin.json").copy("second/origin.json")
    assert run_small_search("hydra.run.dir=second").code == 0


@pytest.mark.parametrize("header", [b"{", b"[]", b"{}", b"\xff\x00", b'{"seed": "x"}'])
def test_resume_reports_damaged_journal_header(header, run_small_search, run_cli):
    run_small_search("hydra.run.dir=run")
    Path("run/result.json").unlink()
    journal = Path("run", JOURNAL)
    journal.write_bytes(header + b"\n" + journal.read_bytes().partition(b"\n")[2])
    outcome = run_cli("resume", "run")
    assert outcome.code == 2
    assert "header is damaged" in outcome.err.splitlines()[-1]


def test_run_reports_memory_error_without_traceback(run_small_search, monkeypatch):
    def exhaust_memory(*_):
        raise MemoryError("Unable to allocate 80 GiB")

    monkeypatch.setattr(EvolutionarySelector, "fit_plan", exhaust_memory)
    outcome = run_small_search()
    assert outcome.code != 0
    assert "Out of memory (Unable to allocate 80 GiB)" in outcome.err
    assert "Traceback" not in outcome.err


def test_unseeded_splitter_follows_the_seed_and_resumes(run_small_search, run_cli):
    splitter = "cv._target_=sklearn.model_selection.RepeatedStratifiedKFold"
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        run_small_search(
            f"hydra.run.dir={name}", f"seed={seed}", splitter, "cv.n_repeats=2", "classifier=lda"
        )
    histories = [Path(name, "history.csv").read_text() for name in "abc"]
    assert histories[0] == histories[1] != histories[2]
    expected = json.loads(Path("a/result.json").read_text())["selected"]
    Path("a/result.json").unlink()
    assert run_cli("resume", "a").code == 0
    assert json.loads(Path("a/result.json").read_text())["selected"] == expected

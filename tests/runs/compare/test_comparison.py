from itertools import count

import numpy as np
import pandas as pd
import pytest

from fsevo import InputError
from fsevo.runs.compare import compare_runs, format_table, write_comparison
from fsevo.runs.directory import FORMAT_VERSION, RunDirectory, make_directory, write_json
from fsevo.runs.origin import DATA_FINGERPRINT_KEY


@pytest.fixture
def add_run(tmp_path):
    """Write a run directory. `overrides` are from the command line; `implied_settings` are not."""
    run_indices = count()

    def write_run(
        score, data="one", fingerprint=None, implied_settings=None, result=None, **overrides
    ):
        run = RunDirectory(make_directory(tmp_path / str(next(run_indices))))
        assess = {"name": "nested", "cv": 5, "seed": 0}
        settings = {"data": {"name": data}, "assess": assess, "plugins": [], "seed": 0}
        origin = {
            "overrides": overrides,
            "fingerprints": {DATA_FINGERPRINT_KEY: fingerprint or data},
        }
        run.write_initial_files(settings | overrides | (implied_settings or {}), origin)
        default_result = {
            "format_version": FORMAT_VERSION,
            "finished": True,
            "resumed": False,
            "data": {"name": data},
            "metric": "accuracy",
            "positive_class": None,
            "search_score": 0.999,
            "selected": ["a", "b"],
            "n_evaluations": 100,
            "search_seconds": 1.0,
            "assessment": None if score is None else {"score": score, "stability": 0.5},
        }
        write_json(run.path / "result.json", default_result | (result or {}))
        (run.path / "history.csv").write_text("n_evaluations,best_score\n50,0.9\n100,0.999\n")

    return write_run


def test_compare_runs_aggregates_configuration_over_seeds(add_run, tmp_path):
    for seed, score in enumerate([0.6, 0.7, 0.9]):
        add_run(
            score,
            seed=seed,
            encoding="bit",
            cv=3,
            n_jobs=seed,
            implied_settings={"mutation": "bit_flip"},
        )
        add_run(0.5, seed=seed, encoding="index", cv=3, implied_settings={"mutation": "swap"})
    comparison = compare_runs([tmp_path])
    row = comparison.table.iloc[0]
    assert (comparison.keys, comparison.warnings) == (["encoding"], [])
    assert (row.encoding, row.runs, row.n_features, row.stability) == ("bit", 3, 2, 0.5)
    assert (row.heldout_mean, row.heldout_sd) == pytest.approx(
        (2.2 / 3, np.std([6, 7, 9], ddof=1) / 10)
    )
    assert "itself optimistic" in format_table(comparison)


def test_compare_runs_distinguishes_runs_by_implied_setting(add_run, tmp_path):
    add_run(0.6, implied_settings={"patience": 5})
    add_run(0.7, implied_settings={"patience": 9})
    assert compare_runs([tmp_path]).keys == ["patience"]


def test_compare_runs_ranks_methods_over_datasets(add_run, tmp_path):
    for data, size in (("one", 5), ("two", 50)):
        for method, score in (("a", 0.5), ("b", 0.9), ("c", 0.7)):
            add_run(score, data, filter=method, max_features=size)
    add_run(0.1, "three", filter="a", max_features=5)
    comparison = compare_runs([tmp_path])
    assert comparison.scores.to_dict("list") == {"a": [0.5] * 2, "b": [0.9] * 2, "c": [0.7] * 2}
    text = " ".join(format_table(comparison).split())
    assert "mean rank 3.00 1.00 2.00" in text
    assert "b c 2 0 0" in text
    assert all(phrase in text for phrase in ("Friedman", "Too few sets", "each method: three"))
    assert len(write_comparison(comparison, tmp_path)) == 5


def test_compare_runs_separates_datasets_with_same_name(add_run, tmp_path):
    add_run(0.6, fingerprint="before")
    add_run(0.7, fingerprint="after")
    assert compare_runs([tmp_path]).table["set"].tolist() == [
        "one contents=before",
        "one contents=after",
    ]


@pytest.mark.parametrize(
    ("second_run", "warning"),
    [
        ({"result": {"n_evaluations": 200}}, "Unequal budgets on one: from 100 to 200"),
        ({"result": {"metric": "f1"}}, "Different metrics"),
        ({"result": {"finished": False}}, "unfinished or failed: 1 of 2"),
        ({"assess": {"name": "nested", "cv": 5, "seed": 1}}, "Different folds"),
        ({"filter": "a"}, "repeats with the same seeds"),
    ],
)
def test_compare_runs_warns_about_incomparable_runs(add_run, tmp_path, second_run, warning):
    add_run(0.6, filter="a")
    add_run(0.7, **{"filter": "b"} | second_run)
    assert warning in format_table(compare_runs([tmp_path]))


def test_comparison_never_shows_search_score_for_unassessed_run(add_run, tmp_path):
    add_run(None)
    comparison = compare_runs([tmp_path])
    write_comparison(comparison, tmp_path)
    assert "assess=none" in format_table(comparison)
    assert "0.999" not in format_table(comparison) + (tmp_path / "compare.csv").read_text()


def test_write_comparison_escapes_user_text(add_run, tmp_path):
    names = ["=SUM(A1)", "<b>", r"${x}_\input"]
    for name in names:
        add_run(0.5, "<i>$\\", include=name)
    write_comparison(compare_runs([tmp_path]), tmp_path)
    assert pd.read_csv(tmp_path / "compare.csv").include.tolist() == ["'=SUM(A1)", *names[1:]]
    assert r"\$\{x\}\_\textbackslash{}input" in (tmp_path / "compare.tex").read_text()
    page = (tmp_path / "compare.html").read_text()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page and "<i>" not in page
    assert "data:image/svg" in page


def test_compare_runs_rejects_directory_without_runs(tmp_path):
    with pytest.raises(InputError, match="no finished run"):
        compare_runs([tmp_path])

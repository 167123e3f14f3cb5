"""Each format_N is a run on the `table` fixture. Later versions must open it: never rewrite it."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from fsevo.runs.directory import ORIGIN, SETTINGS, RunDirectory, write_json
from fsevo.runs.origin import compute_setting_digests

FORMAT_1 = Path(__file__).parent / "format_1"


@pytest.fixture
def old_result(table):
    shutil.copytree(FORMAT_1, "old")
    return json.loads(Path("old/result.json").read_text())


def test_predict_reads_format_1(old_result, table, run_cli):
    table[old_result["selected"]].to_csv("new.csv", index=False)
    assert run_cli("predict", "old", "new.csv", "output=out.csv").code == 0
    assert (pd.read_csv("out.csv").predicted == table.label).mean() > 0.85


def test_compare_matches_format_1_data_with_new_run(old_result, run_small_search, run_cli):
    run_small_search("hydra.run.dir=new", "assess=nested", "assess.cv=2")
    assert run_cli("compare", "old", "new").code == 0
    rows = pd.read_csv("old/compare.csv")
    assert rows.heldout_mean[0] == pytest.approx(old_result["heldout_score"])
    assert rows["set"].tolist() == ["table.csv"] * 2


def test_resume_recognizes_finished_format_1_run(old_result, run_cli):
    assert "already finished" in run_cli("resume", "old").out


def test_resume_finishes_format_1_run_like_new_run(old_result, run_cli):
    Path("old/result.json").unlink()
    shutil.copytree("old", "fresh", ignore=shutil.ignore_patterns("journals"))
    for directory in ("old", "fresh"):
        assert run_cli("resume", directory).code == 0
    resumed, fresh = (RunDirectory(directory).read_result() for directory in ("old", "fresh"))
    assert all(resumed[key] == fresh[key] for key in ("selected", "search_score", "assessment"))
    outdated = Path("old/journals/search.jsonl.outdated")
    assert outdated.read_bytes() == (FORMAT_1 / "journals/search.jsonl").read_bytes()


def test_new_result_has_every_format_1_key(old_result, run_small_search):
    run_small_search("hydra.run.dir=new", "assess=nested", "assess.cv=2")
    new = json.loads(Path("new/result.json").read_text())
    assert old_result.keys() <= new.keys()
    assert all(old_result[part].keys() <= new[part].keys() for part in ("data", "assessment"))


def test_migrated_settings_have_every_current_key(old_result, run_cli):
    current = json.loads(run_cli("--cfg").out)
    migrated = RunDirectory("old").read_settings()
    assert migrated.keys() == current.keys()
    assert all(migrated[part].keys() == current[part].keys() for part in ("data", "assess"))
    assert migrated["decision"] == {"name": "fittest"}


def rewrite_format_1_settings(**changes):
    """Make the format 1 run an unfinished one that started with other settings."""
    Path("old/result.json").unlink()
    settings, origin = (json.loads(Path("old", name).read_text()) for name in (SETTINGS, ORIGIN))
    settings |= changes
    digests = compute_setting_digests(settings)
    origin["fingerprints"] |= {f"the setting {key}": digest for key, digest in digests.items()}
    write_json(Path("old", SETTINGS), settings)
    write_json(Path("old", ORIGIN), origin)
    return settings, origin


def test_resume_accepts_removed_fitness_fields(old_result, run_cli):
    rewrite_format_1_settings(
        fitness={"name": "margin", "pull": 0.2, "toll": 13.0, "distrust": 0.3}
    )
    assert run_cli("resume", "old").code == 0
    assert RunDirectory("old").read_result()["decision"]["candidate"] == "fittest"


def test_resume_rejects_edited_format_1_setting(old_result, run_cli):
    settings, _ = rewrite_format_1_settings()
    write_json(Path("old", SETTINGS), settings | {"max_features": 2})
    assert "the setting max_features." in run_cli("resume", "old").err


def test_resume_migrates_format_1_sweep(old_result, run_small_search, run_cli):
    settings, origin = rewrite_format_1_settings()
    run_small_search("-m", "hydra.sweep.dir=sweep")
    sweep = json.loads(Path("sweep/sweep.json").read_text())
    del origin["format_version"]
    sweep["jobs"] = [{"folder": "0", "label": "", "settings": settings, "origin": origin}]
    write_json(Path("sweep/sweep.json"), sweep | {"format_version": 1})
    shutil.rmtree("sweep/0")
    assert run_cli("resume", "sweep").code == 0
    assert RunDirectory("sweep/0").read_result()["evaluator"] == "logistic"


def test_resume_rejects_edited_format_1_data(old_result, table, run_cli):
    rewrite_format_1_settings()
    table.assign(g4=table.g4 + 1).to_csv("table.csv", index=False)
    assert "Changed since the run started: the data." in run_cli("resume", "old").err


def test_migrated_origin_has_current_fingerprint_keys(old_result, run_small_search):
    run_small_search("hydra.run.dir=new")
    old, new = (RunDirectory(name).read_origin()["fingerprints"] for name in ("old", "new"))
    assert old.keys() == new.keys() == {"settings", "plugin_files", "data"}
    assert old["settings"]["max_features"] == new["settings"]["max_features"]


def test_migrated_minmax_has_default_range(old_result, run_cli):
    rewrite_format_1_settings(preprocess={"name": "minmax"})
    shutil.rmtree("old/journals")  # recorded with preprocess=standard
    expected = json.loads(run_cli("--cfg", "preprocess=minmax").out)["preprocess"]
    assert RunDirectory("old").read_settings()["preprocess"] == expected
    assert run_cli("resume", "old").code == 0


def test_format_2_predicts_compares_and_resumes(table, run_cli):
    shutil.copytree(FORMAT_1.with_name("format_2"), "old")
    stored = RunDirectory("old").read_result()
    assert run_cli("predict", "old", "table.csv", "output=out.csv").code == 0
    assert (pd.read_csv("out.csv").predicted == table.label).mean() > 0.85
    assert run_cli("compare", "old").code == 0
    assert pd.read_csv("old/compare.csv").heldout_mean[0] == pytest.approx(stored["heldout_score"])
    Path("old/result.json").unlink()
    assert run_cli("resume", "old").code == 0
    assert RunDirectory("old").read_result()["finished"]

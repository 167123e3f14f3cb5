import errno
import json
import os
from pathlib import Path

import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import fsevo
from fsevo.runs.directory import RunDirectory
from fsevo.runs.factory import get_selector_defaults

RUN_OVERRIDE = "hydra.run.dir=run"
run = RunDirectory(Path("run"))


def test_run_writes_every_file_and_prints_held_out_score(run_small_search):
    outcome = run_small_search(RUN_OVERRIDE, "assess=nested", "assess.cv=2", "report=true")
    result = run.read_result()
    assert outcome.code == 0
    assert {file.name for file in run.path.glob("[!.]*")} == {
        *("result.json", "settings.json", "origin.json", "history.csv", "front.csv"),
        *("selected.csv", "selected.json", "report.html", "run.log", "journals"),
    }
    assert (result["format_version"], result["finished"]) == (2, True)
    assert {"g0", "g1"} & set(result["selected"])
    assert pd.read_csv("run/selected.csv").columns.tolist() == [*result["selected"], "label"]
    assert pd.read_csv("run/history.csv").n_evaluations.iloc[-1] == result["n_evaluations"]
    before, after = outcome.out.split(", ".join(result["selected"]) + "\n")
    assert "Search score (optimistic" in before
    assert f"Held-out balanced accuracy: {result['heldout_score']:.3f}" in after
    assert "Chance" in after


def test_run_matches_python_pipeline(run_small_search, table):
    run_small_search(RUN_OVERRIDE, "seed=3", "assess=nested", "assess.cv=2", "assess.seed=1")
    selector = fsevo.EvolutionarySelector(
        filter="anova",
        algorithm=fsevo.plugin("algorithm", "generational", population=6),
        max_evaluations=18,
        max_features=3,
        random_state=3,
    )
    pipeline = make_pipeline(fsevo.plugin("preprocess", "standard").build(), selector)
    X, y = table.drop(columns="label"), table.label
    assert run.read_result()["selected"] == pipeline.fit(X, y).get_feature_names_out().tolist()
    assert (
        run.read_result()["heldout_score"]
        == fsevo.assess(pipeline, X, y, cv=2, random_state=1).score
    )


@pytest.mark.parametrize(
    ("arguments", "method", "row_count"),
    [
        (["assess=holdout", "assess.cv=4"], "holdout", 10),
        (["assess=holdout", "data.test_path=test.csv"], "test", 12),
        (["assess=nested", "assess.cv=2", "data.test_path=test.csv"], "test", 12),
    ],
)
def test_assessment_uses_expected_held_out_rows(
    run_small_search, table, arguments, method, row_count
):
    table.tail(12).to_csv("test.csv", index=False)
    table.head(28 if method == "test" else 40).to_csv("table.csv", index=False)
    run_small_search(RUN_OVERRIDE, *arguments)
    assessment = run.read_result()["assessment"]
    assert (assessment["method"], assessment["n_rows"]) == (method, row_count)


@pytest.mark.parametrize(
    ("arguments", "is_satisfied"),
    [
        (["include=[g7,8]"], lambda selected: {"g7", "g8"} <= selected),
        (["include=g7"], lambda selected: "g7" in selected),
        (["feature_groups=[[g0,g9],[g1,g8]]"], lambda selected: selected & {"g8", "g9"}),
        (["costs={g0:9,g1:9}", "max_cost=2"], lambda selected: not selected & {"g0", "g1"}),
        (["costs=[9,9,9,9,9,9,9,9,9,1]", "max_cost=2"], lambda selected: selected == {"g9"}),
        (
            ["initial_subsets=[[g5,g6]]", "max_evaluations=1"],
            lambda selected: selected == {"g5", "g6"},
        ),
        (["min_features=3", "n_jobs=2", "max_time=2", "cv=3"], lambda selected: len(selected) == 3),
    ],
)
def test_run_satisfies_constraints(run_small_search, arguments, is_satisfied):
    assert run_small_search(RUN_OVERRIDE, *arguments).code == 0
    assert is_satisfied(set(run.read_result()["selected"]))


@pytest.mark.parametrize(
    "arguments",
    [
        "selection=selBest encoding=bit crossover=cxUniform crossover.indpb=0.3 mutation.rate=0.1",
        "filter=chi2 preprocess=minmax preprocess.range=[1,2] cv=loo",
        "classifier=sklearn.naive_bayes.GaussianNB classifier.var_smoothing=0.1",
        "cv._target_=sklearn.model_selection.KFold cv.n_splits=2 scoring=roc_auc",
    ],
)
def test_run_accepts_names_from_other_libraries(run_small_search, arguments):
    outcome = run_small_search(RUN_OVERRIDE, *arguments.split())
    assert outcome.code == 0, outcome.err
    assert run.is_finished()


def test_run_keeps_special_characters_in_paths_and_names(run_small_search, table):
    names = {"g0": "=SUM(A1)", "g1": "${x}", "g2": "Größe (cm), roh", "label": "<b>Art</b> [1]"}
    table.rename(columns=names).to_csv("~é (1), a=b.csv", index=False)
    run_small_search(
        "data.path=~é (1), a=b.csv",
        "data.target=<b>Art</b> [1]",
        "include=[=SUM(A1),${x},'Größe (cm), roh']",
        "hydra.run.dir=é [1], a=b",
    )
    directory = RunDirectory(Path("é [1], a=b"))
    assert (
        directory.read_result()["selected"]
        == directory.read_settings()["include"]
        == list(names.values())[:3]
    )
    assert (
        json.loads(pd.read_csv(directory.path / "front.csv").features[0])
        == directory.read_result()["selected"]
    )


def test_summary_truncates_long_selection(run_small_search, table):
    wide = pd.concat(
        [table.drop(columns="label").add_suffix(f"_{n}") * n for n in range(1, 21)], axis=1
    )
    wide.assign(label=table.label).to_csv("table.csv", index=False)
    outcome = run_small_search(
        RUN_OVERRIDE, "min_features=150", "max_features=150", "max_evaluations=2"
    )
    assert "and 140 more" in outcome.out
    assert outcome.out.count(", g") < 20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("filter=anva", "'anova'"),
        ("algorithm.size=3", "population"),
        ("algorithm.population=many", "algorithm.population='many' is invalid"),
        ("evaluator.repeats=2", "evaluator="),
        ("classifier=svm classifier.C=-1", "'C' parameter"),
        ("hydra.run.dir=", "no value"),
        ("data.path=absent.csv", "absent.csv"),
        ("data.target=lable", "label"),
        ("encoding=index mutation=bit_flip", "swap"),
        ("min_features=5", "min_features=5"),
        ("max_features=ten", "max_features"),
        ("max_time=soon", "max_time"),
        ("n_jobs=all", "n_jobs"),
        ("task=sorting", "classification"),
        ("include=[g77]", "g77"),
        ("costs={g77:1} max_cost=1", "g77"),
        ("scoring=acuracy", "accuracy"),
        ("cv=all", "loo"),
        ("cv._target_=sklearn.Nothing", "cv can't be built"),
        ("assess=nested assess.cv=1", "assess keys"),
        ("assess=holdout assess.cv=1", "assess.cv"),
        ("executor.hosts=[a]", "executor=scoop"),
        ("hydra.run.dir=table.csv/run", "can't be written"),
        ("table.csv", "data.path=table.csv"),
        ("comprae", "Did you mean 'compare'?"),
        ("preprocess=[log2,zscore]", "no preprocess named 'zscore'"),
        ("preprocess=[]", "preprocess=none"),
        ("preprocess.range=[0,1]", "no field 'range'"),
        ("preprocess=[log2,standard] preprocess.range=[0,1]", "preprocess.STEP.FIELD"),
        ("preprocess=[log2,minmax] preprocess.minmax=3", "preprocess.STEP.FIELD"),
        ("preprocess=[log2,minmax] preprocess.minmax.range=[1,0]", "must increase"),
    ],
)
def test_invalid_input_prints_one_line_and_creates_no_directory(
    run_small_search, arguments, message
):
    outcome = run_small_search(*arguments.split())
    assert outcome.code == 2
    assert message in outcome.err
    assert len(outcome.err.splitlines()) == 1
    assert [path.name for path in Path().iterdir()] == ["table.csv"]


def test_plugin_exception_keeps_traceback(run_small_search, fault_overrides, monkeypatch):
    monkeypatch.setenv("INJECTED_FAULT", "1:fail")
    with pytest.raises(ZeroDivisionError):
        run_small_search(RUN_OVERRIDE, *fault_overrides)
    assert "fault.py" in Path("run/error.txt").read_text()


def test_run_never_overwrites_finished_run(run_small_search):
    run_small_search(RUN_OVERRIDE)
    before = {file: file.read_bytes() for file in run.path.glob("*.*")}
    outcome = run_small_search(RUN_OVERRIDE, "seed=1")
    assert outcome.code == 2
    assert "already holds result.json" in outcome.err
    assert {file: file.read_bytes() for file in run.path.glob("*.*")} == before


def test_runs_with_same_timestamp_get_distinct_directories(run_small_search):
    for seed in (0, 1):
        run_small_search("hydra.run.dir=out/${now:%Y}", f"seed={seed}")
    assert [
        RunDirectory(path).read_settings()["seed"] for path in sorted(Path("out").iterdir())
    ] == [
        0,
        1,
    ]


def test_full_disk_prints_one_line_and_run_resumes(run_small_search, run_cli, monkeypatch):
    def raise_disk_full(frame, path):
        Path(path).write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr("fsevo.runs.result.write_csv", raise_disk_full)
        outcome = run_small_search(RUN_OVERRIDE)
    assert outcome.code == 2
    assert "The disk is full" in outcome.err.splitlines()[-1]
    assert not list(run.path.glob("*history.csv"))
    assert run_cli("resume", "run").code == 0
    assert run.is_finished()


def test_cfg_prints_settings_without_running(table, run_cli):
    assert json.loads(run_cli("--cfg", "seed=4").out)["seed"] == 4
    assert not Path("outputs").exists()


def test_help_names_every_selector_key(run_cli):
    text = run_cli("--help").out
    assert [key for key in get_selector_defaults() if f"{key}=" not in text] == []

"""`fsevo predict` rejects out-of-range rows, overwrites no file and runs no untrusted code."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

PLUGIN = """
from dataclasses import dataclass
from pathlib import Path
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import Normalizer
import fsevo

Path("loaded").touch()

@fsevo.register("classifier", "from_file")
@dataclass(frozen=True)
class FromFile:
    def build(self, task):
        return GaussianNB()

@fsevo.register("preprocess", "from_file")
@dataclass(frozen=True)
class RowNorm:
    def build(self):
        return Normalizer().set_output(transform="pandas")
"""


@pytest.fixture
def finished_run(run_small_search):
    assert run_small_search("hydra.run.dir=run", "min_features=10", "max_features=10").code == 0


def draw_cohort(table, row_count=60):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(row_count, 10)).round(3), columns=table.columns[:10])
    return frame.add(pd.Series({"g0": 2, "g1": 2}).reindex(frame.columns, fill_value=0))


@pytest.mark.parametrize("shift", [-3, 2, np.linspace(-1, -4, 10)])
def test_predict_rejects_shifted_cohort(shift, finished_run, table, run_cli):
    (draw_cohort(table) + shift).to_csv("new.csv", index=False)
    outcome = run_cli("predict", "run", "new.csv")
    assert outcome.code == 2
    assert "data.check_scale=false" in outcome.err
    assert not list(Path("run").glob("predictions*"))


@pytest.mark.parametrize("row_count", [1, 6, 60])
def test_predict_accepts_single_class_cohort(row_count, finished_run, table, run_cli):
    draw_cohort(table, row_count).to_csv("new.csv", index=False)
    assert run_cli("predict", "run", "new.csv", "output=out.csv").code == 0
    assert (pd.read_csv("out.csv")["predicted"] == "well").mean() > 0.7


@pytest.mark.parametrize("code", [-999, -99, 9999])
def test_predict_rejects_missing_value_code(code, finished_run, table, run_cli):
    cohort = draw_cohort(table)
    cohort.loc[:9, "g0"] = code
    cohort.to_csv("new.csv", index=False)
    assert f"data.na_values=[{code}]" in run_cli("predict", "run", "new.csv").err
    assert run_cli("predict", "run", "new.csv", f"data.na_values=[{code}]").code == 0


def test_predict_rejects_reordered_duplicate_names(table, run_small_search, run_cli):
    duplicated = table.rename(columns={"g0": "1-Mar", "g5": "1-Mar"})
    duplicated.to_csv("table.csv", index=False)
    duplicated.iloc[:, ::-1].to_csv("new.csv", index=False)
    run_small_search("hydra.run.dir=run", "min_features=10", "max_features=10")
    outcome = run_cli("predict", "run", "new.csv")
    assert (outcome.code, "'1-Mar'" in outcome.err) == (2, True)
    assert run_cli("predict", "run", "table.csv").code == 0


def test_predict_overwrites_no_file(finished_run, table, run_cli):
    for directory, rows in ("a", table[:15]), ("b", table[15:]), ("a", table[:15]):
        Path(directory).mkdir(exist_ok=True)
        rows.to_csv(f"{directory}/samples.csv", index=False)
        assert run_cli("predict", "run", f"{directory}/samples.csv").code == 0
    assert sorted(len(pd.read_csv(each)) for each in Path("run").glob("predictions*")) == [15, 25]
    Path("mine.csv").write_text("predicted_risk\n1\n")
    assert run_cli("predict", "run", "table.csv", "output=mine.csv").code == 2
    assert Path("mine.csv").read_text() == "predicted_risk\n1\n"


@pytest.mark.parametrize("override", ["classifier=from_file", "preprocess=[from_file,standard]"])
def test_predict_loads_plugin_file_only_on_request(override, run_subprocess, run_cli):
    Path("plugin.py").write_text(PLUGIN)
    run_subprocess("hydra.run.dir=run", "plugins=[plugin.py]", override)
    Path("loaded").unlink()
    outcome = run_cli("predict", "run", "table.csv")
    assert (outcome.code, "add plugins=[" in outcome.err) == (2, True)
    assert not Path("loaded").exists()
    predict = [sys.executable, "-m", "fsevo", "predict", "run", "table.csv", "plugins=[plugin.py]"]
    subprocess.check_call(predict)


@pytest.mark.parametrize(
    "classifier",
    [
        {"name": "os.mkdir", "path": "loaded"},
        {"name": "svc", "C": {"_target_": "os.mkdir", "path": "loaded"}},
        {"name": "local.Model"},
    ],
)
def test_predict_runs_only_installed_estimator_classes(
    classifier, finished_run, run_cli, monkeypatch
):
    Path("local.py").write_text("open('loaded', 'w')")
    monkeypatch.syspath_prepend(".")
    for name in "settings", "result":
        path = Path(f"run/{name}.json")
        path.write_text(json.dumps(json.loads(path.read_text()) | {"classifier": classifier}))
    outcome = run_cli("predict", "run", "table.csv")
    assert (outcome.code, "not an installed estimator class" in outcome.err) == (2, True)
    assert not Path("loaded").exists()

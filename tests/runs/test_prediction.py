"""`fsevo predict`, through the command line."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fsevo.cli import main


@pytest.fixture
def run_search(tmp_path):
    def run_search(*overrides):
        directory = tmp_path / "run"
        defaults = ["max_evaluations=20", "filter=anova", "report=false", "verbose=0"]
        assert main([*overrides, *defaults, f"hydra.run.dir={directory}"]) == 0
        return directory, json.loads((directory / "result.json").read_text())

    return run_search


def run_predict(directory, path, *overrides):
    (directory / "out.csv").unlink(missing_ok=True)
    assert main(["predict", str(directory), path, f"output={directory}/out.csv", *overrides]) == 0
    return pd.read_csv(directory / "out.csv")


@pytest.mark.parametrize("metric", ["balanced_accuracy", "neg_log_loss"])
@pytest.mark.parametrize("classifier", ["kernel_ridge", "forest"])
def test_predict_reproduces_held_out_score(
    classifier, metric, table, write_file, run_search, capsys
):
    table = table.assign(sample=[f"s{row}" for row in range(40)], dose=table["dose"] % 3)
    test = write_file(table[1::2], "test.csv")
    directory, result = run_search(
        f"data.path={write_file(table[::2][4:])}",
        f"data.test_path={test}",
        f"classifier={classifier}",
        *[f"scoring={metric}", "cv=2", "assess.cv=2", "min_features=3"],
        *(["classifier.n_estimators=5"] if classifier == "forest" else []),
    )
    predictions = run_predict(directory, test)
    last_line = capsys.readouterr().out.splitlines()[-1]
    assert "20 rows with a target" in last_line
    assert float(last_line.split()[-1]) == pytest.approx(abs(result["heldout_score"]), abs=0.00051)
    assert predictions["sample"].tolist() == table["sample"][1::2].tolist()
    is_tumour = predictions.iloc[:, -1] > (0.5 if "probability_tumour" in predictions else 0)
    assert predictions["predicted"].tolist() == np.where(is_tumour, "tumour", "normal").tolist()


def test_predict_needs_only_selected_columns_and_checks_scale(
    table, write_file, run_search, capsys
):
    table = table.drop(columns=["site", "class"])
    path = write_file(table.to_csv(index=False).encode("utf-16"))
    overrides = ["data.target=dose", "data.encoding=utf-16", "min_features=2", "assess=none"]
    directory, _ = run_search(
        f"data.path={path}", *overrides, "classifier=ridge", "classifier.alpha=2"
    )
    new = table[["age", "income"]][:9] * 1.1
    model = make_pipeline(StandardScaler(), Ridge(2)).fit(table[new.columns], table["dose"])

    predictions = run_predict(
        directory, write_file(new.to_csv(index=False).encode("utf-16"), "new.csv")
    )
    np.testing.assert_allclose(predictions["predicted"], model.predict(new))
    assert predictions["row"].tolist() == list(range(2, 11))

    logged = write_file(np.log2(new), "logged.csv")
    assert main(["predict", str(directory), logged, "data.encoding=utf-8"]) == 2
    assert "'income'" in capsys.readouterr().err
    assert len(run_predict(directory, logged, "data.encoding=utf-8", "data.check_scale=false")) == 9


def test_predict_keeps_data_file_and_ignores_run_labels(table, write_file, run_search, capsys):
    table = table.assign(patient=range(40))
    path, labels = (
        write_file(table.drop(columns="class")),
        write_file(table[["patient", "class"]], "l.csv"),
    )
    directory, _ = run_search(f"data.path={path}", f"data.labels_path={labels}", "assess=none")
    run_predict(directory, path)
    assert "with a target" not in capsys.readouterr().out
    run_predict(directory, path, f"data.labels_path={labels}")
    assert "40 of them repeat training rows" in capsys.readouterr().out
    assert main(["predict", str(directory), path, f"output={path}"]) == 2
    assert len(pd.read_csv(path).columns) == 5

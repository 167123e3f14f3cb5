import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fsevo import EvolutionarySelector
from fsevo.runs.directory import RunDirectory

OVERRIDES = [
    "data.path=table.csv",
    "max_features=2",
    "max_evaluations=60",
    "verbose=0",
    "hydra.run.dir=run",
]


@pytest.mark.parametrize(
    ("overrides", "decision", "classifier"),
    [
        ([], "validated", None),
        (["max_evaluations=100", "scoring=roc_auc", "decision.folds=3"], "validated", None),
        (["classifier=svm"], "validated", "svm"),
        (["classifier.ridge=0.5"], "validated", "kernel_ridge"),
        (["encoding=index"], "fittest", "kernel_ridge"),
        (["algorithm.population=20"], "fittest", "kernel_ridge"),
        (["mutation.most=1"], "fittest", "kernel_ridge"),
        (["experiment=plain_ga"], "fittest", "kernel_ridge"),
        (["experiment=gasvm"], "fittest", "svm"),
        (["encoding=bit", "decision=validated"], "validated", None),
    ],
)
def test_default_decision_depends_on_overridden_plugins(run_cli, overrides, decision, classifier):
    settings = json.loads(run_cli("--cfg", *overrides).out)
    assert (settings["decision"]["name"], settings["classifier"]["name"]) == (decision, classifier)


@pytest.mark.parametrize("candidate", ["linear", "evolutionary"])
def test_predict_uses_calibrated_model_of_winning_candidate(table, run_cli, candidate):
    if candidate == "evolutionary":
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 5)).round(3)).add_prefix(
            "g"
        )
        table["label"] = np.where(table.g0 * table.g1 > 0, "ill", "well")
        table.to_csv("table.csv", index=False)
    output = run_cli(*OVERRIDES, "assess.cv=2").out
    result = RunDirectory("run").read_result()
    for text in (output, Path("run/report.html").read_text()):
        assert f"The {candidate} candidate won" in text
        assert "calibrated for equal class priors" in text
    assert {"linear", "elastic_net"} <= result["assessment"]["baselines"].keys()

    assert run_cli("predict", "run", "table.csv", "output=out.csv").code == 0
    X = table.drop(columns="label")
    selector = EvolutionarySelector(max_features=2, max_evaluations=60, random_state=0)
    expected = selector.fit(X, table.label).estimator_.predict_proba(selector.transform(X))
    assert selector.estimator_.calibration_slope != 1
    assert pd.read_csv("out.csv").probability_ill.to_numpy() == pytest.approx(
        expected[:, 0], abs=1e-3
    )


def test_resume_reproduces_validated_result_from_journal(table, run_cli):
    run_cli(*OVERRIDES, "assess.cv=2", "report=false")
    expected, journal = (
        RunDirectory("run").read_result(),
        Path("run/journals/search.jsonl").read_bytes(),
    )
    Path("run/result.json").unlink()
    assert run_cli("resume", "run").code == 0
    resumed = RunDirectory("run").read_result()
    assert all(resumed[key] == expected[key] for key in ("decision", "classifier", "assessment"))
    assert Path("run/journals/search.jsonl").read_bytes() == journal

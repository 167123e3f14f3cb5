"""The Python API of runs, and predictions through preprocess chains."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler

import fsevo
from fsevo import InputError
from fsevo.runs import predict_file, resume_run, start_run
from fsevo.runs.preprocess import PreprocessChain

PLUGINS = """
from dataclasses import dataclass
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.preprocessing import FunctionTransformer, Normalizer
import fsevo

@fsevo.register("preprocess", "row_norm")
@dataclass(frozen=True)
class RowNorm:
    norm: str = "l2"

    def build(self):
        return Normalizer(self.norm).set_output(transform="pandas")

@fsevo.register("preprocess", "components")
@dataclass(frozen=True)
class Components:
    def build(self):
        return PCA(4).set_output(transform="pandas")

@fsevo.register("preprocess", "top_columns")
@dataclass(frozen=True)
class TopColumns:
    def build(self):
        return SelectKBest(k=4).set_output(transform="pandas")

def subtract_reference(X):
    return X.sub(X["g7"], axis=0)

@fsevo.register("preprocess", "reference")
@dataclass(frozen=True)
class Reference:
    def build(self):
        return FunctionTransformer(subtract_reference, feature_names_out="one-to-one")

    def get_required_columns(self, outputs, inputs):
        return [*outputs, "g7"]
"""

OVERRIDES = {
    "data.path": Path("train.csv"),
    "hydra.run.dir": "run",
    "classifier": "sklearn.linear_model.LogisticRegression",
    "filter": "anova",
    "min_features": 2,
    "max_features": np.int64(2),
    "max_evaluations": 12,
    "assess": "none",
    "report": False,
    "verbose": 0,
}


@pytest.fixture
def tables(tmp_path, monkeypatch):
    """train.csv and new.csv, in a new working directory. g0 and g1 separate the classes."""
    monkeypatch.chdir(tmp_path)
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(8, 1, size=(60, 8))
    X[:, :2] += np.outer(y, [2, -2])
    frame = pd.DataFrame(X.round(3)).add_prefix("g").assign(label=y)
    frame[:40].to_csv("train.csv", index=False)
    frame[40:].to_csv("new.csv", index=False)
    return frame[:40], frame[40:]


@pytest.fixture
def plugin_suffix(tables, tmp_path):
    """Writes the plugins under names that are unique to the test, and returns their suffix."""
    suffix = f"_{tmp_path.name}"
    Path("steps.py").write_text(PLUGINS.replace('")\n@dataclass', f'{suffix}")\n@dataclass'))
    return suffix


def test_start_run_returns_finished_directory_and_prints_nothing(tables, capsys):
    run = start_run(OVERRIDES | {"include": ("g5",)})
    assert run.path == Path("run").absolute()
    assert run.is_finished()
    assert "g5" in run.read_result()["selected"]
    assert capsys.readouterr().out == ""


def test_start_run_plans_once(tables, monkeypatch):
    calls, plan = [], fsevo.EvolutionarySelector.plan
    monkeypatch.setattr(fsevo.EvolutionarySelector, "plan", lambda *a: calls.append(a) or plan(*a))
    start_run(OVERRIDES)
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("overrides", "message"),
    [({"max_feature": 2}, "max_features"), ({"classifier": PCA()}, "can't be stored")],
)
def test_start_run_rejects_invalid_override(overrides, message, tables):
    with pytest.raises(InputError, match=message):
        start_run(OVERRIDES | overrides)
    assert not Path("run").exists()


def test_resume_run_reproduces_result(tables):
    expected = start_run(OVERRIDES).read_result()
    Path("run/result.json").unlink()
    with pytest.raises(InputError, match="the setting seed"):
        resume_run("run", {"seed": 1})
    result = resume_run("run", {"n_jobs": 1}).read_result()
    assert result["resumed"]
    assert all(result[key] == expected[key] for key in ("selected", "search_score"))


def test_columnwise_chain_requires_only_selected_columns(tables):
    overrides = {"preprocess": ["log2", "minmax"], "preprocess.minmax.range": (-1, 1)}
    selected = start_run(OVERRIDES | overrides).read_result()["selected"]
    train, new = tables
    new[selected].to_csv("new.csv", index=False)
    predictions = predict_file("run", "new.csv")
    steps = [
        fsevo.plugin("preprocess", "log2"),
        fsevo.plugin("preprocess", "minmax", range=(-1, 1)),
    ]
    model = make_pipeline(*(step.build() for step in steps), LogisticRegression())
    expected = model.fit(train[selected], train.label).predict_proba(new[selected])[:, 1]
    np.testing.assert_allclose(predictions.table["probability_1"], expected)
    assert predictions.score is None
    assert not Path("run/inputs.csv").exists()


@pytest.mark.parametrize(
    ("name", "transformer"),
    [
        ("row_norm", Normalizer("l1")),
        ("components", PCA(4)),
        ("top_columns", SelectKBest(k=4)),
        ("reference", FunctionTransformer(lambda X: X.sub(X["g7"], axis=0))),
    ],
)
def test_predict_file_matches_fitted_pipeline(name, transformer, tables, plugin_suffix):
    step = name + plugin_suffix
    overrides = {"plugins": "steps.py", "preprocess": ["log2", step, "standard"]}
    overrides |= {"assess": "nested", "assess.cv": 2, "data.test_path": "new.csv"}
    if name == "row_norm":
        overrides |= {f"preprocess.{step}.norm": "l1"}
    result = start_run(OVERRIDES | overrides | {"report": name == "components"}).read_result()
    predictions = predict_file("run", "new.csv", {"plugins": ["steps.py"]})

    train, new = tables
    chain = make_pipeline(FunctionTransformer(np.log2), transformer, StandardScaler())
    X = chain.set_output(transform="pandas").fit_transform(train.iloc[:, :-1], train.label)
    model = LogisticRegression().fit(X[result["selected"]], train.label)
    expected = model.predict_proba(chain.transform(new.iloc[:, :-1])[result["selected"]])[:, 1]
    np.testing.assert_allclose(predictions.table["probability_1"], expected)
    assert predictions.score == pytest.approx(result["heldout_score"])

    assert pd.read_csv("run/selected.csv").columns.tolist() == [*result["selected"], "label"]
    required = [*result["selected"], "g7", "label"] if name == "reference" else train.columns
    pd.testing.assert_frame_equal(pd.read_csv("run/inputs.csv"), train[required], check_dtype=False)


def test_predict_file_rejects_missing_required_input(tables, plugin_suffix):
    overrides = {"plugins": "steps.py", "preprocess": f"reference{plugin_suffix}"}
    selected = start_run(OVERRIDES | overrides).read_result()["selected"]
    tables[1][selected].to_csv("selected_only.csv", index=False)
    with pytest.raises(InputError, match="'g7'"):
        predict_file("run", "selected_only.csv")
    Path("run/inputs.csv").unlink()
    with pytest.raises(InputError, match=r"inputs\.csv"):
        predict_file("run", "new.csv")


@pytest.mark.parametrize(
    ("function", "required", "message"),
    [
        (np.asarray, [], "must return a DataFrame"),
        (lambda X: X[1:], [], "with the same rows"),
        (lambda X: X[["g0", "g0"]], [], "unique strings"),
        (lambda X: X, ["absent"], "'absent'"),
    ],
)
def test_chain_rejects_plugin_that_breaks_protocol(function, required, message, tables):
    @dataclass(frozen=True)
    class Faulty:
        def build(self):
            return FunctionTransformer(function)

        def get_required_columns(self, outputs, inputs):
            return required

    with pytest.raises(InputError, match=message):
        PreprocessChain([Faulty()], seed=0).fit(tables[0], None).find_required_columns(["g0"])

import inspect

import hydra
import pytest

from fsevo import EvolutionarySelector, InputError, registry
from fsevo.runs.choices import list_choices
from fsevo.runs.composition import Composer
from fsevo.runs.overrides import parse_overrides
from fsevo.search.plan import DEFAULT_RECIPE

composer = Composer()


def compose_settings(*arguments):
    return composer.compose_run(parse_overrides(arguments)).settings


def test_defaults_match_selector_and_plugins():
    composed, signature = compose_settings(), inspect.signature(EvolutionarySelector).parameters
    assert composed["max_evaluations"] == signature["max_evaluations"].default
    algorithm = DEFAULT_RECIPE["algorithm"]
    assert composed["algorithm"] == {
        "name": algorithm,
        **vars(registry.plugin("algorithm", algorithm)),
    }


@pytest.mark.parametrize("experiment", list_choices("experiment"))
def test_experiments_compose(experiment):
    assert compose_settings(f"experiment={experiment}")["experiment"] == experiment


def test_replaced_plugin_keeps_shared_fields():
    algorithm = compose_settings("experiment=gasvm", "algorithm=generational")["algorithm"]
    assert (algorithm["population"], algorithm["generations"]) == (100, 10)
    assert "replacement" not in algorithm


def test_replaced_classifier_uses_own_defaults():
    assert compose_settings("experiment=gasvm", "classifier=logistic")["classifier"]["C"] == 1
    assert compose_settings("experiment=gasvm", "classifier=svm")["classifier"]["C"] == 100
    assert compose_settings("experiment=two_phase", "classifier=svm")["evaluator"] == {"name": None}


def test_replaced_preprocess_drops_range():
    assert compose_settings("experiment=gasvm", "preprocess=log2")["preprocess"] == {"name": "log2"}


def test_field_applies_to_default_operator():
    assert compose_settings("mutation.rate=0.2", "encoding=bit")["mutation"] == {
        "name": "bit_flip",
        "rate": 0.2,
    }


def test_classifier_accepts_name_or_target():
    expected = {"name": "sklearn.svm.SVC", "C": 3}
    assert (
        compose_settings("classifier=sklearn.svm.SVC", "classifier.C=3")["classifier"] == expected
    )
    assert (
        compose_settings("classifier._target_=sklearn.svm.SVC", "classifier.C=3")["classifier"]
        == expected
    )


@pytest.mark.parametrize("name", ["${x}", "${", r"a\${x}", "a\\", "???", "${oc.env:HOME}"])
def test_column_names_are_not_interpolated(name):
    composed = compose_settings(f"data.target={name}", f"include=['{name}']")
    assert (composed["data"]["target"], composed["include"]) == (name, [name])


def test_other_values_are_interpolated():
    assert compose_settings("seed=4", "assess.seed=${seed}")["assess"]["seed"] == 4


def test_paths_become_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", "/home/ada")
    data = compose_settings("data.path=~/a.csv", "data.test_path=~b.csv")["data"]
    assert (data["path"], data["test_path"]) == ("/home/ada/a.csv", str(tmp_path / "~b.csv"))


def test_compose_grid_varies_last_key_fastest():
    runs = composer.compose_grid(["selection=glob(r*)", "seed=range(2)"])
    pairs = [(run.settings["selection"]["name"], run.settings["seed"]) for run in runs]
    assert pairs == [("rank", 0), ("rank", 1), ("roulette", 0), ("roulette", 1)]


def test_compose_grid_sweeps_null_experiment():
    runs = composer.compose_grid(["experiment=null,gasvm"])
    assert runs[0].settings == compose_settings()
    assert runs[1].settings == compose_settings("experiment=gasvm")


def test_compose_grid_reads_user_experiment_file(tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/mine.yaml").write_text(
        "# @package _global_\n"
        "defaults: [override /algorithm: steady_state]\n"
        "classifier: {_target_: sklearn.svm.SVC}\n"
        "hydra: {sweeper: {params: {seed: 'range(3)'}}}\n"
    )
    runs = Composer(tmp_path).compose_grid(["experiment=mine"])
    assert [run.settings["seed"] for run in runs] == [0, 1, 2]
    assert runs[0].settings["algorithm"]["name"] == "steady_state"
    assert runs[0].settings["classifier"] == {"name": "sklearn.svm.SVC"}


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("max_feature=3", "max_features"),
        ("target=y", "data.target"),
        ("data.taget=y", "data.target"),
        ("assess.folds=3", "no key 'assess.folds'"),
        ("data=sonr", "'sonar'"),
        ("data=mine.csv", "data.path=FILE"),
        ("experiment=gasv", "'gasvm'"),
        ("executor=dask", "local, scoop"),
        ("hydra/launcher=ray", "pip install"),
        ("hydra.run.folder=x", "folder"),
        ("assess=twice", "holdout"),
        ("encoding=bits", "'bit'"),
        ("seed=one", "seed='one' is invalid: it must be a valid integer"),
        ("data.transpose=maybe", "a valid boolean"),
        ("seed=${nothing}", "nothing"),
        ("plugins=[absent.py]", "absent.py"),
    ],
)
def test_compose_run_rejects_invalid_setting(argument, message):
    with pytest.raises(InputError, match=message):
        compose_settings(argument)


@pytest.mark.parametrize(
    "argument", ["preprocess.minmax.range=[-1,1]", "preprocess.range=[-1,1]", "experiment=gasvm"]
)
def test_preprocess_step_receives_field(argument):
    chain = compose_settings("preprocess=[log2,minmax]", argument)["preprocess"]
    assert chain == {"name": ["log2", "minmax"], "minmax": {"range": [-1, 1]}}
    single = compose_settings("preprocess=[minmax]", argument)["preprocess"]
    assert single == {"name": "minmax", "range": [-1, 1]}


def test_compose_grid_sweeps_preprocess_chains():
    configs = composer.compose_grid(["preprocess=none,[log2,standard]"])
    assert [each.settings["preprocess"]["name"] for each in configs] == [
        "none",
        ["log2", "standard"],
    ]


def test_compose_run_keeps_callers_hydra(tmp_path):
    (tmp_path / "outer.yaml").write_text("value: 1")
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
        assert Composer().compose_run({"seed": 2}).settings["seed"] == 2
        assert hydra.compose("outer").value == 1

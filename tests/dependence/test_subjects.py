"""Rows of one subject, and replicates, stay on one side of every split by default."""

import json

import numpy as np
import pandas as pd
import pytest

from fsevo import InputError, assess
from fsevo.assessment import split
from fsevo.cli import main
from fsevo.io import DataSettings, load_dataset

pytestmark = pytest.mark.filterwarnings("ignore::fsevo.ExcludedColumnWarning")


def is_separated(folds, subjects):
    return not any(np.isin(subjects[test], subjects[train]).any() for train, test in folds)


def assert_separated_everywhere(selector, X, y, subjects, tmp_path):
    assert is_separated(selector.plan(X, y).job.problem.folds, subjects)
    assert is_separated(split((X, y), "classification").folds, subjects)
    X.assign(label=y).to_csv(tmp_path / "table.csv", index=False)
    dataset = load_dataset(DataSettings(path=str(tmp_path / "table.csv")))
    assert all(name.startswith("g") for name in dataset.X.columns)
    assert is_separated(split(dataset, "classification").folds, subjects)


@pytest.mark.parametrize("name", ["donor", "patient_id", "Tier", "cell line", "x"])
@pytest.mark.parametrize("subject_count", [10, 30])
@pytest.mark.parametrize("template", ["K-{}", "{}"])
def test_folds_separate_subjects_of_column_detected_by_values(
    name, subject_count, template, make_repeated_measures, selector, tmp_path
):
    # At this noise the rows of a subject are not close, so only the column reveals them.
    X, y, subjects = make_repeated_measures(subject_count, 6, noise=2)
    column = [template.format(101 + 7 * subject) for subject in subjects]
    X.insert(0, name, np.array(column, dtype=int if template == "{}" else object))
    assert_separated_everywhere(selector, X, y, subjects, tmp_path)


def test_folds_separate_subjects_despite_missing_id_and_crossed_plate(
    make_repeated_measures, selector, tmp_path
):
    X, y, subjects = make_repeated_measures()
    X = X.assign(
        sample_id=[f"S{row}" for row in range(120)],
        patient_id=[None, *(f"P{subject}" for subject in subjects[1:])],
        plate_id=[f"L{row % 12}" for row in range(120)],
    )
    assert_separated_everywhere(selector, X, y, subjects, tmp_path)


def test_fit_rejects_two_crossed_subject_columns(make_repeated_measures, selector):
    X, y, subjects = make_repeated_measures(noise=2)
    X = X.assign(dam=[f"D{each}" for each in subjects])
    X["cage"] = [f"C{label}-{row % 8}" for row, label in enumerate(y)]
    with pytest.raises(InputError, match=r"'cage' and 'dam'.*data\.groups"):
        selector.fit(X, y)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("repeat_count", "noise"), [(2, 0.3), (3, 0.05), (5, 0.2), (3, 0)])
def test_folds_separate_replicates_without_subject_column(
    seed, repeat_count, noise, make_repeated_measures, selector, tmp_path
):
    X, y, subjects = make_repeated_measures(30, repeat_count, noise, seed)
    assert_separated_everywhere(selector, X, y, subjects, tmp_path)


def test_folds_separate_duplicated_binary_rows(selector):
    rng, subjects = np.random.default_rng(0), np.tile(np.arange(150), 2)
    X, y = rng.integers(2, size=(150, 10))[subjects], rng.integers(2, size=150)[subjects]
    assert is_separated(split((X, y), "classification").folds, subjects)
    assert not assess(selector, X, y).beats_chance


def test_assess_uses_inferred_subject_groups(make_repeated_measures, selector):
    X, y, subjects = make_repeated_measures()
    assert assess(selector, X, y, groups=np.arange(120)).score > 0.75
    inferred = assess(selector, X.assign(donor=[f"D{each}" for each in subjects]), y)
    assert not inferred.beats_chance
    assert "'donor' repeats" in inferred.summary()


def test_main_names_subject_column_in_summary(make_repeated_measures, tmp_path, capsys):
    X, y, subjects = make_repeated_measures()
    X.assign(donor=[f"D{each}" for each in subjects], label=y).to_csv(
        tmp_path / "t.csv", index=False
    )
    overrides = [
        "filter=anova",
        "max_evaluations=20",
        "report=false",
        f"hydra.run.dir={tmp_path}/run",
    ]
    assert main([f"data.path={tmp_path}/t.csv", *overrides]) == 0
    assert "'donor' repeats" in capsys.readouterr().out
    assessment = json.loads((tmp_path / "run/result.json").read_text())["assessment"]
    assert assessment["interval"][0] < 0.5


def make_independent_tables():
    rng = np.random.default_rng(0)
    y = np.arange(120) // 60
    noise = pd.DataFrame(rng.normal(size=(120, 30))).add_prefix("g")
    axis = np.linspace(0, 1, 200)
    peaks = np.exp(-(((axis - np.array([[0.2], [0.5], [0.8]])) / 0.08) ** 2))
    concentrations = rng.uniform(size=(120, 3))
    pairs = rng.normal(size=(60, 30))[np.arange(120) % 60] + 0.2 * noise
    return {
        "genotype": (noise.assign(rs1=np.where(y, "AA", rng.choice(["AG", "GG"], 120))), y),
        "dosage": (noise.assign(rs1=np.where(y, 2, rng.integers(2, size=120))), y),
        "sorted classes": (noise + y[:, None], y),
        "sorted continuous target": (
            noise + np.linspace(0, 3, 120)[:, None],
            np.linspace(0, 3, 120),
        ),
        "paired design": (pairs, y),
        "spectra": (
            concentrations @ peaks + 0.002 * rng.normal(size=(120, 200)),
            concentrations[:, 0],
        ),
        "counts": (pd.DataFrame(rng.poisson(50, (120, 3)), columns=["ID_1", "ID_2", "ID_3"]), y),
        "countries": (noise.assign(country=[f"land {k}" for k in rng.integers(25, size=120)]), y),
    }


@pytest.mark.parametrize("name", make_independent_tables())
def test_plan_infers_no_structure_for_independent_rows(name, selector):
    structure = selector.plan(*make_independent_tables()[name]).structure
    assert (structure.excluded, structure.groups, structure.time_order) == ([], None, None)

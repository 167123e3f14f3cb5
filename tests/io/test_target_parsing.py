import numpy as np
import pytest

from fsevo import InputError
from fsevo.core.task_inference import infer_task


def test_load_dataset_suggests_columns_for_unknown_target(table, load_content):
    table = table.rename(columns={"class": "Outcome"})
    with pytest.raises(InputError, match="Likely: 'Outcome', 'site'"):
        load_content(table)
    with pytest.raises(InputError, match="Did you mean 'Outcome'"):
        load_content(table, target="outcom")
    assert load_content(table, target=" OUTCOME").y.name == "Outcome"


def test_load_dataset_rejects_two_default_target_names(table, load_content):
    with pytest.raises(InputError, match="Likely: 'label', 'class'"):
        load_content(table.rename(columns={"site": "label"}))


def test_load_dataset_resolves_task_of_integer_target(table, load_content):
    table = table.assign(grade=np.arange(40) % 5)
    dataset = load_content(table, target="grade")
    assert dataset.task == infer_task(table["grade"]) == "classification"
    assert any("task=regression" in note for note in dataset.notes)
    with pytest.raises(InputError, match="task='classification' or task='regression'"):
        load_content(table.loc[np.arange(80) % 40].assign(grade=np.arange(80) % 30), target="grade")
    for task in "classification", "regression":
        assert load_content(table, target="grade", task=task).task == task
    assert load_content(table.assign(grade=[0, 1] * 20), target="grade").task == "classification"
    assert (
        load_content(table, target="age").task
        == load_content(table, target="dose").task
        == "regression"
    )


@pytest.mark.parametrize("spelling", ["Tumour", "tu mour", "TUMOUR."])
def test_load_dataset_merges_label_spellings_with_note(spelling, table, load_content):
    expected = table["class"].tolist()
    table.loc[30, "class"] = spelling
    dataset = load_content(table)
    assert dataset.y.tolist() == expected
    assert any(spelling in note for note in dataset.notes)
    assert load_content(table, text=["class"]).y.nunique() == 3


def test_load_dataset_drops_unlabelled_rows_with_note(table, load_content, assert_matches_frame):
    table.loc[[3, 5], "class"] = ["", "NA"]
    dataset = load_content(table)
    assert_matches_frame(dataset, table.drop(index=[3, 5]))
    assert "Dropped 2 rows without a target" in dataset.notes[0]


def test_load_dataset_builds_one_vs_rest_target(table, load_content):
    labels = load_content(table, target="site", positive="Oslo").y
    assert labels.tolist() == table["site"].where(table["site"] == "Oslo", "rest").tolist()
    with pytest.raises(InputError, match=r"data\.positive"):
        load_content(table, positive="absent")


def test_load_dataset_rejects_single_class(table, load_content):
    with pytest.raises(InputError, match="single class"):
        load_content(table[:20])


def test_load_dataset_rejects_text_target_for_regression(table, load_content):
    with pytest.raises(InputError, match="'normal', which is not a finite number"):
        load_content(table, task="regression")

import pytest

from fsevo import InputError


@pytest.fixture
def table_with_ids(table):
    return table.assign(patient=range(1, 41))


def test_load_dataset_joins_labels_by_id(
    table_with_ids, table, load_content, write_file, assert_matches_frame
):
    labels = table_with_ids.sample(frac=1, random_state=0).rename(columns={"class": "cancer"})
    labels = labels.assign(Patient=labels["patient"].map("{:03}".format))[["cancer", "Patient"]]
    path = write_file(labels[labels["Patient"] != "001"], "labels.csv")
    dataset = load_content(table_with_ids.drop(columns="class"), labels_path=path)
    assert_matches_frame(dataset, table[1:])
    assert "Dropped 1 row without a target" in dataset.notes[0]


def test_load_dataset_rejects_label_file_without_ids(table, load_content, write_file):
    path = write_file(table[["class"]].to_csv(), "labels.csv")
    with pytest.raises(InputError, match="joined by id"):
        load_content(table.drop(columns="class").to_csv(), labels_path=path)


@pytest.mark.parametrize(
    ("labels", "message"), [("1,a\n2,b\n1,b", "row 4.*again"), ("x,a\ny,b", "No id")]
)
def test_load_dataset_rejects_conflicting_or_unmatched_label_ids(
    labels, message, table_with_ids, load_content, write_file
):
    with pytest.raises(InputError, match=message):
        load_content(
            table_with_ids.drop(columns="class"),
            labels_path=write_file(f"patient,class\n{labels}", "l.csv"),
        )


def test_load_dataset_reads_groups_and_weights_from_either_file(
    table_with_ids, table, load_content, write_file, assert_matches_frame
):
    labels = table_with_ids[["patient", "class"]].assign(family=["f1", "F1", "f2", "f3"] * 10)
    features = table_with_ids.drop(columns="class").assign(w=[0.5, 2] * 20)
    settings = {"labels_path": write_file(labels, "labels.csv"), "groups": "family", "weights": "w"}
    dataset = load_content(features, **settings)
    assert_matches_frame(dataset, table)
    assert dataset.groups[:3].tolist() == ["f1", "f1", "f2"]
    assert dataset.sample_weight.tolist() == [0.5, 2] * 20
    for invalid_weight in -1, None:
        with pytest.raises(InputError, match=r"row 3, column 'w'.*data\.weights"):
            load_content(features.assign(w=[1, invalid_weight] * 20), **settings)

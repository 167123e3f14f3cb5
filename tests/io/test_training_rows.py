import numpy as np
import pytest

from fsevo import InputError

ROWS = np.arange(40)
ID_COLUMNS = {
    "n": ROWS + 1,
    "countdown": -ROWS,
    "non-consecutive": ROWS**2,
    "shuffled": np.random.default_rng(0).permutation(ROWS),
    "mouse": ROWS // 2 + 1,
    "tube": [f"T-{row}" for row in ROWS],
    "donor": [f"D{row // 2}" for row in ROWS],
    "PatientID": ROWS * 37 % 101,
}


@pytest.mark.parametrize("name", ID_COLUMNS)
def test_load_dataset_excludes_id_column_with_note(name, table, load_content, assert_matches_frame):
    with_ids = table.assign(**{name: ID_COLUMNS[name]})
    dataset = load_content(with_ids)
    assert_matches_frame(dataset, table)
    assert repr(name) in dataset.notes[0]
    assert dataset.ids.tolist() == list(map(str, ID_COLUMNS[name]))
    assert name in load_content(with_ids, include=[name]).X


def test_load_dataset_keeps_measurements_that_resemble_ids(table, load_content):
    rng = np.random.default_rng(1)
    ranks = {f"rank{j}": rng.permutation(40) for j in range(5)}
    measurements = {
        "counts": rng.choice(10**6, 40),
        "Id": rng.normal(size=40),
        "time": ROWS / 7,
        **ranks,
    }
    assert set(measurements) < set(load_content(table.assign(**measurements)).X)


def test_load_dataset_excludes_date_column(table, load_content, assert_matches_frame):
    for dates in ["2024-01-31", "2024-02-01"], ["31.01.2024", "1.2.2024"]:
        assert_matches_frame(load_content(table.assign(visit=dates * 20)), table)


@pytest.mark.parametrize(
    ("target", "transform"),
    [
        ("class", lambda y: y.str.upper()),
        ("class", lambda y: (y == "normal").astype(int)),
        ("class", lambda y: y.where(ROWS % 7 > 0)),
        ("income", lambda y: y),
        ("income", lambda y: (5 - y / 1000).round(1)),
        ("income", np.log),
    ],
)
def test_load_dataset_rejects_copy_of_target(target, transform, table, load_content):
    table = table.assign(leak=transform(table[target]))
    with pytest.raises(InputError, match="copied by 'leak',"):
        load_content(table, target=target)
    assert "leak" not in load_content(table, target=target, drop=["leak"]).X
    assert "leak" in load_content(table, target=target, include=["leak"]).X


def test_load_dataset_keeps_perfectly_separating_feature(table, load_content):
    assert "marker" in load_content(table.assign(marker=table["dose"] + 100 * (ROWS >= 20))).X


def test_load_dataset_infers_groups_from_repeated_ids(table, load_content):
    dataset = load_content(table.assign(sample_id=ID_COLUMNS["tube"], donor=ID_COLUMNS["donor"]))
    assert dataset.groups.tolist() == ID_COLUMNS["donor"]
    assert load_content(table.assign(sample_id=ID_COLUMNS["tube"])).groups is None

import numpy as np
import pytest
from sklearn.model_selection import KFold, LeaveOneOut

from fsevo import InputError
from fsevo.assessment import Rows, split

TASK = "classification"


@pytest.mark.parametrize(
    "options", [{"cv": 4}, {"cv": KFold(3)}, {"cv": LeaveOneOut()}, {"holdout": 0.3}], ids=str
)
@pytest.mark.parametrize("seed", range(4))
def test_split_keeps_duplicates_groups_and_ids_on_one_side(options, seed):
    rng = np.random.default_rng(seed)
    source_rows = rng.integers(400, size=80)
    X, y = rng.normal(size=(400, 5))[source_rows], source_rows % 2
    groups = (
        rng.integers(150, size=80)
        if seed % 2 and not isinstance(options.get("cv"), KFold | LeaveOneOut)
        else None
    )
    ids = rng.integers(400, size=80)
    folds = split(Rows(X, y, groups, ids), TASK, **options, random_state=seed).folds
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(80))
        for codes in (source_rows, ids) if groups is None else (source_rows, ids, groups):
            assert not set(codes[train]) & set(codes[test])
    if "cv" in options:
        assert sorted(np.concatenate([test for _, test in folds])) == list(range(80))


@pytest.mark.parametrize("fraction", [0.02, 0.25, 0.33, 0.5])
def test_split_stratifies_holdout(fraction):
    y = np.repeat([0, 1], [300, 100])
    X = np.random.default_rng(0).normal(size=(400, 3))
    ((_, test),) = split((X, y), TASK, holdout=fraction).folds
    assert np.bincount(y[test]) == pytest.approx([300 * fraction, 100 * fraction], rel=0.1)


def test_split_excludes_test_rows_that_overlap_training_rows():
    X, y = np.random.default_rng(0).normal(size=(26, 4)), np.arange(26) % 2
    ids, groups = np.array([f"s{row}" for row in range(26)]), np.arange(26)
    X[21], ids[22], groups[23] = X[0], "s1", 2
    rows = Rows(X, y, groups, ids)
    outer = split(rows.take(np.arange(20)), TASK, test=rows.take(np.arange(20, 26)))
    assert outer.test_rows.tolist() == [0, 4, 5]
    assert outer.excluded_test_ids == ["s21", "s1", "s23"]
    assert [note.split(": ")[-1] for note in outer.notes] == ["s1.", "s23.", "s21."]


def test_split_keeps_test_rows_of_low_cardinality_table():
    X = np.random.default_rng(0).integers(2, size=(100, 3))
    outer = split((X[:70], X[:70, 0]), TASK, test=(X[70:], X[70:, 0]))
    assert len(outer.test_rows) == 30
    assert "by chance" in outer.notes[0]


def test_split_limits_folds_to_group_count_and_rejects_two_groups(binary_data):
    assert len(split(Rows(*binary_data, np.arange(60) % 3), TASK).folds) == 3
    with pytest.raises(InputError, match="only 2 separate"):
        split(Rows(*binary_data, np.arange(60) % 2), TASK)


def test_split_rejects_invalid_arguments(binary_data):
    X, y = binary_data
    for settings, message in [
        ({"cv": None}, "Nothing is held out"),
        ({"cv": 1}, "too few folds"),
        ({"cv": [(np.arange(40), np.arange(30, 60))]}, "trains on rows that it tests"),
        ({"cv": KFold(2)}, "class 'well' alone"),
        ({"holdout": 25}, "must be a fraction"),
        ({"test": (X, y)}, "No test row is new"),
        ({"test": (X.iloc[:, ::-1], y)}, "columns differ"),
        ({"test": (X, y[:5])}, "X has 60 rows"),
        ({"test": (X + 1, np.char.upper(y))}, "Spell them the same"),
    ]:
        with pytest.raises(InputError, match=message):
            split((X, y), TASK, **settings)

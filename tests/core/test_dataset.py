import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fsevo import Dataset, InputError

X = np.arange(12.0).reshape(4, 3)
LABELS = ["b", "a", "b", "c"]


def to_array(table):
    return table.toarray() if sparse.issparse(table) else np.asarray(table)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_take_slices_every_field_and_keeps_task(container):
    fields = container(X), LABELS, [0, 0, 1, 1], list("wxyz"), [1, 2, 3, 4]
    data = Dataset.validate(fields, "classification")
    taken = data.take(np.array([3, 0]))
    assert (len(taken), taken.task, type(taken.X)) == (2, "classification", type(data.X))
    np.testing.assert_array_equal(to_array(taken.X), X[[3, 0]])
    assert taken.target.labels.tolist() == ["c", "b"]
    assert (taken.groups.tolist(), taken.ids.tolist()) == ([1, 0], ["z", "w"])
    assert taken.weight_params["sample_weight"].tolist() == [4, 1]


def test_take_keeps_absent_fields_none():
    taken = Dataset.validate((X, LABELS)).take(np.array([1]))
    assert (taken.groups, taken.ids, taken.sample_weight) == (None, None, None)
    assert taken.weight_params == {}


def test_take_columns_keeps_row_fields():
    taken = Dataset.validate((X, LABELS)).take_columns(np.array([2]))
    assert (taken.X.ravel().tolist(), taken.y.tolist()) == ([2, 5, 8, 11], LABELS)


def test_validate_keeps_task_unless_overridden():
    data = Dataset(X, [0, 1, 0, 1], task="regression")
    assert Dataset.validate(data).target.task == "regression"
    assert Dataset.validate(data, "classification").target.class_count == 2


@pytest.mark.parametrize("name", ["y", "groups", "ids", "sample_weight"])
@pytest.mark.parametrize(
    ("values", "message"), [([1, 2, 3], "has shape"), ([1, np.nan, 2, 3], "contains NaN")]
)
def test_validate_names_invalid_row_field(name, values, message):
    with pytest.raises(InputError, match=f"^{name} {message}"):
        Dataset.validate(Dataset(X, **{"y": LABELS, name: values}))

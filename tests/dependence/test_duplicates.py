import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fsevo.dependence.duplicates import compute_row_hashes

CONTAINERS = [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_array, sparse.csc_matrix]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("seed", range(3))
def test_compute_row_hashes_is_equal_only_for_equal_rows(container, seed):
    rng = np.random.default_rng(seed)
    distinct = rng.integers(3, size=(30, 70)).astype(float)
    distinct[1, :-1], distinct[1, -1] = distinct[0, :-1], 7
    distinct[2] = distinct[0, ::-1]
    source_rows = rng.integers(30, size=80)
    X = distinct[source_rows]
    hashes = compute_row_hashes([container(X[:50]), container(X[50:])])
    assert np.array_equal(hashes[:, None] == hashes, source_rows[:, None] == source_rows)


def test_compute_row_hashes_matches_missing_values_text_and_signed_zeros():
    rng = np.random.default_rng(0)
    train = pd.DataFrame(rng.normal(size=(40, 12))).assign(site=list("ab" * 20))
    train.iloc[0, :2] = np.nan, 0.0
    test = train[:2].astype({"site": "category"})
    test.iloc[0, 1] = -0.0
    test.iloc[1, -1] = "a"
    hashes = compute_row_hashes([train, test])
    assert hashes[40] == hashes[0]
    assert hashes[41] not in hashes[:40]


@pytest.mark.parametrize("container", CONTAINERS)
def test_compute_row_hashes_returns_none_for_correlated_binary_columns(container):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 1)) + rng.normal(size=(300, 8)) > 0
    assert compute_row_hashes([container(X.astype(float))]) is None


@pytest.mark.parametrize(
    ("name", "duplicate_count"),
    [("breast_cancer_ljubljana", None), ("breast_cancer_raetsch", None), ("tecator", 24)],
)
def test_compute_row_hashes_counts_duplicates_in_public_datasets(
    data_directory, name, duplicate_count
):
    X = pd.read_csv(data_directory / f"{name}.csv.gz").iloc[:, :-1]
    hashes = compute_row_hashes([X])
    assert (None if hashes is None else len(X) - len(set(hashes))) == duplicate_count
    assert compute_row_hashes([X, X]) is not None

"""Id and date columns are excluded, unless the user includes them."""

import numpy as np
import pandas as pd
import pytest

from fsevo import ExcludedColumnWarning, InputError
from fsevo.io import DataSettings, load_dataset

ROWS = np.arange(80)
DATES = pd.date_range("2019-01-01", periods=80, freq="5D")
# In a table that is sorted by class, each of these predicts it perfectly.
LEAKING_COLUMNS = {
    "MRN": 4_100_000 + 37 * ROWS,
    "nr": ROWS + 1,
    "tube": [f"T{row:03}" for row in ROWS],
    "when": DATES,
    "visit": DATES.strftime("%d/%m/%y"),
    "day": DATES.strftime("%Y%m%d").astype(int),
    "collection_date": 43_466 + 5 * ROWS,
}


@pytest.fixture
def noise():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(80, 10))).add_prefix("g")


@pytest.mark.parametrize("name", LEAKING_COLUMNS)
def test_fit_excludes_leaking_column_with_warning(name, noise, selector, tmp_path):
    X, y = noise.assign(**{name: LEAKING_COLUMNS[name]}), ROWS // 40
    with pytest.warns(ExcludedColumnWarning, match=name):
        selector.fit(X, y)
    assert name not in selector.get_feature_names_out()
    X.assign(label=y).sample(frac=1, random_state=0).to_csv(tmp_path / "t.csv", index=False)
    assert load_dataset(DataSettings(path=str(tmp_path / "t.csv"))).X.columns.equals(noise.columns)


def test_fit_uses_included_date_as_number(noise, selector):
    selector.set_params(include=["when"]).fit(noise.assign(when=DATES), ROWS // 40)
    assert selector.search_score_ > 0.9


def test_fit_rejects_unnamed_record_numbers_that_predict_target(noise, selector):
    X = noise.assign(k=LEAKING_COLUMNS["MRN"], label=ROWS // 40).sample(frac=1, random_state=0)
    with pytest.raises(InputError, match=r"'k'.*data\.drop.*include"):
        selector.fit(X.drop(columns="label"), X["label"])


@pytest.mark.parametrize("name", [None, "k"])
def test_load_dataset_excludes_parquet_index(name, noise, tmp_path):
    frame = noise.assign(label=ROWS // 40).set_axis(pd.Index(3 * ROWS, name=name))
    frame.sample(frac=1, random_state=0).to_parquet(tmp_path / "t.parquet")
    assert load_dataset(DataSettings(path=str(tmp_path / "t.parquet"))).X.columns.equals(
        noise.columns
    )


def test_load_dataset_accepts_missing_sample_ids(noise, tmp_path):
    ids = [None, None, *(f"S{row}" for row in ROWS[2:])]
    noise.assign(sample_id=ids, label=ROWS % 2).to_csv(tmp_path / "t.csv", index=False)
    dataset = load_dataset(DataSettings(path=str(tmp_path / "t.csv")))
    assert (dataset.X.shape, dataset.groups) == ((80, 10), None)


def test_load_dataset_keeps_count_column_that_randomly_equals_target(tmp_path):
    counts, y = np.random.default_rng(0).poisson(0.7, (10, 20_000)), np.arange(10) // 5
    counts[:, 7] = y
    pd.DataFrame(counts).add_prefix("G").assign(label=y).to_csv(tmp_path / "t.csv", index=False)
    assert load_dataset(DataSettings(path=str(tmp_path / "t.csv"))).X.shape == (10, 20_000)

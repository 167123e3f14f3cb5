from http.client import IncompleteRead

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.utils import Bunch

from fsevo import InputError
from fsevo.io import NAMED_SETS, DataSettings, load_dataset


def test_load_dataset_defaults_to_breast_cancer():
    dataset, bundled = load_dataset(DataSettings()), datasets.load_breast_cancer()
    np.testing.assert_array_equal(dataset.X, bundled.data)
    assert dataset.y.tolist() == bundled.target_names[bundled.target].tolist()


@pytest.mark.parametrize("name", NAMED_SETS)
def test_load_dataset_matches_pandas_on_named_set(name, data_directory):
    dataset = load_dataset(DataSettings(name=name))
    parts = (
        {"golub_train": dataset, "golub_test": dataset.test} if dataset.test else {name: dataset}
    )
    for stem, part in parts.items():
        frame = pd.read_csv(data_directory / f"{stem}.csv.gz")
        assert part.X.columns.tolist() == frame.columns[:-1].tolist()
        assert part.y.tolist() == frame.iloc[:, -1].tolist()
        expected = frame.iloc[:, :-1].select_dtypes("number")
        np.testing.assert_allclose(part.X.select_dtypes("number"), expected, rtol=1e-12)


def test_load_dataset_applies_published_split(data_directory):
    name = "breast_cancer_raetsch"
    unsplit, split = (
        load_dataset(DataSettings(name=name)),
        load_dataset(DataSettings(name=name, split=1)),
    )
    assert (len(split.y), len(split.test.y)) == (200, 77)
    np.testing.assert_array_equal(split.X[:3], unsplit.X.iloc[[23, 44, 31]])
    with pytest.raises(InputError, match="1 to 10, not 11"):
        load_dataset(DataSettings(name=name, split=11))


def test_load_dataset_reads_published_files_as_named_sets(data_directory):
    directory = data_directory / "as-published"
    published = load_dataset(
        DataSettings(
            path=str(directory / "data_set_ALL_AML_train.csv"),
            transpose=True,
            feature_id="Gene Accession Number",
            drop=["call", "AFFX*"],
            labels_path=str(directory / "actual.csv"),
        )
    )
    published = published.take(np.argsort(published.ids.astype(int)))
    golub = load_dataset(DataSettings(name="golub", drop=["AFFX*"]))
    np.testing.assert_array_equal(published.X, golub.X)
    assert published.y.tolist() == golub.y.tolist()

    arrhythmia = load_dataset(DataSettings(name="arrhythmia", positive="1"))
    assert arrhythmia.y.value_counts().to_dict() == {"1": 245, "rest": 207}
    for file, settings in ("data", {"header": False, "target": "-1"}), ("arff", {}):
        dataset = load_dataset(
            DataSettings(path=str(directory / f"arrhythmia.{file}"), positive="1", **settings)
        )
        np.testing.assert_array_equal(dataset.X, arrhythmia.X)
        assert dataset.y.tolist() == arrhythmia.y.tolist()


@pytest.mark.parametrize("mine_count", [111, 110])
def test_load_dataset_validates_class_sizes_of_download(mine_count, monkeypatch):
    def fetch_openml(data_id, as_frame):
        assert data_id == 40
        data = pd.DataFrame(np.random.default_rng(0).random((208, 60))).add_prefix("band")
        labels = ["Mine"] * mine_count + ["Rock"] * (208 - mine_count)
        return Bunch(data=data, target=pd.Series(labels, dtype="category"))

    monkeypatch.delenv("FSEVO_DATA", raising=False)
    monkeypatch.setattr(datasets, "fetch_openml", fetch_openml)
    if mine_count == 111:
        assert load_dataset(DataSettings(name="sonar")).X.shape == (208, 60)
    else:
        with pytest.raises(InputError, match=r"\(111, 97\), but this copy has .*\(110, 98\)"):
            load_dataset(DataSettings(name="sonar"))


@pytest.mark.parametrize("name", ["sonar", "tecator"])
@pytest.mark.parametrize("error", [OSError("no route"), EOFError(), IncompleteRead(b"")])
def test_load_dataset_reports_source_when_download_fails(name, error, monkeypatch):
    def raise_error(**_):
        raise error

    monkeypatch.delenv("FSEVO_DATA", raising=False)
    monkeypatch.setattr(datasets, "fetch_openml", raise_error)
    with pytest.raises(InputError, match=rf"published at http.*{name}\.csv\.gz.*FSEVO_DATA"):
        load_dataset(DataSettings(name=name))

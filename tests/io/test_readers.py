import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import io, sparse

from fsevo import InputError
from fsevo.io import DataSettings, load_dataset
from fsevo.io.readers import limits

WRITERS = {
    **dict.fromkeys(
        ["t.csv", "t.CSV", "t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.csv.zip", "t.data"],
        lambda table, path: table.to_csv(path, index=False),
    ),
    "t.tsv.gz": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "t.xlsx": lambda table, path: table.to_excel(path, index=False, startrow=2, startcol=1),
    "t.parquet": lambda table, path: table.to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_load_dataset_reads_same_table_from_every_format(
    name, table, tmp_path, assert_matches_frame
):
    WRITERS[name](table, tmp_path / name)
    assert_matches_frame(load_dataset(DataSettings(path=str(tmp_path / name))), table)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv.xz", "t.xlsx", "t.parquet"])
def test_load_dataset_rejects_truncated_file(name, table, tmp_path, load_content):
    WRITERS[name](table, tmp_path / name)
    with pytest.raises(InputError, match="can't be read"):
        load_content((tmp_path / name).read_bytes()[:-90], name)


@pytest.mark.parametrize("name", ["t.csv", "t.zip", "t.xlsx", "t.parquet", "t.mat", "t.arff"])
@pytest.mark.parametrize("content", [b"", bytes(range(256))])
def test_load_dataset_rejects_empty_or_binary_content(name, content, load_content):
    with pytest.raises(InputError, match=name):
        load_content(content, name)


def test_load_dataset_rejects_missing_file():
    with pytest.raises(InputError, match=r"no file 'absent\.csv'"):
        load_dataset(DataSettings(path="absent.csv"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_load_dataset_requires_encoding_for_non_utf8_text(
    encoding, table, load_content, assert_matches_frame
):
    content = table.to_csv(index=False).encode(encoding)
    with pytest.raises(InputError, match=r"data\.encoding"):
        load_content(content)
    assert_matches_frame(load_content(content, encoding=encoding), table)


def test_load_dataset_rejects_unclosed_quote(load_content):
    with pytest.raises(InputError, match="row 3: a quote opens"):
        load_content('class,x,note\na,1,\nb,2,"big\na,3,\nb,4,\n')


def test_load_dataset_reads_arff_categories_and_sparse_rows(load_content):
    header = "@relation r\n@attribute x real\n@attribute g {1,2,3}\n@attribute y {1,2,3}\n@data\n"
    dataset = load_content(header + "1.5,2,1\n?,3,2\n{0 4,2 3}\n", "t.arff", target="y")
    np.testing.assert_equal(dataset.X["x"].tolist(), [1.5, np.nan, 4])
    assert dataset.X["g"].tolist() == ["2", "3", "1"]
    assert (dataset.task, dataset.y.tolist()) == ("classification", [1, 2, 3])


@pytest.mark.parametrize("variant", ["plain", "sparse", "transposed", "text labels"])
def test_load_dataset_reads_matlab_matrix_and_labels(variant, tmp_path):
    X = np.random.default_rng(0).normal(size=(8, 5))
    y = (
        np.array(["a", "bb"] * 4, dtype=object)
        if variant == "text labels"
        else np.array([-1, 1] * 4)
    )
    saved = {"sparse": sparse.csc_array(X), "transposed": X.T}.get(variant, X)
    io.savemat(tmp_path / "t.mat", {"fea": saved, "gnd": y})
    dataset = load_dataset(
        DataSettings(path=str(tmp_path / "t.mat"), transpose=variant == "transposed")
    )
    np.testing.assert_array_equal(dataset.X, X)
    assert dataset.y.tolist() == y.tolist()


def test_load_dataset_skips_notes_sheet_and_rejects_second_table(
    table, tmp_path, assert_matches_frame
):
    path = str(tmp_path / "t.xlsx")
    for other_sheet in pd.DataFrame({"Notes": ["draft"]}), table[::-1]:
        with pd.ExcelWriter(path) as book:
            other_sheet.to_excel(book, sheet_name="Other", index=False)
            table.to_excel(book, sheet_name="Data", index=False)
        assert_matches_frame(
            load_dataset(DataSettings(path=path, sheet=None if len(other_sheet) == 1 else "data")),
            table,
        )
    with pytest.raises(InputError, match=r"data\.sheet"):
        load_dataset(DataSettings(path=path))


@pytest.mark.parametrize("name", WRITERS)
def test_load_dataset_enforces_cell_limit(name, table, tmp_path, monkeypatch):
    WRITERS[name](table, tmp_path / name)
    monkeypatch.setattr(limits, "MAX_CELLS", 150)
    with pytest.raises(InputError, match="limit of 150 cells"):
        load_dataset(DataSettings(path=str(tmp_path / name)))


def test_load_dataset_enforces_decompressed_size_limit(load_content, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 50_000)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b"0" * 100_000)
    pd.DataFrame({"x": ["0" * 1000] * 100}).to_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"0" * 100_000))
    for name in "t.xlsx", "t.parquet", "t.csv.gz":
        with pytest.raises(InputError, match="limit of 50,000 bytes"):
            load_dataset(DataSettings(path=str(tmp_path / name)))


def test_load_dataset_rejects_oversized_sheet_before_allocation(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="limit"):
        load_dataset(DataSettings(path=str(tmp_path / "t.xlsx")))

"""Files that are prone to silent misreads load correctly, or raise an error with the cause."""

import io
import struct

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.styles import Font
from scipy.io import savemat

from fsevo import InputError
from fsevo.io import DataSettings, load_dataset

ARFF_HEADER = (
    "@relation r\n@attribute a {a}\n@attribute b numeric\n@attribute class {classes}\n@data\n"
)


def load_path(path, **settings):
    return load_dataset(DataSettings(path=str(path), **settings))


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_load_dataset_rejects_quotes_that_enclose_rows(separator, table, load_content):
    lines = table.assign(note="ok").to_csv(index=False, sep=separator).splitlines()
    lines[6], lines[30] = lines[6][:-2] + '"big', lines[30][:-2] + '5"'
    with pytest.raises(InputError, match="row 7: a quote opens"):
        load_content("\n".join(lines))


def test_load_dataset_accepts_quoted_line_break(table, load_content):
    assert len(load_content(table.assign(note=["two\nlines", "one"] * 20)).X) == 40


def test_load_dataset_parses_workbook_text_numbers_like_csv(table, load_content, tmp_path):
    counts = np.arange(15_801, 15_841)
    frame = table.assign(
        dose=table["dose"].map("{:.3f}".format).str.replace(".", ","),
        age=table["age"].astype(int),
        income=[f"{count:,}".replace(",", ".") for count in counts],
    )
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    actual = load_path(tmp_path / "t.xlsx").X
    pd.testing.assert_frame_equal(actual, load_content(frame.to_csv(index=False, sep=";")).X)
    assert actual["dose"].tolist() == table["dose"].tolist()


@pytest.mark.parametrize("labels", [["Mean", "SD", "Min", "Max"], ["StDev", "max"], ["Average:"]])
def test_load_dataset_drops_summary_rows(labels, table, load_content):
    values = table[["dose", "income", "age"]].set_axis([f"s{row}" for row in range(40)])
    functions = {"me": "mean", "av": "mean", "sd": "std", "st": "std", "mi": "min", "ma": "max"}
    footer = values.agg([functions[label[:2].lower()] for label in labels]).set_axis(labels)
    dataset = load_content(pd.concat([values, footer]).reset_index(names="sample"), target="dose")
    assert dataset.ids.tolist() == values.index.tolist()


def test_load_dataset_keeps_sample_named_like_a_statistic(table, load_content):
    names = [*(f"s{row}" for row in range(39)), "Max"]
    assert len(load_content(table.assign(name=names).iloc[:, [-1, 0, 1, 4]]).X) == 40


def test_load_dataset_drops_repeated_header(table, load_content, assert_matches_frame):
    assert_matches_frame(
        load_content(table[:15].to_csv(index=False) + table[15:].to_csv(index=False)), table
    )


def test_load_dataset_ignores_formatted_empty_cell_and_hidden_sheet(
    table, tmp_path, assert_matches_frame
):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as writer:
        pd.concat([table] * 3).to_excel(writer, sheet_name="old", index=False)
        table.to_excel(writer, sheet_name="new", index=False)
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    book["old"].sheet_state, book.active = "hidden", 1
    book["new"]["XFD1048576"].font = Font(bold=True)
    book.save(tmp_path / "t.xlsx")
    assert_matches_frame(load_path(tmp_path / "t.xlsx"), table)


@pytest.mark.parametrize("suffix", ["parquet", "arff"])
def test_load_dataset_preserves_declared_text_types(suffix, tmp_path):
    frame = pd.DataFrame(
        {
            "a": ["00501", "501"] * 15,
            "b": np.random.default_rng(0).normal(size=30),
            "class": ["NA", "AA", "Aa"] * 10,
        }
    )
    frame.to_parquet(tmp_path / "t.parquet")
    header = ARFF_HEADER.format(a="string", classes="{NA,AA,Aa}")
    (tmp_path / "t.arff").write_text(header + frame.to_csv(index=False, header=False))
    dataset = load_path(tmp_path / f"t.{suffix}")
    assert dataset.y.tolist() == frame["class"].tolist()
    assert dataset.X["a"].tolist() == frame["a"].tolist()


@pytest.mark.parametrize("separator", [",", "\t", " , "])
def test_load_dataset_reads_arff_integer_attribute_as_real(separator, load_content):
    rows = [separator.join([f"{row % 7}.75", str(row % 5), "xy"[row % 2]]) for row in range(20)]
    dataset = load_content(
        ARFF_HEADER.format(a="integer", classes="{x,y}") + "\n".join(rows), "t.arff"
    )
    assert dataset.X["a"].tolist() == [row % 7 + 0.75 for row in range(20)]


def test_load_dataset_excludes_arff_date_attribute(load_content):
    rows = [f'"2020-01-{row + 1:02} 10:00",{row % 5}.5,{"xy"[row % 2]}' for row in range(20)]
    header = ARFF_HEADER.format(a='date "yyyy-MM-dd HH:mm"', classes="{x,y}")
    assert load_content(header + "\n".join(rows), "t.arff").X.columns.tolist() == ["b"]


def test_load_dataset_rejects_ambiguous_matlab_matrices(tmp_path):
    X, y = np.random.default_rng(0).normal(size=(50, 6)), np.arange(50) % 2
    variables = {"Xtrain": X[:20], "ytrain": y[:20], "Xtest": X[20:], "ytest": y[20:]}
    savemat(tmp_path / "t.mat", variables)
    with pytest.raises(InputError, match=r"'Xtrain'.*'Xtest'.*data\.sheet"):
        load_path(tmp_path / "t.mat")
    np.testing.assert_array_equal(load_path(tmp_path / "t.mat", sheet="Xtrain").X, X[:20])


def test_load_dataset_skips_matlab_string_variable(tmp_path):
    def pack_element(data_type, content):
        return struct.pack("<II", data_type, len(content)) + content + bytes(-len(content) % 8)

    X, stream, payload = np.random.default_rng(0).normal(size=(20, 6)), io.BytesIO(), io.BytesIO()
    savemat(stream, {"X": X, "Y": np.arange(20) % 2})
    savemat(payload, {"p": np.ones(6, dtype=np.uint32)})
    # An opaque array (class 17): its name, type system and class name, then a matrix of handles.
    names = b"".join(pack_element(1, name) for name in (b"title", b"MCOS", b"string"))
    opaque = pack_element(6, struct.pack("<II", 17, 0)) + names + payload.getvalue()[128:]
    (tmp_path / "t.mat").write_bytes(stream.getvalue() + pack_element(14, opaque))
    dataset = load_path(tmp_path / "t.mat")
    np.testing.assert_array_equal(dataset.X, X)
    assert any("string" in note for note in dataset.notes)

import numpy as np
import pandas as pd
import pytest

from fsevo import InputError


def build_csv(*cells):
    return "x;class\n" + "".join(f"{cell};{'ab'[i % 2]}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize("token", ["oops", "inf", "-Infinity", "1e999", "#DIV/0!", "<0.1", "(3)"])
def test_load_dataset_reports_location_of_unparsable_cell(token, table, load_content):
    table = table.astype(object)
    table.loc[6, "income"] = token
    with pytest.raises(InputError) as error:
        load_content("A title\n\n" + table.to_csv(index=False))
    assert f"row 10, column 'income' has {token!r}" in str(error.value)


@pytest.mark.parametrize("template", ["{}%", "${}", "{} mg", "{}kg"])
def test_load_dataset_rejects_numbers_with_units(template, table, load_content):
    with pytest.raises(InputError, match="row 2, column 'income'"):
        load_content(table.assign(income=table["income"].map(template.format)))


def test_load_dataset_rejects_repeated_token_in_numeric_column(load_content):
    with pytest.raises(InputError, match="'<LOD'"):
        load_content(build_csv(*["<LOD"] * 7, 1.5, 2.5, 0.7))


def test_load_dataset_reads_intervals_and_text_columns_as_categories(load_content):
    assert load_content(build_csv("<30", "30-40", ">40", "<30")).X["x"].dtype == "category"
    assert load_content(build_csv(1, 2, "X", 1), text=["x"]).X["x"].tolist() == ["1", "2", "X", "1"]


@pytest.mark.parametrize(
    "cells",
    [
        ("1,234.5", "7", "2,000"),
        ("1.234,5", "7", "2.000"),
        ("1\N{NO-BREAK SPACE}234,5", "7", "2 000"),
        ("1'234.5", "+7.", "2E3"),
    ],
)
def test_load_dataset_parses_number_formats(cells, load_content):
    assert load_content(build_csv(*cells)).X["x"].tolist() == [1234.5, 7, 2000]


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_load_dataset_requires_decimal_for_ambiguous_mark(cell, point, comma, load_content):
    text = build_csv(cell, 987, 12)
    with pytest.raises(InputError, match=r"row 2.*data\.decimal"):
        load_content(text)
    assert load_content(text, decimal="point").X["x"][0] == point
    assert load_content(text, decimal="comma").X["x"][0] == comma


def test_load_dataset_rejects_mixed_decimal_marks(load_content):
    with pytest.raises(InputError, match=r"'1,5', but .*'2\.5'"):
        load_content(build_csv("1,5", "2.5", 3))


def test_load_dataset_ignores_decimal_mark_for_typed_workbook_cells(load_content, tmp_path):
    frame = pd.DataFrame({"x": [1.234, "2,5", "#DIV/0!"], "class": list("aba")})
    frame.to_excel(tmp_path / "in.xlsx", index=False)
    dataset = load_content((tmp_path / "in.xlsx").read_bytes(), "t.xlsx")
    np.testing.assert_equal(dataset.X["x"].tolist(), [1.234, 2.5, np.nan])
    assert "1 cell with an error" in dataset.notes[0]


def test_load_dataset_parses_missing_value_tokens(load_content):
    dataset = load_content(
        build_csv("", "?", "NA", "n/a", "-999.0", "ND", 4, 5), na_values=["-999", "ND"]
    )
    np.testing.assert_equal(dataset.X["x"].tolist(), [np.nan] * 6 + [4, 5])


def test_load_dataset_keeps_empty_column_at_its_index(table, load_content):
    dataset = load_content(table.assign(income=np.nan))
    assert dataset.X.columns.tolist() == ["dose", "income", "age", "site"]
    assert dataset.X["age"].tolist() == table["age"].tolist()

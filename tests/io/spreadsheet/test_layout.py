import csv
import unicodedata

import numpy as np
import pandas as pd
import pytest

from fsevo import InputError

CSV_VARIANTS = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "title": lambda text: "Trial 4, second export\n\n" + text,
    "padded title": lambda text: "Trial 4,,,,\n,,,,\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,,,\n"),
    "spaces": lambda text: text.replace(",", " , ").replace("\n", " \n"),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "sep directive": lambda text: "sep=;\n" + text.replace(",", ";"),
    "target in capitals": lambda text: text.replace("class", "CLASS"),
    "NFD accents": lambda text: unicodedata.normalize("NFD", text),
    "typographic minus": lambda text: text.replace("-", "\N{MINUS SIGN}"),
    "totals": lambda text: text + "Total,5,6,,7\n",
}


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_load_dataset_reads_csv_variant_as_original(
    variant, table, load_content, assert_matches_frame
):
    assert_matches_frame(load_content(CSV_VARIANTS[variant](table.to_csv(index=False))), table)


@pytest.mark.parametrize("seed", range(20))
def test_load_dataset_round_trips_random_csv_dialects(seed, load_content, assert_matches_frame):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(15, rng.integers(1, 6))) * 10.0 ** rng.integers(-9, 9)
    frame = pd.DataFrame(values).add_prefix("a, b; ").assign(label=["x", 'y "z"', "w,v"] * 5)
    text = frame.to_csv(
        index=bool(rng.integers(2)),
        sep=str(rng.choice(list(",;\t|"))),
        decimal=str(rng.choice(list(".,"))),
        quoting=int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        lineterminator=str(rng.choice(["\n", "\r\n"])),
    )
    assert_matches_frame(load_content("A title\n" * rng.integers(3) + text), frame)


def test_load_dataset_accepts_r_row_names_without_header_cell(
    table, load_content, assert_matches_frame
):
    assert_matches_frame(
        load_content(table.rename(index="s{}".format).to_csv(index_label=False)), table
    )


def test_load_dataset_requires_header_false_for_headerless_file(table, load_content):
    text = table.to_csv(index=False, header=False)
    with pytest.raises(InputError, match=r"data\.header=false"):
        load_content(text)
    for target in "5", "-1", "column_5":
        assert load_content(text, header=False, target=target).y.tolist() == table["class"].tolist()


def test_load_dataset_accepts_numeric_column_names(table, load_content, assert_matches_frame):
    spectra = table.drop(columns="site").set_axis(["850", "852.5", "855", "class"], axis=1)
    assert_matches_frame(load_content(spectra), spectra)


@pytest.mark.parametrize("row", ["1,2,normal", "1,2,3,4,Oslo,normal"])
def test_load_dataset_rejects_ragged_row(row, table, load_content, assert_matches_frame):
    text = table.to_csv(index=False) + row
    with pytest.raises(InputError, match=r"row 42 has . cells.*data\.skip_rows=42"):
        load_content(text)
    assert_matches_frame(load_content(text, skip_rows=[42]), table)


def test_load_dataset_suggests_header_and_skip_rows_for_second_header_row(
    table, load_content, assert_matches_frame
):
    header, body = table.to_csv(index=False).split("\n", 1)
    units = f"{header}\nmg,EUR,years,name,name\n{body}"
    with pytest.raises(InputError, match=r"data\.header=2.*data\.skip_rows=2"):
        load_content(units)
    assert_matches_frame(load_content(units, skip_rows=[2]), table)
    assert_matches_frame(load_content(f"A,A,B,B,B\n{header}\n{body}", header=2), table)


def test_load_dataset_deduplicates_column_names(table, load_content):
    dataset = load_content(table.set_axis(["g", "g", "g__2", "site", "class"], axis=1))
    assert dataset.X.columns.tolist() == ["g", "g__3", "g__2", "site"]
    assert dataset.X["g__3"].tolist() == table["income"].tolist()


def test_load_dataset_drops_columns_by_name_and_pattern(table, load_content):
    table = table.rename(columns={"dose": "dose [mg]"})
    assert load_content(table, drop=["dose [mg]", "INC*"]).X.columns.tolist() == ["age", "site"]
    with pytest.raises(InputError, match="Did you mean 'income'"):
        load_content(table, drop=["incom"])


def test_load_dataset_transposes_features_in_rows(table, load_content, assert_matches_frame):
    transposed = table.rename(index="s{}".format).T.rename_axis("gene").reset_index()
    dataset = load_content(transposed, transpose=True)
    assert_matches_frame(dataset, table)
    assert dataset.ids[:2].tolist() == ["s0", "s1"]
    transposed.insert(0, "description", "text")
    with pytest.raises(InputError, match=r"data\.feature_id"):
        load_content(transposed, transpose=True)
    assert_matches_frame(load_content(transposed, transpose=True, feature_id="gene"), table)
    transposed.loc[1, "s2"] = "oops"
    with pytest.raises(InputError, match=r"row 3 \('income'\), column 5 has 'oops'"):
        load_content(transposed, transpose=True, feature_id="gene")

import csv

import numpy as np
import pandas as pd
import pytest

from fsevo.runs.csv_output import write_csv
from fsevo.runs.training_table import load_training_table, save_training_tables


def test_write_csv_escapes_formulas_but_not_numbers(tmp_path):
    frame = pd.DataFrame({"=SUM(A1)": ["@x", "-1", "+1+1", "ok"], "n": [-1.5, 2, 3, 4]})
    write_csv(frame, tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["'=SUM(A1)", "'@x", "-1", "'+1+1", "ok"]
    assert rows[1][1] == "-1.5"


@pytest.mark.parametrize("requires_all", [False, True])
@pytest.mark.parametrize("labels", [["=a", "'b"], [-1, 1], ["01", "02"], ["True", "False"]])
def test_training_table_round_trips_exactly(labels, requires_all, table, load_content, tmp_path):
    table = table.assign(
        **{"class": labels * 20, "=x": table["dose"].where(table.index > 2) / 7},
        site=["=1", "007", "'q", None, "a\rb"] * 8,
        w=table["age"],
        y=table["income"] + 1,
    )
    dataset = load_content(table.to_csv(index=False, quoting=csv.QUOTE_ALL), weights="w")
    selected = ["=x", "site", "y"]
    required = dataset.X.columns.tolist() if requires_all else selected
    indices = dataset.X.columns.get_indexer(selected)
    save_training_tables(tmp_path, dataset, dataset.X[selected], indices, [required])
    saved, _, names, indices = load_training_table(tmp_path)
    assert dataset.X.columns[indices].tolist() == names == selected
    assert (tmp_path / "inputs.csv").exists() == requires_all
    pd.testing.assert_frame_equal(saved.X, dataset.X[required], check_exact=True)
    assert saved.y.tolist() == dataset.y.tolist() == labels * 20
    np.testing.assert_array_equal(saved.sample_weight, table["age"])
    assert saved.reading == dataset.reading

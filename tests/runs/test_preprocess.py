import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from fsevo import InputError, plugin


def build_transformer(name, **fields):
    return plugin("preprocess", name, **fields).build()


@pytest.mark.parametrize(
    ("name", "fields", "scaler"),
    [
        ("standard", {}, StandardScaler()),
        ("minmax", {"range": [-1, 1]}, MinMaxScaler((-1, 1))),
        ("none", {}, "passthrough"),
    ],
)
def test_transformer_matches_scikit_learn_and_keeps_text(name, fields, scaler, table):
    X = table[["dose", "site", "income", "age"]].astype({"site": "category"})
    X = X.assign(empty=np.nan, flat=3.0, dose=X["dose"].where(X.index % 4 > 0))
    numeric = X.drop(columns="site")
    reference = make_pipeline(SimpleImputer(keep_empty_features=True), scaler).fit(numeric[:25])
    result = clone(build_transformer(name, **fields)).fit(X[:25]).transform(X[25:])
    assert result.columns.tolist() == X.columns.tolist()
    pd.testing.assert_series_equal(result["site"], X["site"][25:])
    np.testing.assert_allclose(result[numeric.columns], reference.transform(numeric[25:]))


def test_log2_floors_and_imputes_from_training_rows():
    fitted = build_transformer("log2").fit(pd.DataFrame({"x": [0.25, -7, 128]}))
    result = fitted.transform(pd.DataFrame({"x": [8, 0, np.nan, 0.125]}))
    assert result["x"].tolist() == [3, -2, 1, -3]


@pytest.mark.parametrize(
    ("name", "fields"), [("zscore", {}), ("standard", {"range": [0, 1]}), ("minmax", {"range": 1})]
)
def test_plugin_rejects_invalid_name_or_field(name, fields):
    with pytest.raises(InputError, match="preprocess"):
        build_transformer(name, **fields)

import numpy as np
import pytest

from fsevo.io import DataSettings, load_dataset
from fsevo.io.dataset_shift import detect_rescaled_columns

RESCALINGS = {
    "logged": np.log2,
    "thousandths": lambda values: values / 1000,
    "standardised": lambda values: (values - 1000) / 800,
}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("row_count", [1, 30])
@pytest.mark.parametrize("rescaling", RESCALINGS)
def test_detect_rescaled_columns_flags_rescaling_but_not_shift(rescaling, row_count, seed):
    rng, rescale = np.random.default_rng(seed), RESCALINGS[rescaling]
    train, new = rng.lognormal(7, 0.7, (40, 8)), rng.lognormal(7.3, 0.7, (row_count, 8))
    train[0, 0] = new[0, 1] = np.nan
    assert not detect_rescaled_columns(train, new).any()
    assert not detect_rescaled_columns(rescale(train), rescale(new)).any()
    assert detect_rescaled_columns(train, rescale(new)).sum() >= 4
    assert detect_rescaled_columns(rescale(train), new).sum() >= 4


def test_detect_rescaled_columns_flags_golub_test_rows_only_as_logs(data_directory):
    golub = load_dataset(DataSettings(name="golub"))
    train, new = golub.X.to_numpy(), golub.test.X.to_numpy()
    assert not detect_rescaled_columns(train, new).any()
    is_aml = (golub.y == "AML").to_numpy()
    markers = np.argsort(-abs(train[is_aml].mean(0) - train[~is_aml].mean(0)) / train.std(0))[:100]
    for genes in markers.reshape(10, 10):
        for rows in [slice(None), golub.test.y == "ALL", *([row] for row in range(34))]:
            assert not detect_rescaled_columns(train[:, genes], new[rows][:, genes]).any()
        assert detect_rescaled_columns(train[:, genes], np.log2(new[:, genes].clip(1))).any()

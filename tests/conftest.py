import os
import random
import signal
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fsevo
from fsevo.io import DataSettings, load_dataset

# A shell's background job ignores SIGINT, and the tests' subprocesses would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

if "FSEVO_DATA" in os.environ:
    # Tests change the working directory, which would break a relative path.
    os.environ["FSEVO_DATA"] = str(Path(os.environ["FSEVO_DATA"]).resolve())


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Seed every unseeded generator from the test's id and FSEVO_TEST_SEED."""
    entropy = random.Random(item.nodeid + os.environ.get("FSEVO_TEST_SEED", ""))
    np.random.bit_generator.randbits = entropy.getrandbits  # default_rng()'s entropy source
    np.random.seed(entropy.getrandbits(32))  # noqa: NPY002
    random.seed(entropy.getrandbits(32))


@pytest.fixture(scope="session")
def data_directory():
    directory = Path(os.environ.get("FSEVO_DATA", "unset"))
    if not directory.is_dir():
        pytest.skip("FSEVO_DATA is not a directory of data sets")
    return directory


@pytest.fixture(scope="session")
def make_data():
    """A factory for (X, y): Gaussian noise whose leading columns determine the target."""

    def generate_data(
        row_count=80, column_count=40, informative_count=3, task="classification", seed=0
    ):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(row_count, column_count))
        signal = X[:, :informative_count].sum(axis=1) + 0.1 * rng.normal(size=row_count)
        return X, signal if task == "regression" else (signal > 0).astype(int)

    return generate_data


@pytest.fixture
def spy_evaluator():
    """An evaluator that records each subset, and scores low column indices highest."""

    @dataclass(frozen=True)
    class SpyEvaluator:
        subsets: list
        priority = 0
        releases_gil = True

        def accepts(self, job):
            return True

        def prepare(self, job):
            def score_subsets(subsets):
                self.subsets.extend(subset.tolist() for subset in subsets)
                return [
                    fsevo.Evaluation(float((1 / (1 + subset)).sum() - len(subset) / 8))
                    for subset in subsets
                ]

            return score_subsets

    return SpyEvaluator([])


@pytest.fixture
def table():
    """Forty rows, sorted by class, with float, integer and text columns."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "dose": rng.normal(np.repeat([0, 3], 20)).round(3),
            "income": rng.uniform(500, 90_000, 40).round(2),
            "age": rng.integers(20, 80, 40).astype(float),
            "site": rng.choice(["Zürich", "Oslo", "Lima"], 40),
            "class": np.repeat(["normal", "tumour"], 20),
        }
    )


@pytest.fixture
def write_file(tmp_path):
    def write_file(content, name="table.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return write_file


@pytest.fixture
def load_content(write_file):
    def load_content(content, name="table.csv", task="auto", include=None, **settings):
        return load_dataset(DataSettings(path=write_file(content, name), **settings), task, include)

    return load_content

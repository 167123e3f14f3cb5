import numpy as np
import pandas as pd
import pytest

from fsevo import EvolutionarySelector


@pytest.fixture
def make_selector():
    """Return a factory of selectors with a small budget."""

    def make_with_defaults(estimator=None, **settings):
        defaults = {"max_features": 3, "max_evaluations": 15, "filter": "anova", "random_state": 0}
        return EvolutionarySelector(estimator, **defaults | settings)

    return make_with_defaults


@pytest.fixture
def binary_data():
    """(X, y) with 60 rows and 12 columns, of which only `c0` and `c1` are informative."""
    rng = np.random.default_rng(0)
    y = np.repeat(["ill", "well"], 30)
    X = pd.DataFrame(rng.normal(size=(60, 12))).add_prefix("c")
    X.loc[y == "ill", ["c0", "c1"]] += 1.6
    return X, y

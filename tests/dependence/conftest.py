import numpy as np
import pandas as pd
import pytest

from fsevo import EvolutionarySelector


@pytest.fixture
def selector():
    return EvolutionarySelector(filter="anova", max_features=4, max_evaluations=20, random_state=0)


@pytest.fixture
def make_repeated_measures():
    """Return a factory of (features, labels, subject indices). The labels are random."""

    def make_table(subject_count=30, repeat_count=4, noise=0.1, seed=0):
        rng = np.random.default_rng(seed)
        subjects = rng.permutation(np.arange(subject_count).repeat(repeat_count))
        values = rng.normal(size=(subject_count, 40))[subjects]
        values += noise * rng.normal(size=values.shape)
        labels = rng.permutation(np.arange(subject_count) % 2)[subjects]
        return pd.DataFrame(values.round(4)).add_prefix("g"), labels, subjects

    return make_table


@pytest.fixture
def random_walks():
    """Unrelated series: 30 features, `target` and `date`."""
    walks = np.random.default_rng(0).normal(size=(200, 31)).cumsum(axis=0).round(4)
    frame = pd.DataFrame(walks[:, 1:]).add_prefix("g").assign(target=walks[:, 0])
    return frame.assign(date=pd.date_range("2021-01-01", periods=200))

"""The calibration of `assess`: its score on data without signal, and its interval's coverage.

python -m experiments.honesty [chance | coverage] [--trials N]
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import get_scorer

from experiments.common import describe_hardware, print_table
from fsevo import EvolutionarySelector, ExcludedColumnWarning, assess

SEARCH_SETTINGS = {"max_features": 5, "max_evaluations": 100}
NEW_ROW_COUNT = 4000


@dataclass(frozen=True)
class Simulation:
    """Gaussian columns, of which the first four carry `signal`."""

    row_count: int = 80
    column_count: int = 100
    signal: float = 1.0
    class_fractions: tuple[float, ...] | None = (0.5, 0.5)  # None for regression
    rows_per_patient: int = 1
    scoring: str | None = None
    test_row_count: int = 0

    def draw_rows(self, row_count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        patient_count = row_count // self.rows_per_patient
        X = rng.normal(size=(patient_count, self.column_count))
        if self.class_fractions is None:
            y = self.signal * X[:, :4].sum(axis=1) + rng.normal(size=patient_count)
        else:
            quantiles = (np.arange(patient_count) + 0.5) / patient_count
            y = np.cumsum(self.class_fractions).searchsorted(quantiles)
            X[:, :4] += self.signal * (y[:, None] == np.arange(4) % len(self.class_fractions))
        groups = np.repeat(np.arange(patient_count), self.rows_per_patient)
        noise = 0.3 * rng.normal(size=(len(groups), self.column_count))
        return X[groups] + noise, y[groups], groups


SIMULATIONS = {
    "two classes, 80 x 100": Simulation(),
    "weak signal, 50 x 500": Simulation(row_count=50, column_count=500, signal=0.8),
    "nearly perfect": Simulation(signal=2.6),
    "one class in ten, 120 rows": Simulation(row_count=120, signal=1.4, class_fractions=(0.9, 0.1)),
    "four classes, 120 rows": Simulation(row_count=120, signal=2, class_fractions=(0.25,) * 4),
    "ROC AUC": Simulation(scoring="roc_auc"),
    "40 patients, 3 rows each": Simulation(row_count=120, signal=1.3, rows_per_patient=3),
    "regression": Simulation(class_fractions=None),
    "regression, strong signal, 70 x 300": Simulation(
        row_count=70, column_count=300, signal=2, class_fractions=None
    ),
    "40 test rows": Simulation(signal=1.4, test_row_count=40),
}


def shuffle_labels(rng: np.random.Generator) -> tuple:
    X, y = load_breast_cancer(return_X_y=True)
    return rng.permutation(X)[:100], rng.permutation(y)[:100], None


def draw_noise(simulation: Simulation, rng: np.random.Generator, has_groups: bool = False) -> tuple:
    X, y, groups = simulation.draw_rows(simulation.row_count, rng)
    return X, y, groups if has_groups else None


def draw_subjects(rng: np.random.Generator) -> tuple:
    """A subject's rows correlate at 0.5, and a column with a neutral name identifies it."""
    simulation = Simulation(row_count=120, column_count=50, signal=0, rows_per_patient=5)
    X, y, groups = simulation.draw_rows(simulation.row_count, rng)
    frame = pd.DataFrame(X + rng.normal(size=X.shape)).add_prefix("g")
    return frame.assign(source=[f"K{group}" for group in groups]), y, None


def draw_random_walks(rng: np.random.Generator) -> tuple:
    """Return independent random walks with a date column, in shuffled row order."""
    frame = pd.DataFrame(rng.normal(size=(200, 31)).cumsum(axis=0)).add_prefix("g")
    frame = frame.assign(day=pd.date_range("2020-01-01", periods=200))
    frame = frame.sample(frac=1, random_state=rng)
    return frame.drop(columns="g0"), frame["g0"], None


GROUPED_NOISE = Simulation(row_count=120, column_count=500, signal=0, rows_per_patient=5)
NULL_GENERATORS = {
    "shuffled labels (breast cancer, 100 rows)": shuffle_labels,
    "noise, 60 x 2,000": partial(draw_noise, Simulation(row_count=60, column_count=2000, signal=0)),
    "24 patients, 5 rows each, `groups` given": partial(draw_noise, GROUPED_NOISE, has_groups=True),
    "24 subjects, 5 rows each, named in a column; no key": draw_subjects,
    "30 samples, 3 replicates each; no key": partial(
        draw_noise, Simulation(90, signal=0, rows_per_patient=3)
    ),
    "random walks, 200 dated rows (R²); no key": draw_random_walks,
}


def run_null_trial(draw_rows: Callable, seed: int) -> tuple[float, float, bool]:
    X, y, groups = draw_rows(np.random.default_rng(seed))
    selector = EvolutionarySelector(**SEARCH_SETTINGS, random_state=seed)
    assessment = assess(selector, X, y, groups=groups, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ExcludedColumnWarning):
        return selector.fit(X, y, groups).search_score_, assessment.score, assessment.beats_chance


def run_coverage_trial(simulation: Simulation, seed: int) -> tuple[float, ...]:
    """Return the true score (of a fit on all rows, on new rows), its estimate and the interval."""
    rng = np.random.default_rng(seed)
    X, y, groups = simulation.draw_rows(simulation.row_count, rng)
    groups = groups if simulation.rows_per_patient > 1 else None
    selector = EvolutionarySelector(
        **SEARCH_SETTINGS, scoring=simulation.scoring, random_state=seed
    )
    selector.fit(X, y, groups)
    if simulation.test_row_count:
        test = simulation.draw_rows(simulation.test_row_count, rng)[:2]
        assessment = assess(selector, X, y, test=test, prefit=True, cv=None)
    else:
        assessment = assess(selector, X, y, groups=groups, random_state=seed)
    new_X, new_y, _ = simulation.draw_rows(NEW_ROW_COUNT, rng)
    scorer = get_scorer(assessment.metric)
    true_score = scorer(selector.estimator_, selector.transform(new_X), new_y)
    return true_score, assessment.score, *assessment.interval


def generate_chance_rows(trial_count: int, parallel: Parallel) -> Iterator[list[str]]:
    for name, draw_rows in NULL_GENERATORS.items():
        runs = parallel(delayed(run_null_trial)(draw_rows, seed) for seed in range(trial_count))
        search_scores, heldout_scores, beats_chance = np.transpose(runs)
        standard_error = heldout_scores.std(ddof=1) / np.sqrt(trial_count)
        estimate = f"{heldout_scores.mean():.3f} ± {standard_error:.3f}"
        false_positives = f"{beats_chance.sum():.0f} of {trial_count}"
        yield [name, f"{search_scores.mean():.3f}", estimate, false_positives]


def generate_coverage_rows(trial_count: int, parallel: Parallel) -> Iterator[list[str]]:
    for name, simulation in SIMULATIONS.items():
        runs = parallel(
            delayed(run_coverage_trial)(simulation, seed) for seed in range(trial_count)
        )
        true_score, score, low, high = np.transpose(runs)
        means = (f"{values.mean():.3f}" for values in (true_score, score, high - low))
        yield [name, *means, f"{np.mean((low <= true_score) & (true_score <= high)):.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["chance", "coverage"])
    parser.add_argument("--trials", type=int, default=100, help="for each row")
    parser.add_argument("--n-jobs", type=int, default=-1)
    options = parser.parse_args()
    print(f"{describe_hardware()}. Search: {SEARCH_SETTINGS}.")
    with Parallel(options.n_jobs) as parallel:
        if options.part != "coverage":
            print()
            header = ["no signal", "search's score", "held-out ± s.e.", "said to beat chance"]
            print_table(header, generate_chance_rows(max(2, options.trials), parallel))
        if options.part != "chance":
            print()
            header = ["simulation", "true score", "estimate", "interval's width", "coverage"]
            print_table(header, generate_coverage_rows(options.trials, parallel))


if __name__ == "__main__":
    main()

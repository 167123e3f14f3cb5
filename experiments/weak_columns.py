"""Selectors that choose their own size, on data with many weakly informative columns.

python -m experiments.weak_columns [--seeds 0 1 2]
"""

import argparse
import warnings
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.linear_model import LassoCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from experiments import common, peers
from experiments.quality import select_by_fsevo
from experiments.speed.timing import time_call

NEW_ROW_COUNT = 2000


class Simulation(NamedTuple):
    task: str
    row_count: int
    column_count: int
    informative_count: int
    effect: float  # the class mean difference per informative column, or those columns' R²


SIMULATIONS = [
    Simulation("classification", 100, 5000, 200, 0.5),
    Simulation("classification", 400, 5000, 150, 0.3),
    Simulation("classification", 1000, 2000, 100, 0.35),
    Simulation("regression", 500, 2000, 50, 0.9),
    Simulation("regression", 1000, 500, 60, 0.9),
    Simulation("regression", 2000, 1000, 150, 0.9),
]


def draw_table(simulation, rng):
    """Return X and y (the training rows, then the new rows), and the informative column indices."""
    row_count = simulation.row_count + NEW_ROW_COUNT
    X = rng.normal(size=(row_count, simulation.column_count))
    informative = rng.choice(simulation.column_count, simulation.informative_count, replace=False)
    signs = rng.choice([-1, 1], simulation.informative_count)
    if simulation.task == "regression":
        signal = (
            X[:, informative] @ signs * np.sqrt(simulation.effect / simulation.informative_count)
        )
        return X, signal + np.sqrt(1 - simulation.effect) * rng.normal(size=row_count), informative
    y = np.arange(row_count) % 2
    X[:, informative] += np.outer(y - 0.5, simulation.effect * signs)
    return X, y, informative


def make_reference_model(y):
    return common.make_reference_ridge() if y.dtype == float else common.make_reference_svc()


def select_by_tuned_f_test(X, y, seed):
    pipeline = make_pipeline(
        SelectKBest(f_regression if y.dtype == float else f_classif), make_reference_model(y)
    )
    grid = {"selectkbest__k": np.geomspace(5, 500, 9).round().astype(int)}
    return GridSearchCV(pipeline, grid).fit(X, y).best_estimator_[0].get_support(indices=True)


def select_by_tuned_lasso(X, y, seed):
    return np.flatnonzero(LassoCV().fit(X, y).coef_)


METHODS = {
    "the planted columns": None,
    "all columns": peers.select_all_columns,
    "F test, size by CV": select_by_tuned_f_test,
    "lasso, by CV": select_by_tuned_lasso,
    "fsevo": select_by_fsevo,
}


def run_trial(simulation, method, seed):
    """Return the reference model's score on the new rows, the subset size and the seconds."""
    X, y, informative = draw_table(simulation, np.random.default_rng(seed))
    train, test = slice(simulation.row_count), slice(simulation.row_count, None)
    with warnings.catch_warnings(action="ignore"):
        seconds, columns = (
            time_call(method, X[train], y[train], seed) if method else (0, informative)
        )
    model = make_reference_model(y).fit(X[train, columns], y[train])
    return model.score(X[test, columns], y[test]), len(columns), seconds


def generate_cells(simulation, seeds):
    yield f"{simulation.task}, {simulation.row_count:,} x {simulation.column_count:,}"
    for method in METHODS.values():
        runs = Parallel(-1)(delayed(run_trial)(simulation, method, seed) for seed in seeds)
        score, size, seconds = np.mean(runs, axis=0)
        yield f"{100 * score:.1f} ({size:,.0f})"
    yield f"{seconds:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    seeds = parser.parse_args().seeds
    common.print_table(
        ["table", *METHODS, "its seconds"],
        (generate_cells(simulation, seeds) for simulation in SIMULATIONS),
    )
    common.print_footer()

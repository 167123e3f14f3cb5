"""The inner folds in which the candidates are compared."""

import numpy as np

import fsevo
from fsevo_plugins._statistics.subsampling import normalize_weights

_MIN_TEST_ROWS = 3  # in each fold
_MAX_ROWS = 5000  # on each side of a fold; the default search scores subsets on no more
_MIN_SAMPLED_ROWS = 50  # of a class that has as many


def make_inner_folds(
    searcher: fsevo.Searcher, fold_count: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return (training rows, test rows) pairs. Raises `InputError` if the table is too small."""
    problem, rng = searcher.job.problem, np.random.default_rng([searcher.job.seed, 4])
    _validate_sample_size(problem, fold_count)
    return [
        (_subsample_rows(problem, train, rng), _subsample_rows(problem, test, rng))
        for train, test in searcher.split_rows(fold_count)
    ]


def _subsample_rows(
    problem: fsevo.Problem, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Keep about `_MAX_ROWS` of `rows`, at the same rate in all strata but very rare ones."""
    if len(rows) <= _MAX_ROWS:
        return rows
    strata = problem.target.strata[rows]
    rates = np.maximum(_MAX_ROWS / len(rows), _MIN_SAMPLED_ROWS / np.bincount(strata)[strata])
    return rows[rng.random(len(rows)) < rates]


def _validate_sample_size(problem: fsevo.Problem, fold_count: int) -> None:
    """Raise `InputError` unless each fold can hold out enough rows, and a case of each class."""
    has_weight = normalize_weights(problem) > 0
    cases = (np.arange(problem.n_rows) if problem.groups is None else problem.groups)[has_weight]
    noun = "rows" if problem.groups is None else "groups"
    requirements = [
        ("The table", len(cases), "rows", _MIN_TEST_ROWS * fold_count),
        ("The table", len(np.unique(cases)), noun, fold_count),
    ]
    for label in [] if problem.classes is None else problem.classes.tolist():
        count = len(np.unique(cases[problem.labels[has_weight] == label]))
        requirements.append((f"Class {label!r}", count, noun, fold_count))
    for subject, count, unit, minimum in requirements:
        if count < minimum:
            raise fsevo.InputError(
                f"{subject} has too few {unit} for {fold_count} inner folds: "
                f"{count}, where {minimum} are needed."
            )

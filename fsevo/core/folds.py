"""Cross-validation folds that respect classes and groups."""

import copy
import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import (
    PredefinedSplit,
    TimeSeriesSplit,
    check_cv,
)

from fsevo.core.errors import InputError
from fsevo.core.problem import Problem
from fsevo.core.tables import Fold
from fsevo.core.target import Target

DEFAULT_FOLDS = 5


def make_folds(cv: Any, target: Target, groups: np.ndarray | None, seed: int) -> list[Fold]:
    """Return (training rows, test rows) pairs for a fold count, a splitter or a list of folds.

    A count is a maximum: a table with fewer rows or groups gets fewer folds.
    """
    if isinstance(cv, str | float):
        raise InputError(f"cv={cv!r} must be an integer, a splitter or a list of folds.")
    if is_fold_count(cv):
        cv = _make_splitter(DEFAULT_FOLDS if cv is None else int(cv), target, groups, seed % 2**32)
    elif getattr(cv, "random_state", 0) is None:  # an unseeded splitter follows the fit's seed
        cv = copy.copy(cv)
        cv.random_state = seed % 2**32
    y, rows = target.values, np.arange(len(target))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        warnings.filterwarnings("ignore", "The groups parameter is ignored")  # checked below
        warnings.filterwarnings("ignore", "The number of unique classes")
        try:
            folds = [(rows[a], rows[b]) for a, b in check_cv(cv).split(rows[:, None], y, groups)]
        except (ValueError, IndexError) as error:
            raise InputError(f"cv cannot split these {len(y)} rows: {error}") from error
    folds = [(train, test) for train, test in folds if len(train) and len(test)]
    if not folds:
        raise InputError("cv gave no folds. A generator is empty after one use: pass a list.")
    if groups is not None:
        _validate_groups_intact(folds, groups)
    return folds


def is_fold_count(cv: Any) -> bool:
    """Return whether `cv` leaves the assignment of rows to fsevo."""
    return cv is None or isinstance(cv, Integral)


def make_time_splitter(cv: int | None, row_count: int) -> TimeSeriesSplit:
    """Return forward-chaining folds, with at least three rows in each block where possible."""
    return TimeSeriesSplit(max(2, min(cv or DEFAULT_FOLDS, row_count // 3 - 1)))


def make_time_folds(cv: int | None, order: np.ndarray, target: Target) -> list[Fold]:
    """Return folds that train on earlier rows of `order`, less those that see a single class."""
    splits = make_time_splitter(cv, len(order)).split(order)
    folds = [(order[train], order[test]) for train, test in splits]
    folds = [fold for fold in folds if target.take(fold[0]).is_trainable()]
    if not folds:
        raise InputError(
            "The rows are in time order, and the earlier ones hold a single class. Give folds of "
            "your own as cv, or groups if the order means nothing."
        )
    return folds


def folds_follow_time(folds: Sequence[Fold]) -> bool:
    return len(folds) > 1 and all(train.max() < test.min() for train, test in folds)


def restrict_cv(cv: Any, rows: np.ndarray) -> Any:
    """Return `cv` for `rows`: explicit folds are restricted to them and reindexed."""
    if isinstance(cv, PredefinedSplit):
        cv = cv.split()
    elif hasattr(cv, "split") or not np.iterable(cv):
        return cv
    restricted: list[Fold] = [
        (np.flatnonzero(np.isin(rows, train)), np.flatnonzero(np.isin(rows, test)))
        for train, test in cv
    ]
    if usable := [(train, test) for train, test in restricted if len(train) and len(test)]:
        return usable
    raise InputError(
        "None of the selector's own folds is left once an outer fold's rows are held out. "
        "Give its cv more folds, or a splitter."
    )


def make_validation_folds(cv: Any, problem: Problem, fold_count: int, seed: int) -> list[Fold]:
    """Return up to `fold_count` folds for comparing searches whose own validation is `cv`.

    Where the user's folds partition the rows, they are merged, so each stays whole. Other folds,
    such as time-ordered ones, cannot be merged, and the last ones are used.
    """
    groups = problem.groups
    if not is_fold_count(cv):
        sizes = [len(test) for _, test in problem.folds]
        tested = np.concatenate([test for _, test in problem.folds])
        is_partition = np.array_equal(np.sort(tested), np.arange(problem.n_rows)) and all(
            len(train) + len(test) == problem.n_rows for train, test in problem.folds
        )
        if not is_partition or len(sizes) <= fold_count:
            return list(problem.folds[-fold_count:])
        if max(sizes) > 1:
            groups = np.repeat(np.arange(len(sizes)), sizes)[np.argsort(tested)]
    return make_folds(fold_count, problem.target, groups, seed)


def _make_splitter(count: int, target: Target, groups: np.ndarray | None, seed: int) -> Any:
    if count < 2:
        raise InputError(f"cv={count} is too few folds. Use 2 or more.")
    part_count = len(target) if groups is None else len(np.unique(groups))
    if part_count < 2:
        content = "1 sample" if groups is None else "one group"
        raise InputError(
            f"The table has {content}, so nothing is left to validate on. Give at least 2."
        )
    return target.make_splitter(min(count, part_count), groups is not None, seed)


def _validate_groups_intact(folds: list[Fold], groups: np.ndarray) -> None:
    names, codes = np.unique(groups, return_inverse=True)
    for train, test in folds:
        if len(shared := np.intersect1d(codes[train], codes[test])):
            raise InputError(
                f"cv puts rows of group {names.tolist()[shared[0]]!r} on both sides of a split. "
                "Give cv a number, or a splitter that uses groups, such as GroupKFold."
            )

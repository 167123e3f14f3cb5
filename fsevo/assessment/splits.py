"""The outer split. Rows with a common group, id or content are never on both of its sides."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from fsevo.core.columns import get_column_labels
from fsevo.core.dataset import Dataset
from fsevo.core.errors import InfiniteValueError, InputError
from fsevo.core.folds import folds_follow_time, is_fold_count, make_folds, make_time_folds
from fsevo.core.numeric import as_pandas
from fsevo.core.problem import Problem
from fsevo.core.tables import Fold
from fsevo.core.target import Task
from fsevo.dependence.duplicates import compute_row_hashes
from fsevo.dependence.structure import RowStructure, infer_row_structure, merge_groupings

Method = Literal["nested", "holdout", "test"]

_MAX_LISTED_ROWS = 30
_MIN_HOLDOUT_SLICES = 20
_OVERLAP_PHRASES = {  # by grouping
    "ids": "share an id with",
    "groups": "share a group with",
    "duplicates": "are identical to",
    "inferred": "share a subject with, or are replicates of,",
}


@dataclass(eq=False)
class OuterSplit:
    """The outer folds and the test rows. A cluster is the rows linked by group, id or content."""

    method: Method
    folds: list[Fold] = field(default_factory=list)
    clusters: np.ndarray = field(init=False)  # (n_rows,) indices, for `test` if there is one
    test: Dataset | None = None
    test_rows: np.ndarray = field(init=False)  # the indices of the rows of `test` that are scored
    excluded_test_ids: list[Any] = field(default_factory=list)  # the others' ids, or numbers from 1
    notes: list[str] = field(default_factory=list)
    inferred_groups: np.ndarray | None = None  # of the training rows, for the folds' searches
    is_time_ordered: bool = False  # if so, each fold lists its training rows in time order


def split(
    data: Any,
    task: Task,
    *,
    cv: Any = 5,
    holdout: float | None = None,
    test: Any = None,
    random_state: int = 0,
    predictors: Collection[Any] = (),
    is_time_ordered: bool = False,
    structure: RowStructure | None = None,
) -> OuterSplit:
    """Return the split that `assess` would use. It fits nothing, so it validates input early.

    `predictors` are labels of columns that are never ids or dates. `is_time_ordered` declares that
    the rows are in time order. `structure` is that of `data`, if it has already been inferred.
    """
    train = Dataset.validate(data, task)
    test = None if test is None else Dataset.validate(test, task)
    if test is not None:
        _validate_test_rows(train, test, holdout)
    elif cv is None and holdout is None:
        raise InputError("Nothing is held out. Give cv, holdout or test rows.")

    outer = OuterSplit("test" if test is not None else "nested" if holdout is None else "holdout")
    groupings = _find_groupings([train] if test is None else [train, test])
    structure = structure or _infer_structure(train, predictors)
    time_order = np.arange(len(train)) if is_time_ordered else structure.time_order
    outer.inferred_groups = structure.groups
    if is_time_ordered and is_fold_count(cv):
        outer.notes.append("The held-out folds follow time: each is tested on later rows.")
    elif structure.row_note is not None and (time_order is None or is_fold_count(cv)):
        outer.notes.append(structure.row_note)
    if test is not None and train.groups is None:
        structure = _infer_structure(_stack_rows(train, test), predictors)
    if structure.groups is not None:
        groupings["inferred"] = structure.groups
    if "duplicates" not in groupings:
        outer.notes.append(
            "The columns have so few distinct values that rows repeat by chance, "
            "so identical rows are treated as independent."
        )
    train_groupings = [codes[: len(train)] for codes in groupings.values()]
    outer.clusters = merge_groupings(train_groupings, len(train))
    if holdout is not None and not 0 < holdout < 1:
        raise InputError(
            f"holdout={holdout} is invalid: it must be a fraction between 0 and 1, such as 0.25."
        )
    if time_order is not None and (holdout is not None or isinstance(cv, Integral)):
        outer.is_time_ordered = True
        _add_folds(outer, _split_by_time(cv, holdout, time_order, train), train, seed=0)
    elif holdout is not None:
        outer.folds = [_make_holdout_fold(holdout, train, outer.clusters, random_state)]
    elif cv is not None:
        _add_folds(outer, cv, train, random_state)
        outer.is_time_ordered = folds_follow_time(outer.folds)
    train.target.validate_outer_folds(outer.folds)
    if test is not None:
        outer.notes += train.target.compare_test_target(test.target)
    if outer.folds and "duplicates" in groupings:
        duplicate_count = pd.Series(groupings["duplicates"][: len(train)]).duplicated().sum()
        if duplicate_count and outer.inferred_groups is None:
            outer.notes.append(
                f"Rows that repeat an earlier row: {duplicate_count}. Each is in that row's fold."
            )
    if test is not None:
        _add_test_rows(outer, test, groupings, len(train))
    return outer


def _validate_test_rows(train: Dataset, test: Dataset, holdout: float | None) -> None:
    if holdout is not None:
        raise InputError("Both holdout and test rows are given. Give only one of them.")
    labels = [list(data.X.columns) for data in (train, test) if hasattr(data.X, "columns")]
    if train.X.shape[1:] != test.X.shape[1:] or (len(labels) == 2 and labels[0] != labels[1]):
        raise InputError(
            "The test rows' columns differ from the training rows'. "
            "Give the same columns in the same order."
        )


def _infer_structure(data: Dataset, predictors: Collection[Any]) -> RowStructure:
    indices = np.flatnonzero(get_column_labels(data.X).isin(predictors)).tolist()
    try:
        return infer_row_structure(Problem(data), indices)
    except InfiniteValueError:  # a step of the Pipeline must be replacing it
        return RowStructure()


def _stack_rows(train: Dataset, test: Dataset) -> Dataset:
    tables = [train.X, test.X]
    if any(map(sparse.issparse, tables)):
        X = sparse.vstack([sparse.csr_array(table) for table in tables])
    elif all(hasattr(table, "columns") for table in tables):
        X = pd.concat([as_pandas(table, keep_dates=True) for table in tables], ignore_index=True)
    else:
        X = np.concatenate(tables)
    return Dataset.validate((X, np.concatenate([train.y, test.y], dtype=object)), train.task)


def _find_groupings(datasets: Sequence[Dataset]) -> dict[str, np.ndarray]:
    """Return the stacked rows' (n_rows,) codes by id, group and content. -1 means no group."""
    groupings = {}
    for name in ("ids", "groups"):
        if any(getattr(data, name) is not None for data in datasets):
            parts = [
                np.full(len(data), None) if (values := getattr(data, name)) is None else values
                for data in datasets
            ]
            groupings[name] = pd.factorize(np.concatenate(parts, dtype=object))[0]
    y = pd.factorize(np.concatenate([data.y for data in datasets], dtype=object))[0]
    if (hashes := compute_row_hashes([data.X for data in datasets], y)) is not None:
        groupings["duplicates"] = pd.factorize(hashes)[0]
    return groupings


def _split_by_time(cv: Any, holdout: float | None, order: np.ndarray, data: Dataset) -> list[Fold]:
    if holdout is None:
        return make_time_folds(cv, order, data.target)
    train, test = np.split(order, [np.clip(round((1 - holdout) * len(order)), 1, len(order) - 1)])
    return [(train, test)]


def _find_first_rows(clusters: np.ndarray) -> np.ndarray:
    return np.unique(clusters, return_index=True)[1]


def _expand_clusters(clusters: np.ndarray, cluster_fold: Sequence[np.ndarray]) -> Fold:
    """Return the row indices for a (train, test) pair of cluster indices."""
    train, test = (np.flatnonzero(np.isin(clusters, side)) for side in cluster_fold)
    return train, test


def _make_cluster_folds(
    fold_count: int, data: Dataset, clusters: np.ndarray, seed: int
) -> list[Fold]:
    first_rows = _find_first_rows(clusters)
    # A fold holds out one cluster, and its search needs two more for cross-validation.
    if len(first_rows) < 3:
        raise InputError(
            f"The table has only {len(first_rows)} separate rows or groups (identical rows count "
            "as one). A held-out score needs at least 3."
        )
    if data.groups is not None:
        return make_folds(fold_count, data.target, clusters, seed)
    # Without groups nearly every cluster is one row, and group-aware splitters are slow on those.
    folds = make_folds(fold_count, data.target.take(first_rows), None, seed)
    return [_expand_clusters(clusters, fold) for fold in folds]


def _make_holdout_fold(fraction: float, data: Dataset, clusters: np.ndarray, seed: int) -> Fold:
    # A union of small test folds keeps the clusters whole and the strata in proportion.
    slice_count = min(clusters.max() + 1, max(_MIN_HOLDOUT_SLICES, round(1 / fraction)))
    slices = [test for _, test in _make_cluster_folds(slice_count, data, clusters, seed)]
    test_count = np.clip(round(fraction * len(slices)), 1, len(slices) - 1)
    indices = np.linspace(0, len(slices), test_count, endpoint=False).astype(int)
    test = np.sort(np.concatenate([slices[index] for index in indices]))
    return np.setdiff1d(np.arange(len(data)), test), test


def _add_folds(outer: OuterSplit, cv: Any, data: Dataset, seed: int) -> None:
    clusters = outer.clusters
    if isinstance(cv, Integral):
        outer.folds = _make_cluster_folds(int(cv), data, clusters, seed)
        return
    outer.folds = make_folds(cv, data.target, data.groups, seed)
    if any(np.isin(test, train).any() for train, test in outer.folds):
        raise InputError("A fold in cv trains on rows that it tests. Make its two sides disjoint.")
    if any(np.isin(clusters[test], clusters[train]).any() for train, test in outer.folds):
        first_rows = _find_first_rows(clusters)
        repaired = (
            _expand_clusters(clusters, [np.flatnonzero(np.isin(first_rows, side)) for side in fold])
            for fold in outer.folds
        )
        outer.folds = [(train, test) for train, test in repaired if len(train) and len(test)]
        outer.notes.append(
            "The given folds put identical rows, or rows with one id, on both sides, "
            "so those rows were moved to the side of the first of them."
        )
    if not outer.folds:
        raise InputError(
            "No fold in cv has rows on both sides once groups and identical rows are kept "
            "together. Give a number of folds instead."
        )


def _add_test_rows(
    outer: OuterSplit, test: Dataset, groupings: dict[str, np.ndarray], train_count: int
) -> None:
    """Add `test`, and exclude its rows that are grouped with any training row."""
    ids = np.arange(1, len(test) + 1) if test.ids is None else test.ids
    is_new = np.ones(len(test), dtype=bool)
    for name, codes in groupings.items():
        train_codes, test_codes = codes[:train_count], codes[train_count:]
        overlaps = is_new & (test_codes >= 0) & np.isin(test_codes, train_codes)
        is_new &= ~overlaps
        count, phrase = int(overlaps.sum()), _OVERLAP_PHRASES[name]
        if not is_new.any():
            raise InputError(
                f"No test row is new: {count} of {len(test)} {phrase} training rows. "
                "Give test rows that are not in the training table."
            )
        if count:
            listed = ", ".join(map(str, ids[overlaps][:_MAX_LISTED_ROWS]))
            outer.notes.append(
                f"Test rows that {phrase} training rows were kept out of the score "
                f"({count} of {len(test)}): {'rows ' * (test.ids is None)}{listed}"
                f"{', and more' * (count > _MAX_LISTED_ROWS)}."
            )
    outer.test = test
    outer.test_rows = np.flatnonzero(is_new)
    outer.excluded_test_ids = ids[~is_new].tolist()
    test_groupings = [codes[train_count:] for codes in groupings.values()]
    outer.clusters = merge_groupings(test_groupings, len(test))

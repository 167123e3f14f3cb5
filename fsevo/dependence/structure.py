"""Infers groups and time order from a table's identifier columns, dates and values."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fsevo.core.numeric import as_pandas
from fsevo.core.problem import Problem
from fsevo.dependence.columns import ColumnRoles, find_column_roles
from fsevo.dependence.duplicates import compute_row_hashes
from fsevo.dependence.replicates import find_replicates
from fsevo.dependence.time_order import find_date_order, is_time_series

_MIN_DUPLICATE_FRACTION = 0.25  # of rows; fewer don't bias a search
_TIME_NOTE = "so each fold trains on earlier rows and tests on later ones"
_OVERRIDE_HINT = "If the rows are independent, give each its own value in groups (data.groups)."


@dataclass(frozen=True, eq=False)
class RowStructure:
    """At most one of `groups` and `time_order` is set, and neither if the user gave groups."""

    excluded: list[int] = field(default_factory=list)  # columns of ids and dates
    groups: np.ndarray | None = None  # (n_rows,) group indices
    time_order: np.ndarray | None = None  # (n_rows,) row indices, earliest first
    column_notes: list[str] = field(default_factory=list)
    row_note: str | None = None


def infer_row_structure(problem: Problem, predictors: Collection[int] = ()) -> RowStructure:
    """Return the structure that the column roles imply, or else the values.

    `predictors` are indices of columns that are never excluded. `problem.folds` is not used.
    """
    structure = RowStructure()
    if hasattr(problem.table, "columns"):
        frame, has_groups = as_pandas(problem.table, keep_dates=True), problem.groups is not None
        roles = find_column_roles(frame, problem.y, has_groups=has_groups, predictors=predictors)
        structure = infer_structure_from_roles(frame, roles, problem)
    if problem.groups is not None or structure.row_note is not None:
        return structure
    problem = drop_columns(problem, structure.excluded)
    if (groups := _group_near_duplicates(problem)) is not None:
        sizes = np.bincount(groups)
        note = (
            f"{sizes[sizes > 1].sum():,} rows form {(sizes > 1).sum():,} sets of copies or "
            f"replicates, so each set stays on one side of every split. {_OVERRIDE_HINT}"
        )
        return replace(structure, groups=groups, row_note=note)
    if is_time_series(problem):
        note = f"The target and the columns drift from row to row, {_TIME_NOTE}. {_OVERRIDE_HINT}"
        return replace(structure, time_order=np.arange(problem.n_rows), row_note=note)
    return structure


def infer_structure_from_roles(
    frame: pd.DataFrame, roles: ColumnRoles, problem: Problem
) -> RowStructure:
    """Return the structure that the identifier and date columns of `problem`'s frame imply."""
    notes = [
        f"Left out as {role}: {', '.join(repr(frame.columns[i]) for i in indices[:8])}"
        f"{' and more' * (len(indices) > 8)}. `include` keeps such a column."
        for indices, role in [(roles.ids, "sample ids or row counters"), (roles.dates, "dates")]
        if indices
    ]
    structure = RowStructure([*roles.ids, *roles.dates], column_notes=notes)
    if roles.subject is not None:
        codes = pd.factorize(frame.iloc[:, roles.subject])[0]
        note = (
            f"{frame.columns[roles.subject]!r} repeats, so rows that share it stay on one side of "
            "every split. If they are unrelated, drop it (data.drop)."
        )
        groupings = [codes]
        if (codes < 0).any():  # a row without a subject joins its replicates, if it has any
            duplicates = _group_near_duplicates(drop_columns(problem, structure.excluded))
            groupings += [] if duplicates is None else [duplicates]
        return replace(structure, groups=merge_groupings(groupings, len(frame)), row_note=note)
    dates = {repr(frame.columns[index]): frame.iloc[:, index] for index in roles.dates}
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        dates["the index"] = frame.index.to_series()
    for name, column in dates.items() if problem.groups is None else ():
        if (order := find_date_order(column, problem.target)) is not None:
            note = f"The target is autocorrelated in the order of {name}, {_TIME_NOTE}."
            return replace(structure, time_order=order, row_note=note)
    return structure


def merge_groupings(groupings: Sequence[np.ndarray], row_count: int) -> np.ndarray:
    """Return the (n_rows,) connected components of rows that have equal codes in any grouping.

    Each grouping holds (n_rows,) codes, of which -1 means no group.
    """
    adjacency = sparse.eye_array(row_count, format="csr")
    for codes in groupings:
        _, first_rows, inverse = np.unique(codes, return_index=True, return_inverse=True)
        edges = np.arange(row_count), first_rows[inverse]
        adjacency += sparse.coo_array((codes >= 0, edges), shape=adjacency.shape)
    return connected_components(adjacency, directed=False)[1]


def drop_columns(problem: Problem, columns: Sequence[int]) -> Problem:
    if not len(columns):
        return problem
    return problem.take_columns(np.delete(np.arange(problem.n_columns), columns))


def _group_near_duplicates(problem: Problem) -> np.ndarray | None:
    """Return (n_rows,) group indices of replicates and duplicates, or None if they are few."""
    if not problem.n_columns:
        return None
    replicates, hashes = find_replicates(problem), compute_row_hashes([problem.table], problem.y)
    duplicate_fraction = 0.0 if hashes is None else pd.Series(hashes).duplicated(keep=False).mean()
    if replicates is None and duplicate_fraction < _MIN_DUPLICATE_FRACTION:
        return None
    groupings = [pd.factorize(codes)[0] for codes in (replicates, hashes) if codes is not None]
    groups = merge_groupings(groupings, problem.n_rows)
    group_counts = pd.Series(groups).groupby(problem.target.strata).nunique()
    return groups if group_counts.median() >= 3 else None  # otherwise the groups are the classes

"""Classifies a frame's columns as predictors, identifiers or dates."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fsevo.core.errors import InputError
from fsevo.core.numeric import find_non_numeric
from fsevo.dependence.dates import is_date_column
from fsevo.dependence.identifiers import DiscreteColumn
from fsevo.dependence.names import DATE_NAME, find_id_names

# More integer columns are a count matrix. Only its named, first and last columns are tested.
_MAX_INTEGER_COLUMNS = 200
_EDGE_COLUMNS = 10
_MAX_PERMUTATIONS = 3  # more permutation columns are rank-transformed data


@dataclass(frozen=True, eq=False)
class ColumnRoles:
    """Column indices. None of `ids` and `dates` is a predictor unless the user includes it."""

    ids: list[int] = field(default_factory=list)
    dates: list[int] = field(default_factory=list)
    sample_id: int | None = None  # the best of `ids` for naming rows
    subject: int | None = None  # the one of `ids` whose rows belong together


def find_column_roles(
    frame: pd.DataFrame,
    y: np.ndarray,
    *,
    has_groups: bool,
    predictors: Collection[int] = (),
    declared_ids: Collection[int] = (),
    declared_dates: Collection[int] = (),
) -> ColumnRoles:
    """Return the roles, or raise `InputError` if they are ambiguous.

    `predictors` are the indices of the columns that the user has included.
    """
    names = [str(name) for name in frame.columns]
    id_names = {*find_id_names(names), *declared_ids}
    date_names = {index for index, name in enumerate(names) if DATE_NAME.fullmatch(name)}
    discrete = _find_discrete_columns(frame, id_names | date_names)
    dates = {
        index
        for index in {*discrete, *date_names} - {*predictors}
        if index in declared_dates or is_date_column(names[index], frame.iloc[:, index])
    }
    target = np.unique(y, return_inverse=True)[1]
    candidates = {
        index: DiscreteColumn(
            names[index], frame.iloc[:, index], target, index in id_names, len(discrete)
        )
        for index in sorted({*discrete, *declared_ids} - dates - {*predictors})
    }
    permutations = [index for index, each in candidates.items() if each.is_permutation()]
    ids = {
        index: each
        for index, each in candidates.items()
        if index in declared_ids
        or each.is_identifier(has_groups)
        or (index in permutations and len(permutations) <= _MAX_PERMUTATIONS)
    }
    for index, each in candidates.items():
        if index not in ids and each.is_possible_record_number():
            raise InputError(
                f"The column {each.name!r} follows the target, but looks like record numbers or "
                "dates. Drop it (data.drop), or name it in include if it is a measurement."
            )
    subject = None if has_groups else _choose_subject(ids)
    sample_id = min(
        (index for index, each in ids.items() if not each.has_repeats),
        key=lambda index: (not ids[index].has_id_name, ids[index].is_numeric),
        default=subject,
    )
    return ColumnRoles([*ids], sorted(dates), sample_id, subject)


def _find_discrete_columns(frame: pd.DataFrame, named: Collection[int]) -> list[int]:
    """Return the indices of the text and integer columns to test."""
    text = find_non_numeric(frame)
    numeric = np.delete(np.arange(frame.shape[1]), text)

    def select_integers(columns: np.ndarray, row_count: int) -> np.ndarray:
        values = frame.iloc[:row_count, columns].to_numpy(dtype=float, na_value=np.nan)
        return columns[~(values % 1 > 0).any(axis=0)]

    integers = select_integers(numeric, 8)
    if len(integers) > _MAX_INTEGER_COLUMNS:
        is_at_edge = np.minimum(integers, frame.shape[1] - 1 - integers) < _EDGE_COLUMNS
        integers = integers[is_at_edge | np.isin(integers, [*named])]
    return [*text.tolist(), *select_integers(integers, len(frame)).tolist()]


def _choose_subject(ids: dict[int, DiscreteColumn]) -> int | None:
    """Prefer a column that determines the target, then a subject name, then the coarsest."""
    repeating = [index for index, each in ids.items() if each.has_repeats]
    preferred: Sequence[int] = (
        [index for index in repeating if ids[index].is_pure]
        or [index for index in repeating if ids[index].has_subject_name]
        or repeating
    )
    if not preferred:
        return None
    coarsest = min(preferred, key=lambda index: len(ids[index].level_sizes))
    for index in preferred:
        pairs = np.column_stack([ids[index].codes, ids[coarsest].codes])
        pairs = np.unique(pairs[(pairs >= 0).all(axis=1)], axis=0)
        if len(pairs) > len(np.unique(pairs[:, 0])):
            raise InputError(
                f"Both {ids[coarsest].name!r} and {ids[index].name!r} could name the subjects, and "
                "they cross. Give the one whose rows belong together as groups (data.groups)."
            )
    return coarsest

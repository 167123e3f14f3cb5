"""Rejects estimator settings that refer to columns, whose positions vary between subsets."""

from collections.abc import Collection, Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from fsevo.core.errors import InputError

# Lists of column references, in scikit-learn, imbalanced-learn and the gradient boosting libraries.
_REFERENCE_PARAMETERS = {
    "categorical_features",
    "categorical_feature",
    "cat_features",
    "interaction_cst",
    "interaction_constraints",
}
# Sequences with an item for each column, or mappings by name.
_PER_COLUMN_PARAMETERS = {
    "monotonic_cst",
    "monotone_constraints",
    "feature_types",
    "feature_weights",
    "categories",
    "min_categories",
}


def validate_column_settings(estimator: Any, included: Mapping[int, Any], is_fixed: bool) -> None:
    """Raise `InputError` unless each reference means the same column in every subset.

    `included` maps the indices of the columns in every subset to their labels. `is_fixed` says
    that the only valid subset is the whole table.
    """
    for parameter, reference in () if is_fixed else _find_references(estimator):
        if isinstance(reference, str) and reference in included.values():
            continue
        is_index = isinstance(reference, Integral) and not isinstance(reference, bool)
        if is_index and reference >= 0 and included.keys() >= set(range(int(reference) + 1)):
            continue
        raise InputError(
            f"The estimator's {parameter} refers to columns ({reference!r}), but each subset has "
            "other columns in other positions. Select them by dtype, as make_column_selector and "
            "categorical_features='from_dtype' do, or name them and put them in include."
        )


def _find_references(estimator: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from _find_references(step)
            if isinstance(step, ColumnTransformer) or hasattr(step, "n_components"):
                return  # later steps refer to this step's output
    elif isinstance(estimator, ColumnTransformer):
        for name, _, columns in estimator.transformers:
            if not callable(columns) and not _is_whole_slice(columns):
                yield from ((f"transformer {name!r}", each) for each in _list_leaves(columns))
    elif hasattr(estimator, "get_params") and not isinstance(estimator, type):
        for name, value in estimator.get_params(deep=False).items():
            is_collection = isinstance(value, Collection) and not isinstance(value, str)
            if name in _REFERENCE_PARAMETERS | _PER_COLUMN_PARAMETERS and is_collection:
                is_positional = name in _PER_COLUMN_PARAMETERS and not isinstance(value, Mapping)
                yield from (
                    (name, each) for each in ([value] if is_positional else _list_leaves(value))
                )
            else:
                for nested in _list_leaves(value) if isinstance(value, list) else [value]:
                    yield from _find_references(nested)


def _is_whole_slice(columns: Any) -> bool:
    return isinstance(columns, slice) and not columns.start and columns.stop is None


def _list_leaves(value: Any) -> list[Any]:
    if isinstance(value, list | tuple | set | Mapping | np.ndarray) or hasattr(value, "to_list"):
        return [leaf for item in value for leaf in _list_leaves(item)]
    return [value]

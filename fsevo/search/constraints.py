"""Validate the selector's constraint parameters, and build `Constraints` from them."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from fsevo.core.columns import Columns
from fsevo.core.constraints import Constraints
from fsevo.core.errors import InputError
from fsevo.core.inputs import validate_count

_COST_TOLERANCE = 1e-12  # so that costs of 0.1 and 0.2 fit a limit of 0.3


def assign_units(columns: Columns, feature_groups: Any) -> np.ndarray:
    """Return the (n_columns,) unit indices."""
    first_member = np.arange(columns.count)
    grouped = np.zeros(columns.count, dtype=bool)
    for group in [] if feature_groups is None else feature_groups:
        if isinstance(group, str | Real):
            raise InputError(
                "feature_groups must be a list of lists, such as [['a', 'b'], [4, 5]]."
            )
        members = columns.get_indices("feature_groups", group)
        for column in members[grouped[members]]:
            raise InputError(
                f"Column {columns.get_label(column)!r} is in two feature_groups. Merge them."
            )
        grouped[members] = True
        first_member[members] = members.min(initial=columns.count)
    return np.unique(first_member, return_inverse=True)[1]


def build_constraints(
    columns: Columns,
    units: np.ndarray,
    min_features: int,
    max_features: int | None,
    include: Any,
    costs: Any,
    max_cost: float | None,
) -> Constraints:
    """Return the constraints, or raise `InputError` if they are infeasible."""
    _validate_sizes(min_features, max_features, columns.count)
    column_costs = _resolve_costs(columns, costs, max_cost)
    requested = columns.get_indices("include", [] if include is None else include)
    is_included = np.isin(units, units[requested])
    n_included = int(is_included.sum())
    free = np.flatnonzero(~is_included)
    _, unit, sizes = np.unique(units[free], return_inverse=True, return_counts=True)
    cost_limit = np.inf if max_cost is None else max_cost * (1 + _COST_TOLERANCE)
    constraints = Constraints(
        included=np.flatnonzero(is_included),
        members=free[np.argsort(unit, kind="stable")],
        sizes=sizes,
        costs=np.bincount(unit, column_costs[free]),
        min_size=max(0, min_features - n_included),
        max_size=min(max_features or columns.count, columns.count) - n_included,
        remaining_cost=cost_limit - column_costs[is_included].sum(),
    )
    if constraints.cheapest is None:
        stated = {
            f"min_features={min_features}": min_features > 1,
            f"max_features={max_features}": max_features,
            f"include ({n_included} columns)": n_included,
            "feature_groups": units.max() + 1 < len(units),
            f"max_cost={max_cost}": max_cost is not None,
        }
        names = " and ".join(name for name, is_set in stated.items() if is_set)
        raise InputError(f"No subset can meet {names}. Loosen the limits.")
    return constraints


def exclude_columns(constraints: Constraints, excluded: list[int], columns: Columns) -> Constraints:
    """Return `constraints` without the units that hold an `excluded` column."""
    if not excluded:
        return constraints
    units = np.delete(np.arange(len(constraints.sizes)), constraints.get_units(np.array(excluded)))
    if (narrowed := constraints.restrict_units(units)).cheapest is None:
        names = ", ".join(repr(columns.get_label(index)) for index in excluded[:8])
        raise InputError(
            f"Too few columns are left without the ids and dates ({names}). Lower min_features, "
            "or name the predictors among them in include."
        )
    return narrowed


def _validate_sizes(min_features: int, max_features: int | None, n_columns: int) -> None:
    validate_count("min_features", 0 if min_features is None else min_features)
    validate_count("max_features", max_features)
    if min_features > n_columns:
        raise InputError(
            f"min_features={min_features} is more than the table's {n_columns} columns. Lower it."
        )
    if max_features is not None and min_features > max_features:
        raise InputError(
            f"min_features={min_features} is above max_features={max_features}. Change one."
        )


def _resolve_costs(columns: Columns, costs: Any, max_cost: float | None) -> np.ndarray:
    if (costs is None) != (max_cost is None):
        raise InputError("costs and max_cost work together. Give both, or neither.")
    if costs is None:
        return np.zeros(columns.count)
    if not isinstance(max_cost, Real) or not float(max_cost) >= 0:
        raise InputError(f"max_cost={max_cost!r} must be a number, 0 or more.")
    if isinstance(costs, Mapping) or hasattr(costs, "keys"):
        indices = columns.get_indices("costs", list(costs.keys()))
        for column in np.setdiff1d(np.arange(columns.count), indices):
            raise InputError(
                f"costs leaves out column {columns.get_label(column)!r}. Give each a cost."
            )
        costs = np.array([cost for _, cost in costs.items()])[np.argsort(indices)]
    column_costs = np.asarray(costs)
    if column_costs.shape != (columns.count,):
        raise InputError(
            f"costs has {column_costs.size} numbers, but there are {columns.count} columns. "
            "Give one for each."
        )
    if (
        column_costs.dtype.kind not in "iuf"
        or not (np.isfinite(column_costs) & (column_costs >= 0)).all()
    ):
        raise InputError("costs must all be finite numbers, 0 or more.")
    return column_costs.astype(np.float64)

"""Greedy forward selection on a strongly regularised linear criterion.

It maximises r' (R + shrinkage I)⁻¹ r, where r holds the columns' correlations with the target (or
with each class indicator) and R those among the columns, all after robust scaling.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

import fsevo
from fsevo_plugins._models.scaling import AsinhScaler
from fsevo_plugins._statistics.encoding import encode_inputs
from fsevo_plugins._statistics.partial_correlations import MIN_VARIANCE, PartialCorrelations
from fsevo_plugins._statistics.response import compute_response, winsorize_target
from fsevo_plugins._statistics.screening import score_screened_columns
from fsevo_plugins._statistics.standardization import normalize_inputs
from fsevo_plugins._statistics.subsampling import normalize_weights, sample_rows

_MAX_ROWS = 5000
_DUPLICATE_VARIANCE = 0.3  # the residual variance at a correlation of 0.99 to a selected column
_MAX_CANDIDATE_COLUMNS = 1000  # under this shrinkage, the others' gains stay too small


@dataclass(frozen=True, eq=False)
class ForwardPath:
    constraints: fsevo.Constraints
    units: np.ndarray  # in the order selected, then the rest by relevance
    selected_count: int  # how many units the selection added
    importances: np.ndarray  # (n_columns,)

    def get_units(self, size: int) -> np.ndarray:
        """Return a valid prefix of about `size` columns, not counting the included ones."""
        sizes = np.concatenate([[0], self.constraints.sizes[self.units].cumsum()])
        required, requested = sizes.searchsorted([self.constraints.min_size, size])
        count = max(required, min(requested, self.selected_count))
        return self.constraints.find_nearest_valid(self.units[:count])

    def get_columns(self, size: int) -> fsevo.Subset:
        return self.constraints.get_columns(self.get_units(size))


def compute_forward_path(
    searcher: fsevo.Searcher, max_size: int, shrinkage: float, scaler: AsinhScaler
) -> ForwardPath:
    """Select units, given the included columns, until they hold `max_size` columns."""
    problem, constraints = searcher.job.problem, searcher.constraints
    rows = np.sort(sample_rows(problem, _MAX_ROWS, np.random.default_rng([searcher.job.seed, 3])))
    correlate = partial(_correlate_with_target, rows=rows, scaler=scaler)

    def compute_relevance(screened: fsevo.Problem) -> np.ndarray:
        _, effects, starts = correlate(screened, np.arange(screened.n_columns))
        return np.maximum.reduceat((effects**2).sum(axis=0), starts)

    relevance = score_screened_columns(problem, compute_relevance)
    if not len(constraints.sizes):
        return ForwardPath(constraints, np.empty(0, dtype=np.intp), 0, relevance)
    usages = _compute_limit_usages(constraints)
    ranked = np.argsort(-constraints.reduce_to_units(relevance).clip(min=0) / usages, kind="stable")
    ranked = ranked[np.isfinite(usages[ranked])]
    top_units = np.sort(
        ranked[: constraints.sizes[ranked].cumsum().searchsorted(_MAX_CANDIDATE_COLUMNS) + 1]
    )
    candidates = constraints.restrict_units(top_units)
    columns = np.concatenate([candidates.members, constraints.included])
    inputs, effects, starts = correlate(problem, columns)
    selected = top_units[
        _select_units(candidates, usages[top_units], inputs, effects, starts, max_size, shrinkage)
    ]
    importances = relevance / (1 + relevance.max())
    for rank, unit in enumerate(selected.tolist()):
        start = constraints.starts[unit]
        members = constraints.members[start : start + constraints.sizes[unit]]
        importances[members] = 1 + len(selected) - rank
    units = np.concatenate([selected, ranked[~np.isin(ranked, selected)]])
    return ForwardPath(constraints, units, len(selected), importances)


def _compute_limit_usages(constraints: fsevo.Constraints) -> np.ndarray:
    """Return the fraction of the tighter limit that each unit uses; infinite if it exceeds one."""
    with np.errstate(divide="ignore", invalid="ignore"):
        usages = np.fmax(
            constraints.sizes / constraints.max_size, constraints.costs / constraints.remaining_cost
        )
    return np.where(usages <= 1, usages, np.inf)


def _correlate_with_target(
    problem: fsevo.Problem, columns: np.ndarray, rows: np.ndarray, scaler: AsinhScaler
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (n_inputs, n_rows) unit-norm inputs, their (n_outputs, n_inputs) correlations with
    the target, and the index of each column's first input."""
    inputs, starts = encode_inputs(problem, columns, rows)
    inputs = scaler.fit_transform(inputs.T).T
    targets = compute_response(winsorize_target(problem).take(rows)).T.copy()
    weights = normalize_weights(problem)[rows]
    normalize_inputs(inputs, weights)
    normalize_inputs(targets, weights)
    return inputs, targets @ inputs.T, starts


def _select_units(
    constraints: fsevo.Constraints,
    usages: np.ndarray,
    inputs: np.ndarray,
    effects: np.ndarray,
    starts: np.ndarray,
    max_size: int,
    shrinkage: float,
) -> list[int]:
    """Add the unit with the largest ratio of gain to usage, while one fits and has a gain.

    The inputs are those of `constraints.members`, and then those of the included columns.
    """
    if not len(usages):
        return []
    member_count = len(constraints.members)
    bounds = np.append(starts, len(inputs))[np.append(constraints.starts, member_count)]
    included_inputs = range(bounds[-1], len(inputs))
    capacity = len(included_inputs) + np.sort(np.diff(bounds))[::-1][:max_size].sum()
    correlations = PartialCorrelations(inputs, effects, 1 / (1 + shrinkage), capacity)
    for index in included_inputs:
        correlations.add_input(index)
    min_variance = max(_DUPLICATE_VARIANCE * shrinkage / (1 + shrinkage), MIN_VARIANCE)
    selected: list[int] = []
    size, cost = 0, 0.0
    while size < max_size:
        gains = np.maximum.reduceat(correlations.compute_gains(min_variance).sum(axis=0), starts)
        gains = np.add.reduceat(gains[:member_count], constraints.starts) / usages
        gains *= size + constraints.sizes <= constraints.max_size
        gains *= cost + constraints.costs <= constraints.remaining_cost
        if not gains[unit := int(gains.argmax())] > 0:
            break
        selected.append(unit)
        size, cost = size + constraints.sizes[unit], cost + constraints.costs[unit]
        for index in range(bounds[unit], bounds[unit + 1]):
            correlations.add_input(index)
    return selected

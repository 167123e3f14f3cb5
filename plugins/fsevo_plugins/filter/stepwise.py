from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
lazy from scipy.special import ndtri

import fsevo
from fsevo_plugins._statistics.encoding import encode_inputs
from fsevo_plugins._statistics.importances import rank_selected_first, select_top_columns
from fsevo_plugins._statistics.partial_correlations import MIN_VARIANCE, PartialCorrelations
from fsevo_plugins._statistics.response import winsorize_target
from fsevo_plugins._statistics.screening import score_screened_columns
from fsevo_plugins._statistics.standardization import normalize_inputs
from fsevo_plugins._statistics.subsampling import normalize_weights, sample_rows
from fsevo_plugins._statistics.univariate import compute_rank_f_statistics
from fsevo_plugins._statistics.warm_up import UsesRanks
lazy from fsevo_plugins._statistics.ranking import compute_average_ranks

_MAX_CLASS_PAIRS = 300
_CLASSIFICATION_STEPS, _REGRESSION_STEPS = 40, 500
_MAX_STALLED_STEPS = 40  # without a higher penalized likelihood
_MIN_ROWS_PER_INPUT = 4  # with fewer, least squares overfits


@fsevo.register("filter", "stepwise")
@dataclass(frozen=True)
class Stepwise(UsesRanks):
    """Forward selection by the Mahalanobis distances between classes, on normal scores.

    The unselected columns follow in `rank_anova`'s order. In regression it is forward least
    squares, which stops by penalized likelihood, and ignores `shrinkage` and `max_columns`.
    """

    picks: int | None = fsevo.field(
        None, "the maximum number of steps; None: 40, or 500 in regression", ge=1
    )
    shrinkage: float = fsevo.field(700.0, "the row count at which correlations are halved", ge=0)
    max_rows: int = fsevo.field(2000, "the size of the row sample", ge=2)
    max_columns: int = fsevo.field(500, "the number of top `rank_anova` columns to try", ge=1)

    def importances(self, problem: fsevo.Problem, rng: np.random.Generator) -> np.ndarray:
        if problem.target.class_count:
            return self._rank_columns(problem, self.max_columns, rng)
        return score_screened_columns(
            problem, lambda screened: self._rank_columns(screened, screened.n_columns, rng)
        )

    def _rank_columns(
        self, problem: fsevo.Problem, max_columns: int, rng: np.random.Generator
    ) -> np.ndarray:
        relevance = compute_rank_f_statistics(problem)
        rows = sample_rows(problem, self.max_rows, rng)
        columns = select_top_columns(relevance, max_columns)
        inputs, starts = encode_inputs(problem, columns, rows)
        if problem.target.class_count:
            effects, residuals = _compute_class_effects(problem, inputs, rows, rng)
            factor = len(rows) / (len(rows) + self.shrinkage)
            steps = _select_forward(effects, residuals, factor, self.picks or _CLASSIFICATION_STEPS)
            selected = [index for index, _ in steps]
        else:
            max_steps = self.picks or _REGRESSION_STEPS
            selected = _select_by_penalized_likelihood(problem, inputs, rows, max_steps)
        selected_columns = columns[starts.searchsorted(selected, "right") - 1]
        return rank_selected_first(list(dict.fromkeys(selected_columns.tolist())), relevance)


def _select_by_penalized_likelihood(
    problem: fsevo.Problem, inputs: np.ndarray, rows: np.ndarray, max_steps: int
) -> list[int]:
    """Return the prefix of the forward least squares path with the highest penalized likelihood.

    Each input costs log(n_inputs), which is about what the best noise input gains: the risk
    inflation criterion. The (n_inputs, n_rows) `inputs` are overwritten.
    """
    target, weights = winsorize_target(problem).values[None, rows], normalize_weights(problem)[rows]
    normalize_inputs(target, weights)
    normalize_inputs(inputs, weights)
    max_steps = min(max_steps, len(rows) // _MIN_ROWS_PER_INPUT)
    selected, unexplained, criteria = [], 1.0, [0.0]
    for index, gain in _select_forward(target @ inputs.T, inputs, 1.0, max_steps):
        selected.append(index)
        unexplained = max(unexplained - gain, MIN_VARIANCE)
        residual_df, penalty = len(rows) - 1 - len(selected), len(selected) * np.log(len(inputs))
        criteria.append(-residual_df / 2 * np.log(unexplained) - penalty)
        if len(selected) - np.argmax(criteria) == _MAX_STALLED_STEPS:
            break
    return selected[: np.argmax(criteria)]


def _compute_class_effects(
    problem: fsevo.Problem, inputs: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return (n_pairs, n_inputs) differences of class means, and (n_inputs, n_rows) residuals.

    Both are of normal scores, in within-class standard deviations, so residuals have norm 1.
    """
    y, weights = problem.y[rows], normalize_weights(problem)[rows]
    scores = ndtri((compute_average_ranks(inputs) - 0.5) / len(rows))
    normalize_inputs(scores, weights)
    memberships = (y == np.unique(y)[:, None]) * weights / weights.sum()
    norms = np.sqrt(memberships.sum(axis=1, keepdims=True))
    basis = np.sqrt(memberships) / norms
    projections = basis @ scores.T
    first, second = rng.permutation(np.triu_indices(len(basis), 1), axis=1)[:, :_MAX_CLASS_PAIRS]
    differences = projections[first] / norms[first] - projections[second] / norms[second]
    scores -= projections.T @ basis
    deviations = np.sqrt(np.einsum("ij,ij->i", scores, scores) + MIN_VARIANCE)
    return differences / deviations, scores / deviations[:, None]


def _select_forward(
    effects: np.ndarray, inputs: np.ndarray, correlation_factor: float, max_steps: int
) -> Iterator[tuple[int, float]]:
    """Yield input indices greedily, each with its gain in squared Mahalanobis distance.

    The objective is the Bhattacharyya bound on the error: the sum over class pairs of
    exp(-distance² / 8). The arguments are those of `PartialCorrelations`.
    """
    correlations = PartialCorrelations(inputs, effects, correlation_factor, max_steps)
    distances = np.zeros((len(effects), 1))
    for _ in range(max_steps):
        gains = correlations.compute_gains()
        if not (has_gain := gains.any(axis=0)).any():
            break
        exponents = -(distances + gains) / 8
        largest = exponents.max(axis=0)  # SciPy's logsumexp would dominate this filter's time
        bounds = largest + np.log(np.exp(exponents - largest).sum(axis=0))
        index = int(np.where(has_gain, bounds, np.inf).argmin())
        yield index, gains[:, index].sum()
        distances += gains[:, [index]]
        correlations.add_input(index)

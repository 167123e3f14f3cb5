import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

import fsevo
from fsevo import Evaluation, Space
from fsevo_plugins._statistics.univariate import estimate_local_fdr
from fsevo_plugins._statistics.warm_up import UsesRanks
from fsevo_plugins._subset_sizes import SMALL_SUBSET_SIZE

# The loss is a smooth surrogate for these metrics, and has less variance than they have.
_SURROGATE_METRICS = ("accuracy", "balanced_accuracy", "r2")

# Selection bias lowers a squared error more than a log loss of bounded temperature.
_REGRESSION_PRIOR_FACTOR, _REGRESSION_FDR_FACTOR = 3, 1.5


class _TableStatistics(NamedTuple):
    local_fdr: np.ndarray  # (n_units,) each unit's probability of being noise
    log_sparsity: float  # log(columns / columns that are probably not noise)
    effective_rows: float  # Kish's sample size under the loss's row weights
    aspect_ratio: float  # columns / (10 rows), at most 1


def _compute_table_statistics(space: Space) -> _TableStatistics:
    problem, is_balanced = space.job.problem, fsevo.balances_classes(space.job.scoring)
    local_fdr = estimate_local_fdr(problem)
    weights = problem.target.compute_weights(problem.sample_weight, is_balanced)
    return _TableStatistics(
        -space.reduce_to_units(-local_fdr),
        math.log(len(local_fdr) / max(1, int((local_fdr < 0.5).sum()))),
        float(weights.sum() ** 2 / (weights @ weights)),
        min(1, problem.n_columns / (10 * problem.n_rows)),
    )


def _compute_size_penalty(size: int) -> float:
    """Linear up to `SMALL_SUBSET_SIZE`, then logarithmic: each of many weak columns adds little."""
    if size <= SMALL_SUBSET_SIZE:
        return size
    return SMALL_SUBSET_SIZE * (1 + math.log(size / SMALL_SUBSET_SIZE))


@fsevo.register("fitness", "margin")
@dataclass(frozen=True)
class Margin(UsesRanks):
    """A smooth loss on the out-of-fold margins, with a prior over subsets.

    If the loss is no surrogate for the metric, the metric is added, and the result must be near
    the best score.
    """

    pull: float = fsevo.field(0.2, "the weight of the filter's prior", ge=0)
    doubt: float = fsevo.field(
        0.7, "the penalty on a column's local false discovery rate; it grows with sparsity", ge=0
    )
    backing: float = fsevo.field(
        10.0, "the reward for significant columns on wide tables, where few can overfit", ge=0
    )
    parsimony: float = fsevo.field(0.0015, "the loss reduction that a column must achieve", ge=0)

    uses_loss: ClassVar[bool] = True

    def value(self, evaluation: Evaluation, units: np.ndarray, space: Space) -> float:
        job, target = space.job, space.job.problem.target
        has_loss = not math.isnan(evaluation.loss)
        size_penalty = self.parsimony * _compute_size_penalty(len(units))
        value = -size_penalty
        if has_loss:
            value = target.compute_log_likelihood(evaluation.loss + size_penalty)
        if not has_loss or job.scoring not in _SURROGATE_METRICS:
            value += evaluation.score / job.score_scale
        return value - self._compute_prior_penalty(units, space)

    def _compute_prior_penalty(self, units: np.ndarray, space: Space) -> float:
        table = space.compute_once(_compute_table_statistics)
        prior_weight, fdr_weight = self.pull, self.doubt
        if not space.job.problem.target.class_count:
            prior_weight *= _REGRESSION_PRIOR_FACTOR
            fdr_weight *= _REGRESSION_FDR_FACTOR
        noise_count = sum(table.local_fdr[units].tolist())
        signal_count = min(len(units) - noise_count, SMALL_SUBSET_SIZE)
        penalty = prior_weight * space.compute_log_prior_deficit(units)
        penalty += fdr_weight * table.log_sparsity * noise_count
        penalty -= self.backing * table.aspect_ratio * math.log1p(signal_count)
        return penalty / table.effective_rows

    def tolerance(self, space: Space) -> float:
        job = space.job
        if job.scoring in _SURROGATE_METRICS:
            return math.inf
        return job.score_scale * 0.25 / math.sqrt(job.problem.n_rows)  # half a standard error

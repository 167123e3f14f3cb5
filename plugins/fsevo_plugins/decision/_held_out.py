"""One candidate's models in the validation folds, and their predictions for held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import fsevo
from fsevo_plugins._models.calibration import compute_log_softmax, fit_calibration_slope


@dataclass(frozen=True, eq=False)
class FoldModel:
    model: Any  # fitted without `rows`
    table: fsevo.Table  # the selected columns of `rows`
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The folds' held-out rows, concatenated. Calibration and losses need a default model."""

    job: fsevo.Job
    folds: Sequence[FoldModel]

    @cached_property
    def rows(self) -> np.ndarray:
        return np.concatenate([fold.rows for fold in self.folds])

    @cached_property
    def target(self) -> fsevo.Target:
        return self.job.problem.target.take(self.rows)

    @cached_property
    def clusters(self) -> np.ndarray:
        """An index for each row. Rows of one group, and repeats of one row, share it."""
        groups = self.job.problem.groups
        return np.unique(self.rows if groups is None else groups[self.rows], return_inverse=True)[1]

    @cached_property
    def sample_weight(self) -> np.ndarray | None:
        weights = self.job.problem.sample_weight
        return None if weights is None else weights[self.rows]

    @cached_property
    def loss_weights(self) -> np.ndarray:
        """Row weights with a sum of 1, which balance the classes if the metric does."""
        is_balanced = fsevo.balances_classes(self.job.scoring)
        weights = self.target.compute_weights(self.sample_weight, is_balanced)
        return weights / weights.sum()

    @cached_property
    def calibration_slope(self) -> float:
        sample_size = 1 / (np.bincount(self.clusters, self.loss_weights) ** 2).sum()  # Kish's

        def compute_negative_log_likelihood(slope: float) -> float:
            loss = self.loss_weights @ self.compute_losses(slope)
            # `Target.compute_log_likelihood` would need the error relative to the variance.
            if not self.target.class_count:
                return sample_size / 2 * np.log(loss + np.finfo(float).tiny)
            return sample_size * loss

        return fit_calibration_slope(compute_negative_log_likelihood)

    def calibrate_models(self) -> None:
        for fold in self.folds:
            fold.model.calibration_slope = self.calibration_slope

    def compute_losses(self, slope: float) -> np.ndarray:
        """Return each row's log loss, or squared error, at this calibration slope."""
        prior, evidence = self._prior_and_evidence
        outputs, y = prior + slope * evidence, self.target.values
        if not self.target.class_count:
            return (y - outputs) ** 2
        return -compute_log_softmax(outputs)[np.arange(len(y)), y]

    def compute_standard_error(self, values: np.ndarray) -> float:
        """Return the cluster-robust standard error of `loss_weights @ values`."""
        deviations = self.loss_weights * (values - self.loss_weights @ values)
        return float(np.linalg.norm(np.bincount(self.clusters, deviations)))

    @cached_property
    def _prior_and_evidence(self) -> tuple[np.ndarray, np.ndarray]:
        priors = np.array([fold.model.prior_ for fold in self.folds])
        evidence = [fold.model.compute_evidence(fold.table) for fold in self.folds]
        return np.repeat(priors, list(map(len, evidence)), axis=0), np.concatenate(evidence)

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fsevo
lazy from fsevo.metrics import can_score_predictions
lazy from fsevo_plugins._models.kernel_ridge.models import (
    KernelRidgeClassifier,
    KernelRidgeRegressor,
)
lazy from fsevo_plugins._models.kernel_ridge.validation import ClosedFormScorer


@fsevo.register("evaluator", "kernel_ridge")
@dataclass(frozen=True)
class KernelRidgeEvaluator:
    """Closed-form cross-validation of the default model, in time that is linear in the rows."""

    exact_rows: int = fsevo.field(250, "more rows use the Nyström approximation", ge=0)
    landmarks: int = fsevo.field(
        100, "Nyström landmarks; more for subsets above half this size", ge=1
    )
    max_rows: int = fsevo.field(5000, "a larger table is scored on a subsample", ge=10)
    singles: bool = fsevo.field(True, "use float32 for exact, well-conditioned solves")

    priority: ClassVar[int] = 10
    releases_gil: ClassVar[bool] = True

    def accepts(self, job: fsevo.Job) -> bool:
        return (
            type(job.estimator) in (KernelRidgeClassifier, KernelRidgeRegressor)
            and job.estimator.calibration_slope == 1
            and not job.exact
            and can_score_predictions(job)
            and _has_disjoint_folds(job.problem)
        )

    def prepare(self, job: fsevo.Job) -> fsevo.BatchScorer:
        return ClosedFormScorer(job, self.exact_rows, self.landmarks, self.max_rows, self.singles)


def _has_disjoint_folds(problem: fsevo.Problem) -> bool:
    """Return whether each fold's training rows are distinct, and disjoint from its test rows."""
    return all(
        (counts := np.bincount(train, minlength=problem.n_rows)).max() == 1
        and not counts[test].any()
        for train, test in problem.folds
    )

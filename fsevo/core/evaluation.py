"""The input and the output of an evaluator."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fsevo.core.problem import Problem
from fsevo.core.randomness import derive_subset_seed
lazy from fsevo.core.scoring import build_scorer, estimate_score_scale

type Subset = np.ndarray  # column indices; a search passes them sorted and distinct
type Scoring = str | Callable[..., float] | None


def balances_classes(scoring: Scoring) -> bool:
    """Return whether `scoring` weighs a rare class above its fraction of the rows."""
    row_weighted = ("accuracy", "top_k_accuracy", "matthews_corrcoef", "precision")
    suffixes = ("_micro", "_weighted", "log_loss", "log_loss_score", "brier_score")
    return not (
        isinstance(scoring, str) and (scoring in row_weighted or scoring.endswith(suffixes))
    )


class Evaluation(NamedTuple):
    """One subset's cross-validated result."""

    score: float  # the metric; NaN when the subset failed
    loss: float = math.nan  # a smooth surrogate, lower is better; NaN if not computed
    error: BaseException | None = None  # why it failed


@dataclass(frozen=True, eq=False)
class Job:
    """All that determines a subset's evaluation."""

    estimator: Any  # unfitted
    problem: Problem
    scoring: Scoring = None  # None means the estimator's own `score`
    pooled: bool = False  # score all folds' predictions at once, not fold by fold
    requires_loss: bool = False
    exact: bool = False  # scores must equal scikit-learn's: no approximations
    seed: int = 0
    pos_label: Any = None  # the positive class, if the user named it or the metric needs one

    def seed_for(self, subset: Subset) -> int:
        """Return a seed that depends on the fit and the subset, not on the batch or the worker."""
        return derive_subset_seed(self.seed, subset)

    def build_scorer(self) -> Callable[..., float]:
        """Return `scoring` as a scikit-learn scorer."""
        return build_scorer(self.estimator, self.scoring, self.problem.classes, self.pos_label)

    @cached_property
    def score_scale(self) -> float:
        """The metric's approximate range, from uninformed to perfect."""
        return estimate_score_scale(self)

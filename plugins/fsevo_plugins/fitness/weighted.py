from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fsevo
from fsevo import Evaluation, Space


@fsevo.register("fitness", "weighted")
@dataclass(frozen=True)
class Weighted:
    """The weighted sum of the metric and the number of unselected columns."""

    score_weight: float = fsevo.field(1e4, "the weight of the metric")
    zero_weight: float = fsevo.field(0.5, "the weight of each unselected column")

    tasks: ClassVar = None

    def value(self, evaluation: Evaluation, units: np.ndarray, space: Space) -> float:
        unselected_count = space.n_units - len(units)
        return self.score_weight * evaluation.score + self.zero_weight * unselected_count

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import fsevo
from fsevo import Evaluation, Space


@fsevo.register("fitness", "score")
@dataclass(frozen=True)
class Score:
    """The cross-validated metric itself."""

    tasks: ClassVar = None

    def value(self, evaluation: Evaluation, units: np.ndarray, space: Space) -> float:
        return evaluation.score

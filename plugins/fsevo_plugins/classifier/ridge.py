from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
lazy from sklearn.linear_model import Ridge, RidgeClassifier

import fsevo
from fsevo_plugins.classifier._class_weights import ClassWeight


@fsevo.register("classifier", "ridge")
@dataclass(frozen=True)
class RidgeModel:
    """scikit-learn's RidgeClassifier, or Ridge."""

    alpha: float | list[float] | np.ndarray = fsevo.field(1.0, "L2 penalty")
    class_weight: ClassWeight = fsevo.field(None, '"balanced", or weights by class')

    def build(self, task: fsevo.Task) -> Any:
        return Ridge(self.alpha) if task == "regression" else RidgeClassifier(**asdict(self))

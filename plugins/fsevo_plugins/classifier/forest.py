from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
lazy from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import fsevo
from fsevo_plugins.classifier._class_weights import ClassWeight


@fsevo.register("classifier", "forest")
@dataclass(frozen=True)
class Forest:
    """scikit-learn's random forest."""

    n_estimators: int = fsevo.field(100, "number of trees")
    max_depth: int | None = fsevo.field(None, "maximum tree depth; None sets no limit")
    min_samples_leaf: int | float = fsevo.field(1, "minimum number, or fraction, of rows per leaf")
    class_weight: ClassWeight = fsevo.field(None, '"balanced", or weights by class')
    random_state: int | np.random.RandomState | None = fsevo.field(0, "seed of the trees")

    def build(self, task: fsevo.Task) -> Any:
        parameters = asdict(self)
        if task == "regression":
            del parameters["class_weight"]
            return RandomForestRegressor(**parameters)
        return RandomForestClassifier(**parameters)

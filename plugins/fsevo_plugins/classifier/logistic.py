from dataclasses import dataclass
from typing import Any, ClassVar

lazy from sklearn.linear_model import LogisticRegression

import fsevo
from fsevo_plugins.classifier._class_weights import ClassWeight


@fsevo.register("classifier", "logistic")
@dataclass(frozen=True)
class Logistic:
    """scikit-learn's LogisticRegression. Classification only."""

    C: float = fsevo.field(1.0, "inverse of the L2 penalty", gt=0)
    class_weight: ClassWeight = fsevo.field(None, '"balanced", or weights by class')
    max_iter: int = fsevo.field(1000, "maximum number of solver iterations")

    tasks: ClassVar = ("classification",)

    def build(self, task: fsevo.Task) -> Any:
        return LogisticRegression(
            alpha=1 / self.C, class_weight=self.class_weight, max_iter=self.max_iter
        )

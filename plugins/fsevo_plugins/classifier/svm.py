from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

lazy from sklearn.svm import SVC, SVR

import fsevo
from fsevo_plugins.classifier._class_weights import ClassWeight


@fsevo.register("classifier", "svm")
@dataclass(frozen=True)
class SupportVectorMachine:
    """scikit-learn's SVC, or SVR."""

    C: float = fsevo.field(1.0, "inverse of the regularisation strength")
    kernel: str | Callable = fsevo.field("rbf", '"rbf", "linear", "poly" or "sigmoid"')
    gamma: float | str = fsevo.field(
        "scale", 'kernel coefficient, "scale", or "auto" for 1 / subset size'
    )
    degree: int = fsevo.field(3, "degree of the polynomial kernel")
    class_weight: ClassWeight = fsevo.field(None, '"balanced", or weights by class')
    epsilon: float = fsevo.field(0.1, "half-width of SVR's insensitive tube")

    def build(self, task: fsevo.Task) -> Any:
        common = {"C": self.C, "kernel": self.kernel, "gamma": self.gamma, "degree": self.degree}
        if task == "regression":
            return SVR(epsilon=self.epsilon, **common)
        return SVC(class_weight=self.class_weight, **common)

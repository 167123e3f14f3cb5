from dataclasses import asdict, dataclass
from typing import Any, ClassVar

lazy from sklearn.naive_bayes import GaussianNB

import fsevo


@fsevo.register("classifier", "naive_bayes")
@dataclass(frozen=True)
class NaiveBayes:
    """scikit-learn's GaussianNB. Classification only."""

    var_smoothing: float = fsevo.field(
        1e-9, "fraction of the largest variance that is added to every variance"
    )

    tasks: ClassVar = ("classification",)

    def build(self, task: fsevo.Task) -> Any:
        return GaussianNB(**asdict(self))

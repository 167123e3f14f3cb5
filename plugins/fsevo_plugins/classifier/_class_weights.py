"""Class weights of the classifier plugins."""

from dataclasses import replace
from typing import Any, Self

import fsevo

type ClassWeight = str | dict[Any, float] | None  # as scikit-learn's `class_weight`


class MetricBalancingMixin:
    """Resolves a dataclass's field `balanced=None` from the metric."""

    balanced: bool | None

    def for_metric(self, scoring: Any) -> Self:
        if self.balanced is not None:
            return self
        return replace(self, balanced=fsevo.balances_classes(scoring))  # type: ignore[type-var]

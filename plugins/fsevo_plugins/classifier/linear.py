from dataclasses import dataclass
from typing import Any, ClassVar

import fsevo
from fsevo_plugins.classifier._class_weights import MetricBalancingMixin
lazy from fsevo_plugins._models.linear import LinearClassifier, LinearRegressor


@fsevo.register("classifier", "linear")
@dataclass(frozen=True)
class Linear(MetricBalancingMixin):
    """Regularised discriminant analysis, or ridge regression, on asinh-transformed columns."""

    ridge: float | None = fsevo.field(
        None, "L2 penalty; None is 1 for classification, 0.3 for regression", ge=1e-8
    )
    asinh_width: float | None = fsevo.field(
        None, "asinh scale in robust standard deviations; None is 2, or 4 for regression", ge=1e-8
    )
    balanced: bool | None = fsevo.field(
        None, "whether class priors are equal; None follows the metric"
    )
    calibration_slope: float = fsevo.field(
        1.0, "multiplier of the logits, or of the centred predictions", ge=1e-8
    )

    reads_any_table: ClassVar[bool] = True

    def build(self, task: fsevo.Task) -> Any:
        if task == "regression":
            # A wider asinh preserves the column tails that predict extreme target values.
            ridge, width = self.ridge or 0.3, self.asinh_width or 4.0
            return LinearRegressor(ridge, width, self.calibration_slope)
        ridge, width = self.ridge or 1.0, self.asinh_width or 2.0
        return LinearClassifier(ridge, width, self.balanced is not False, self.calibration_slope)

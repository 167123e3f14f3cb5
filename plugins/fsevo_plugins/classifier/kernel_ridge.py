from dataclasses import dataclass
from typing import Any, ClassVar

lazy from sklearn.model_selection import LeaveOneOut

import fsevo
from fsevo_plugins.classifier._class_weights import MetricBalancingMixin
lazy from fsevo_plugins._models.kernel_ridge import models

_SMALL_TABLE_MAX_ROWS = 250


@fsevo.register("classifier", "kernel_ridge")
@dataclass(frozen=True)
class KernelRidge(MetricBalancingMixin):
    """Kernel ridge regression with a Gaussian kernel on standardised columns; the default."""

    ridge: float = fsevo.field(0.2, "L2 penalty", ge=1e-8)
    gamma: float = fsevo.field(1.0, "kernel coefficient, divided by the subset size", ge=1e-8)
    linear: float | None = fsevo.field(
        None, "weight of an added linear kernel; None is 10 for regression, else 0", ge=0
    )
    balanced: bool | None = fsevo.field(
        None, "whether classes have equal total weight; None follows the metric"
    )
    intercept: bool | None = fsevo.field(
        None, "whether to fit an intercept; None fits one only for regression"
    )
    asinh_width: float | None = fsevo.field(
        None, "scale of an asinh transform against skew and outliers; None omits it", ge=1e-8
    )
    calibration_slope: float = fsevo.field(
        1.0, "multiplier of the logits, or of the centred predictions", ge=1e-8
    )

    reads_any_table: ClassVar[bool] = True

    def build(self, task: fsevo.Task) -> Any:
        linear = (10.0 if task == "regression" else 0.0) if self.linear is None else self.linear
        intercept = task == "regression" if self.intercept is None else self.intercept
        options = intercept, self.asinh_width, self.calibration_slope
        if task == "regression":
            return models.KernelRidgeRegressor(self.ridge, self.gamma, linear, *options)
        return models.KernelRidgeClassifier(
            self.ridge, self.gamma, linear, self.balanced is not False, *options
        )

    def default_cv(self, n_rows: int) -> Any:
        return LeaveOneOut() if n_rows <= _SMALL_TABLE_MAX_ROWS else None

    def default_budget(self, n_rows: int) -> int | None:
        """Double the budget on a small table, where 4,000 evaluations take about a second."""
        return 4000 if n_rows <= _SMALL_TABLE_MAX_ROWS else None

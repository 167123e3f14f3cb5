"""The incremental Cholesky factorisation behind forward selection."""

import numpy as np

MIN_VARIANCE = 1e-6  # of an input whose total variance is 1
_DUPLICATE_POWER = 15  # leaves only near-duplicates correlated; odd, to keep the sign


class PartialCorrelations:
    """Tracks what each input would add to e' R⁻¹ e, given the inputs that were added.

    R is the inputs' correlation matrix, shrunk toward the identity: a correlation r counts as
    `correlation_factor` * r, except between near-duplicates, where it is not shrunk.

    inputs : (n_inputs, n_rows), each of norm 1 or 0
    effects : (n_outputs, n_inputs), the vectors e; overwritten with their unexplained part
    capacity : the maximum number of inputs that will be added
    """

    def __init__(
        self, inputs: np.ndarray, effects: np.ndarray, correlation_factor: float, capacity: int
    ) -> None:
        self._inputs, self._effects = inputs, effects
        self._correlation_factor = correlation_factor
        self._cholesky = np.empty((capacity, len(inputs)))
        self._variances = np.ones(len(inputs))
        self._rank = 0

    def compute_gains(self, min_variance: float = MIN_VARIANCE) -> np.ndarray:
        """Return (n_outputs, n_inputs) gains, which are 0 where `min_variance` or less is left."""
        return self._effects**2 / np.where(self._variances > min_variance, self._variances, np.inf)

    def add_input(self, index: int) -> None:
        if self._variances[index] <= MIN_VARIANCE:
            return
        correlations = self._inputs @ self._inputs[index]
        # On negative bases, NumPy's power takes a scalar path that is ten times as slow.
        powers = np.copysign(abs(correlations) ** _DUPLICATE_POWER, correlations)
        factor = self._correlation_factor
        shrunk = factor * correlations + (1 - factor) * powers
        shrunk[index] = 1
        earlier, deviation = self._cholesky[: self._rank], np.sqrt(self._variances[index])
        self._cholesky[self._rank] = row = (shrunk - earlier[:, index] @ earlier) / deviation
        self._effects -= np.outer(self._effects[:, index] / deviation, row)
        self._variances -= row**2
        self._rank += 1

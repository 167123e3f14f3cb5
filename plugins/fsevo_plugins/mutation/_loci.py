"""Samples the genes to mutate."""

import numpy as np


def sample_loci(length: int, rate: float | None, rng: np.random.Generator) -> np.ndarray:
    """Return gene indices, each with probability `rate` (None: 1 / `length`).

    Draws a binomial count first, which avoids one random number per gene.
    """
    count = rng.binomial(length, 1 / max(length, 1) if rate is None else rate)
    return rng.choice(length, count, replace=False) if count else np.empty(0, dtype=np.intp)

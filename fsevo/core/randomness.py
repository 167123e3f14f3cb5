"""Seeds for subsets, and a lock around the global generator that DEAP uses."""

import random
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

_lock = threading.RLock()


def derive_subset_seed(seed: int, subset: np.ndarray) -> int:
    return zlib.crc32(np.asarray(subset, dtype="<i8").tobytes(), seed % 2**32)


@contextmanager
def deap_random(rng: np.random.Generator) -> Iterator[None]:
    """Seed the global `random` from `rng` for one block, then restore the caller's state."""
    with _lock:
        callers_state = random.getstate()
        random.seed(rng.random())
        try:
            yield
        finally:
            random.setstate(callers_state)

"""Applies DEAP's slice-swapping crossovers to NumPy genomes."""

from array import array
from collections.abc import Callable
from typing import Any

import numpy as np

import fsevo
from fsevo import Genome


def swap_slices(
    operator: Callable[..., Any], first: Genome, second: Genome, rng: np.random.Generator
) -> tuple[Genome, Genome]:
    if min(len(first), len(second)) < 2:
        return first.copy(), second.copy()
    # A NumPy slice is a view, which DEAP's swap would corrupt; an `array.array` slice is a copy.
    typecode = "B" if first.dtype == bool else first.dtype.char
    with fsevo.deap_random(rng):
        children = operator(array(typecode, first.tobytes()), array(typecode, second.tobytes()))
    return np.frombuffer(children[0], first.dtype), np.frombuffer(children[1], first.dtype)

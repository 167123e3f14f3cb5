"""Termination criteria."""

import time
from dataclasses import dataclass, field
from numbers import Real

from fsevo.core.errors import InputError
from fsevo.core.inputs import validate_count

DEFAULT_MAX_EVALUATIONS = 2000
_MAX_STALE_GENERATIONS = 15


@dataclass
class Budget:
    """The limits on a search, and its progress toward each."""

    max_evaluations: int | None
    generations: int | None
    max_time: float | None
    patience: int | None
    started: float = field(default_factory=time.monotonic)
    generation: int = -1  # the first population is generation 0
    evaluations: int = 0
    last_improvement: int = 0
    last_new_subset: int = 0

    def __post_init__(self) -> None:
        validate_count("max_evaluations", self.max_evaluations)
        validate_count("patience", self.patience)
        seconds = self.max_time
        if seconds is not None and not (isinstance(seconds, Real) and float(seconds) > 0):
            raise InputError(f"max_time={seconds!r} must be a number of seconds above 0.")

    @property
    def is_unlimited(self) -> bool:
        return {self.max_evaluations, self.generations, self.max_time, self.patience} == {None}

    @property
    def deadline(self) -> float | None:
        return None if self.max_time is None else self.started + self.max_time

    def begin_search(self) -> None:
        """Count at most half of `max_time` for filtering and compiling, which can't be stopped."""
        if self.max_time is not None:
            self.started = max(self.started, time.monotonic() - self.max_time / 2)

    def end_generation(self, evaluations: int, has_improved: bool) -> None:
        self.generation += 1
        if has_improved:
            self.last_improvement = self.generation
        if evaluations > self.evaluations:
            self.last_new_subset = self.generation
        self.evaluations = evaluations

    def get_used_fraction(self) -> float:
        """Return the progress toward the nearest fixed limit, from 0 to 1."""
        usage = [
            (self.evaluations, self.max_evaluations),
            (self.generation, self.generations),
            (time.monotonic() - self.started, self.max_time),
        ]
        return min(1.0, max((used / limit for used, limit in usage if limit), default=0.0))

    def get_stop_reason(self) -> str | None:
        if self.evaluations == self.max_evaluations:
            return "max_evaluations"
        if self.deadline is not None and time.monotonic() >= self.deadline:
            return "max_time"
        if self.generations is not None and self.generation >= self.generations:
            return "generations"
        if self.patience is not None and self.generation - self.last_improvement >= self.patience:
            return "patience"
        if (
            self.generations is None
            and self.generation - self.last_new_subset >= _MAX_STALE_GENERATIONS
        ):
            return "no_new_subsets"
        return None

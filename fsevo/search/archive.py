"""Every subset scored so far: the cache, the history and the result."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fsevo.core.evaluation import Evaluation


class Entry(NamedTuple):
    units: np.ndarray
    size: int  # in columns
    evaluation: Evaluation
    value: float  # the fitness; minus infinity for a failure


def _get_sort_key(entry: Entry) -> tuple[float, int]:
    return entry.value, -entry.size  # of equally fit subsets, the smaller wins


def _dominates_entry(entry: Entry, other: Entry) -> bool:
    return entry.evaluation.score >= other.evaluation.score and _get_sort_key(
        entry
    ) >= _get_sort_key(other)


class Archive:
    """Entries by subset. `best` is the fittest of those within `tolerance` of the top score."""

    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance
        self._nondominated: list[Entry] = []  # on score and fitness
        self._entries: dict[bytes, Entry] = {}
        self.best: Entry | None = None
        self.improvement_count = 0  # how often `best` has changed

    @staticmethod
    def make_key(units: np.ndarray) -> bytes:
        return units.astype(np.intp, copy=False).tobytes()

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, key: bytes) -> bool:
        return key in self._entries

    def __getitem__(self, key: bytes) -> Entry:
        return self._entries[key]

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def add(self, key: bytes, size: int, evaluation: Evaluation, value: float) -> None:
        entry = self._entries[key] = Entry(np.frombuffer(key, np.intp), size, evaluation, value)
        if value == -math.inf or any(
            _dominates_entry(other, entry) for other in self._nondominated
        ):
            return
        self._nondominated = [
            other for other in self._nondominated if not _dominates_entry(entry, other)
        ]
        self._nondominated.append(entry)
        best = max(self._filter_near_top(self._nondominated), key=_get_sort_key)
        self.improvement_count += best is not self.best
        self.best = best

    def _list_successful(self) -> list[Entry]:
        return [entry for entry in self if entry.value > -math.inf]

    def _filter_near_top(self, entries: list[Entry]) -> list[Entry]:
        min_score = max(each.evaluation.score for each in entries) - self._tolerance
        return [each for each in entries if each.evaluation.score >= min_score]

    def compute_front(self) -> Sequence[Entry]:
        """Return the Pareto front of size against score, smallest first."""
        front: list[Entry] = []
        for entry in sorted(
            self._list_successful(), key=lambda e: (e.size, -e.evaluation.score, -e.value)
        ):
            if not front or entry.evaluation.score > front[-1].evaluation.score:
                front.append(entry)
        return front

    def list_errors(self) -> list[BaseException]:
        return [entry.evaluation.error for entry in self if entry.evaluation.error is not None]

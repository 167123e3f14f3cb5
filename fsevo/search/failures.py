"""Distinguishes failures that would determine a search's result from those that it may skip."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from fsevo.core.constraints import Constraints
from fsevo.core.errors import InputError
from fsevo.executors.base import WorkerCrashError
from fsevo.search.archive import Archive, Entry

_MAX_SUSPECTS, _PROBE_COUNT = 3, 3

type Probe = Callable[[list[np.ndarray]], Sequence[BaseException | None]]


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether `error` is about the machine's state, on a CPU or a GPU, and not about the subset."""
    text = f"{type(error).__name__} {error}".lower().replace(" ", "")
    return isinstance(error, MemoryError) or "outofmemory" in text


def validate_failures(
    archive: Archive, constraints: Constraints, probe: Probe, get_label: Callable[[int], object]
) -> None:
    """Raise `InputError` if the estimator fails whenever some column is present, or absent.

    A suspect is confirmed by `probe`, which returns each subset's error. The probes are good
    subsets with one unit swapped, so a failure for a subset's size never implicates a column.
    """
    failed = [set(entry.units.tolist()) for entry in archive if _has_estimator_error(entry)]
    usable = [entry for entry in archive if entry.value > -np.inf]
    if not failed or not usable:
        return
    good = [set(each.units.tolist()) for each in sorted(usable, key=lambda each: -each.value)]
    in_all, in_any = set.intersection(*good), set.union(*good)
    absent = Counter(unit for units in failed for unit in in_all - units)
    present = Counter(unit for units in failed for unit in units - in_any)
    substitutes = [*(in_any - in_all), *(unit for unit, _ in present.most_common()[::-1])]

    def remove_unit(unit: int) -> Iterator[set[int]]:
        return (good[0] - {unit} | {other} for other in substitutes if other not in good[0])

    def insert_unit(unit: int) -> Iterator[set[int]]:
        for units in good:
            yield from (units - {other} | {unit} for other in units - in_all or units)

    for word, suspects, edit in ("without", absent, remove_unit), ("with", present, insert_unit):
        for unit, _ in suspects.most_common(_MAX_SUSPECTS):
            subsets = (
                np.array(sorted(each)) for each in edit(unit) if len(each) > 1 or word != "with"
            )
            probes = list(islice(filter(constraints.is_valid, subsets), _PROBE_COUNT))
            errors = probe(probes)
            if errors and all(map(_is_estimator_error, errors)):
                column = get_label(int(constraints.members[constraints.starts[unit]]))
                remedy = "Name it in include" if word == "without" else "Convert or drop it"
                cause = f"{type(errors[0]).__name__}: {errors[0]}".splitlines()[0]
                raise InputError(
                    f"The estimator fails on every subset {word} column {column!r}, which would "
                    f"decide the result. {remedy}, or change the estimator. ({cause})"
                ) from errors[0]


def _has_estimator_error(entry: Entry) -> bool:
    return _is_estimator_error(entry.evaluation.error)


def _is_estimator_error(error: BaseException | None) -> bool:
    # A journal replays an error as a RuntimeError whose text starts with the original type.
    return error is not None and WorkerCrashError.__name__ not in f"{type(error)}{error}"

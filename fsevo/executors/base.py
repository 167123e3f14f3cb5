"""The executor protocol, which the search and the assessment depend on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, runtime_checkable

type BatchFunction = Callable[[Sequence[Any]], list[Any]]
type IndexedResults = Iterator[tuple[Sequence[int], list[Any]]]


@dataclass(frozen=True)
class Crashed:
    """The result of an item that crashed its worker twice."""

    reason: str


class WorkerCrashError(RuntimeError):
    """The error of a subset whose result is `Crashed`."""


@runtime_checkable
class Executor(Protocol):
    """A reentrant context manager that runs batches. The outermost exit stops the workers."""

    @property
    def workers(self) -> int: ...

    def __enter__(self) -> Self: ...

    def __exit__(self, *exception: object) -> None: ...

    def map(
        self,
        function: BatchFunction,
        items: Sequence[Any],
        *,
        releases_gil: bool = False,
        deadline: float | None = None,
    ) -> IndexedResults:
        """Call `function` on chunks of `items`, and yield (indices, results) in completion order.

        `function` holds the data, and is sent to each worker once for consecutive calls. At
        `deadline` (a `time.monotonic` value) the iterator ends, even if chunks are still running.
        """

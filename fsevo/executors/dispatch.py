"""The loop that assigns chunks to workers, retries failed chunks and enforces the deadline."""

import logging
import math
import threading
import time
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Self

from fsevo.executors.base import BatchFunction, Crashed, IndexedResults
from fsevo.executors.chunking import ChunkSizeEstimator
from fsevo.executors.payload import ChunkResult, Outcome, TaskPayload, WorkerChannel, WorkerFailure
from fsevo.executors.thread_limits import limit_native_threads
from fsevo.executors.threads import ThreadChannel, raise_if_cancelled

log = logging.getLogger(__name__)

MAX_RETRIES = 20  # of a chunk whose workers fail before they start it
POLL_SECONDS = 0.05  # the interval between checks for newly ready workers


@dataclass
class Workload:
    """The state that consecutive `map` calls with the same function share."""

    payload: TaskPayload
    estimator: ChunkSizeEstimator = field(default_factory=ChunkSizeEstimator)
    start_time: float = field(default_factory=time.monotonic)
    has_crashed: bool = False  # if so, it must not run in the caller's process


@dataclass(frozen=True)
class MapRequest:
    workload: Workload
    items: Sequence[Any]
    releases_gil: bool
    deadline: float

    @property
    def remaining_seconds(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def estimated_seconds(self) -> float | None:
        return self.workload.estimator.estimate_seconds(len(self.items))

    def compute_chunk_size(
        self, pending_count: int, worker_count: int, min_chunk_seconds: float
    ) -> int:
        max_chunk_seconds = max(self.remaining_seconds / 4, 1e-3)
        return self.workload.estimator.compute_chunk_size(
            len(self.items), pending_count, worker_count, min_chunk_seconds, max_chunk_seconds
        )


class Dispatcher:
    """An executor with one worker thread. Subclasses provide more channels."""

    def __init__(self) -> None:
        self._lifecycle_lock = threading.RLock()
        self._map_lock = threading.Lock()
        self._entry_count = 0
        self._exit_stack = ExitStack()
        self._workload: Workload | None = None
        self._thread_channels: list[ThreadChannel] = []

    @property
    def workers(self) -> int:
        return 1

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # clones of a selector share its workers

    def __enter__(self) -> Self:
        with self._lifecycle_lock:
            if not self._entry_count:
                with ExitStack() as stack:
                    stack.enter_context(limit_native_threads())
                    stack.callback(self._stop_workers)
                    self._start_workers()
                    self._exit_stack = stack.pop_all()
            self._entry_count += 1
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lifecycle_lock:
            self._entry_count -= 1
            if not self._entry_count:
                self._exit_stack.close()

    def map(
        self,
        function: BatchFunction,
        items: Sequence[Any],
        *,
        releases_gil: bool = False,
        deadline: float | None = None,
    ) -> IndexedResults:
        """See `Executor.map`."""
        if not self._map_lock.acquire(blocking=False):
            # The workers are in use. If by an enclosing `map`, waiting would deadlock.
            yield from Dispatcher().map(
                function, items, releases_gil=releases_gil, deadline=deadline
            )
            return
        try:
            with self:
                if self._workload is None or self._workload.payload.function is not function:
                    self._workload = Workload(TaskPayload(function))
                    self._unload_payload()
                deadline = math.inf if deadline is None else deadline
                request = MapRequest(self._workload, items, releases_gil, deadline)
                yield from self._run_request(request)
        finally:
            self._map_lock.release()

    def _start_workers(self) -> None:
        """Start the workers that are not started on demand."""

    def _stop_workers(self) -> None:
        """Stop every worker, idle or busy. A later `map` starts new ones."""
        self._workload = None
        self._unload_payload()
        while self._thread_channels:
            self._thread_channels.pop().close()

    def _unload_payload(self) -> None:
        """Discard the state that belongs to the previous workload."""

    def _select_channels(self, request: MapRequest) -> tuple[Sequence[WorkerChannel], float]:
        """Return a channel for each ready worker, and their minimum chunk duration in seconds."""
        return self._get_thread_channels(1), 0

    def _get_thread_channels(self, count: int) -> Sequence[WorkerChannel]:
        missing_count = count - len(self._thread_channels)
        self._thread_channels += [ThreadChannel() for _ in range(missing_count)]
        return self._thread_channels[:count]

    def _compute_chunk_size(
        self, request: MapRequest, pending_count: int, worker_count: int, min_chunk_seconds: float
    ) -> int:
        is_serial_kernel = request.releases_gil and self.workers == 1
        is_first_chunk = not request.workload.estimator.chunk_count
        if is_serial_kernel and is_first_chunk and request.deadline == math.inf:
            return pending_count  # this may be the only batch, and splitting it adds overhead
        return request.compute_chunk_size(pending_count, worker_count, min_chunk_seconds)

    def _run_request(self, request: MapRequest) -> IndexedResults:
        workload = request.workload
        outcomes: SimpleQueue[tuple[range, Outcome]] = SimpleQueue()
        pending = deque([range(len(request.items))] if len(request.items) else [])
        running: dict[range, WorkerChannel] = {}
        crash_counts: Counter[range] = Counter()
        retry_counts: Counter[int] = Counter()

        def put_outcome(indices: range, outcome: Outcome) -> None:
            outcomes.put((indices, outcome))

        try:
            while (pending or running) and request.remaining_seconds > 0:
                raise_if_cancelled()
                channels, min_chunk_seconds = self._select_channels(request)
                for channel in (Counter(channels) - Counter(running.values())).elements():
                    if not pending:
                        break
                    size = self._compute_chunk_size(
                        request, sum(map(len, pending)), len(channels), min_chunk_seconds
                    )
                    span = pending.popleft()
                    if span[size:]:
                        pending.appendleft(span[size:])
                    running[indices := span[:size]] = channel
                    chunk = request.items[indices.start : indices.stop]
                    channel.submit_chunk(workload.payload, chunk, partial(put_outcome, indices))
                try:
                    # A signal interrupts this wait, even while a worker is blocked in native code.
                    indices, outcome = outcomes.get(timeout=POLL_SECONDS)
                except Empty:
                    continue
                del running[indices]
                match outcome:
                    case ChunkResult(results, seconds):
                        workload.estimator.record_chunk(len(indices), seconds)
                        yield indices, results
                    case WorkerFailure(reason, was_executing=False):
                        pending.appendleft(indices)
                        retry_counts[indices.start] += 1
                        if retry_counts[indices.start] > MAX_RETRIES:
                            raise ConnectionError(
                                f"Workers repeatedly fail before they start a task ({reason}). "
                                "Each holds a copy of the data: use fewer workers or more memory."
                            )
                    case WorkerFailure(reason):
                        workload.has_crashed = True
                        crash_counts[indices] += 1
                        if crash_counts[indices] < 2:
                            log.info("Retrying %d item(s) individually: %s.", len(indices), reason)
                            pending.extendleft(range(i, i + 1) for i in reversed(indices))
                        else:
                            log.warning("One item is recorded as failed: %s twice.", reason)
                            yield indices, [Crashed(f"{reason} twice")]
                    case BaseException():
                        raise outcome
        finally:
            if running:
                self._stop_workers()

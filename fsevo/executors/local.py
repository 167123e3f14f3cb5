"""The executor for this machine's cores."""

import logging
import math
import multiprocessing
import time
from collections.abc import Sequence
from typing import Any

import cloudpickle
import numpy as np
import psutil
from joblib import cpu_count

from fsevo.core.errors import InputError
from fsevo.executors.dispatch import Dispatcher, MapRequest
from fsevo.executors.payload import TaskPayload, WorkerChannel
from fsevo.executors.processes import ProcessChannel

log = logging.getLogger(__name__)

# A map gets one thread for each multiple of this duration, which is the GIL's switch interval.
# With less work, a thread can lose more to GIL contention than it gains.
MIN_SECONDS_PER_THREAD = 0.005
MIN_THREAD_CHUNK_SECONDS = 0.001
MIN_PROCESS_CHUNK_SECONDS = 0.02
PROCESS_STARTUP_SECONDS = 1.5  # the approximate import time of a new process
PROCESS_START_DELAY = 0.1  # seconds that a workload runs before processes are started
IN_PROCESS_DURATION = 20.0  # seconds after which a process also replaces the worker thread


class LocalExecutor(Dispatcher):
    """Runs batches on `n_jobs` cores. None is one, -1 is all, -2 is all but one.

    A function that releases the GIL runs on threads. Any other starts in this process, and worker
    processes join once they have loaded it, so a short fit never waits for them.
    """

    def __init__(self, n_jobs: int | None = None) -> None:
        super().__init__()
        if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
            raise InputError(f"n_jobs={n_jobs!r} is not a number of cores. Use 1 or more, or -1.")
        self.n_jobs = n_jobs
        count = int(n_jobs or 1)
        self._worker_count = count if count > 0 else max(cpu_count() + 1 + count, 1)
        self._process_channels: list[ProcessChannel] = []
        self._unload_payload()

    @property
    def workers(self) -> int:
        return self._worker_count

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.n_jobs,)

    def __repr__(self) -> str:
        return f"LocalExecutor(n_jobs={self.n_jobs})"

    def _unload_payload(self) -> None:
        self._serialized_payload: bytes | None = None
        # A daemon process, such as a worker of `multiprocessing.Pool`, can't have children.
        self._max_processes = 0 if multiprocessing.current_process().daemon else self.workers
        for channel in self._process_channels:
            channel.load_future = None

    def _stop_workers(self) -> None:
        while self._process_channels:
            self._process_channels.pop().close()
        super()._stop_workers()

    def _compute_chunk_size(
        self, request: MapRequest, pending_count: int, worker_count: int, min_chunk_seconds: float
    ) -> int:
        if not request.releases_gil:  # reserve items for the processes that are still loading
            worker_count = max(worker_count, self._max_processes)
        return super()._compute_chunk_size(request, pending_count, worker_count, min_chunk_seconds)

    def _select_channels(self, request: MapRequest) -> tuple[Sequence[WorkerChannel], float]:
        workload, estimated_seconds = request.workload, request.estimated_seconds
        if request.releases_gil:
            thread_count = self.workers
            if estimated_seconds is not None:
                thread_count = min(thread_count, int(estimated_seconds / MIN_SECONDS_PER_THREAD))
            return self._get_thread_channels(max(thread_count, 1)), MIN_THREAD_CHUNK_SECONDS
        elapsed = time.monotonic() - workload.start_time
        time_limit = request.deadline - workload.start_time
        # Only a process can be stopped inside a solver, so a time limit requires one.
        needs_isolation = (
            workload.has_crashed or 2 * PROCESS_STARTUP_SECONDS <= time_limit < math.inf
        )
        if needs_isolation:
            process_count = self.workers
        elif self.workers == 1 or elapsed < PROCESS_START_DELAY:
            process_count = 0
        elif estimated_seconds is not None and estimated_seconds < MIN_PROCESS_CHUNK_SECONDS:
            return super()._select_channels(request)
        else:
            process_count = self.workers if elapsed > IN_PROCESS_DURATION else self.workers - 1
        channels = self._get_ready_processes(workload.payload, process_count)
        if needs_isolation and self._max_processes:
            uses_thread = not (channels or workload.has_crashed) and elapsed >= time_limit / 2
        else:
            uses_thread = len(channels) < self.workers
        if uses_thread:
            channels = [*self._get_thread_channels(1), *channels]
        return channels, MIN_PROCESS_CHUNK_SECONDS

    def _get_ready_processes(self, payload: TaskPayload, process_count: int) -> list[WorkerChannel]:
        """Keep `process_count` processes running, and return those that have loaded `payload`."""
        if not (process_count and self._max_processes):
            return []
        try:
            if self._serialized_payload is None:
                self._serialized_payload = cloudpickle.dumps(payload)
                # A worker holds two copies of the data while it loads, plus working memory.
                capacity = psutil.virtual_memory().available // (3 * len(self._serialized_payload))
                if capacity < process_count:
                    log.warning("Available memory limits the worker processes to %d.", capacity)
                self._max_processes = min(self._max_processes, capacity)
            for channel in [channel for channel in self._process_channels if channel.is_broken]:
                log.warning("Replacing a worker process that died.")
                self._process_channels.remove(channel)
                channel.close()
            missing_count = min(process_count, self._max_processes) - len(self._process_channels)
            self._process_channels += [ProcessChannel() for _ in range(missing_count)]
            ready_channels: list[WorkerChannel] = []
            for channel in self._process_channels[: self._max_processes]:
                if channel.load_future is None:
                    channel.load_payload(self._serialized_payload)
                elif channel.load_future.done():
                    channel.load_future.result()
                    ready_channels.append(channel)
        except Exception as error:
            log.warning("Using this process only, since workers can't load the task: %r", error)
            self._max_processes = 0
            return []
        return ready_channels

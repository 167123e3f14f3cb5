"""Run chunks in a loky process, which can be killed."""

import math
import os
import signal
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import cloudpickle
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, process_executor

from fsevo.executors.orphans import exit_when_orphaned
from fsevo.executors.payload import (
    OutcomeCallback,
    TaskPayload,
    WorkerFailure,
    deserialize_outcome,
    run_serialized_chunk,
)
from fsevo.executors.thread_limits import SINGLE_THREAD_ENVIRONMENT

_worker_payload: TaskPayload


class ProcessChannel:
    """A pool of one process, so that a crash identifies its chunk and breaks no other worker."""

    def __init__(self) -> None:
        self._pool = ProcessPoolExecutor(
            1,
            initializer=_initialize_worker,
            initargs=(os.getpid(),),
            env=SINGLE_THREAD_ENVIRONMENT,
        )
        self.load_future: Future[None] | None = None
        self.is_broken = False

    def load_payload(self, payload: bytes) -> None:
        try:
            self.load_future = self._pool.submit(_load_payload, payload)
        except BrokenProcessPool:
            self.is_broken = True

    def submit_chunk(
        self, payload: TaskPayload, chunk: Sequence[Any], callback: OutcomeCallback
    ) -> None:
        def report_failure(was_executing: bool) -> None:
            self.is_broken = True
            callback(WorkerFailure("a worker process died", was_executing))

        def report_outcome(future: Future[bytes]) -> None:
            if future.exception():
                report_failure(was_executing=True)
            else:
                callback(deserialize_outcome(future.result()))

        try:
            future = self._pool.submit(_run_chunk, cloudpickle.dumps(chunk))
        except BrokenProcessPool:
            report_failure(was_executing=False)
        else:
            future.add_done_callback(report_outcome)

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


def _initialize_worker(parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller handles Ctrl-C
    # loky treats 300 MB of growth as a leak, and silently restarts the worker without its payload.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
    exit_when_orphaned(parent_pid)


def _load_payload(payload: bytes) -> None:
    global _worker_payload
    _worker_payload = cloudpickle.loads(payload)


def _run_chunk(chunk: bytes) -> bytes:
    return run_serialized_chunk(lambda: _worker_payload, chunk)

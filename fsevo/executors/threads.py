"""Run chunks on a `concurrent.futures` thread that the caller can abandon."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from concurrent.futures.thread import _threads_queues
from contextvars import ContextVar, copy_context
from typing import Any

from fsevo.executors.payload import Outcome, OutcomeCallback, TaskPayload
from fsevo.executors.thread_limits import initialize_worker_thread

SHUTDOWN_TIMEOUT = 0.2  # seconds

_cancel_event: ContextVar[threading.Event | None] = ContextVar("cancel_event", default=None)


class ChunkCancelled(BaseException):
    """Unwinds an abandoned chunk at a nested `map`, such as the search of an outer fold."""


def raise_if_cancelled() -> None:
    if (event := _cancel_event.get()) and event.is_set():
        raise ChunkCancelled


class _DaemonThreadPool(ThreadPoolExecutor):
    """The base class joins its threads at exit, so a stuck solver would block Ctrl-C."""

    def _adjust_thread_count(self) -> None:
        if len(self._threads) < self._max_workers:
            # A thread inherits the daemon flag from the thread that creates it.
            starter = threading.Thread(target=super()._adjust_thread_count, daemon=True)
            starter.start()
            starter.join()
            for thread in self._threads:
                _threads_queues.pop(thread, None)  # type: ignore[attr-defined]


class ThreadChannel:
    def __init__(self) -> None:
        self._pool = _DaemonThreadPool(1, "fsevo", initialize_worker_thread)
        self._cancel_event = threading.Event()
        self._future: Future[None] | None = None

    def submit_chunk(
        self, payload: TaskPayload, chunk: Sequence[Any], callback: OutcomeCallback
    ) -> None:
        context = copy_context()

        def run_task() -> None:
            context.run(self._run_chunk, payload, chunk, callback)

        try:
            self._future = self._pool.submit(run_task)
        except RuntimeError:  # pools reject tasks once the main thread has exited
            run_task()

    def close(self) -> None:
        """A running chunk continues in the background until it returns or calls `map`."""
        self._cancel_event.set()
        is_busy = self._future is not None and wait([self._future], SHUTDOWN_TIMEOUT).not_done
        self._pool.shutdown(wait=not is_busy, cancel_futures=True)

    def _run_chunk(
        self, payload: TaskPayload, chunk: Sequence[Any], callback: OutcomeCallback
    ) -> None:
        _cancel_event.set(self._cancel_event)
        outcome: Outcome
        try:
            outcome = payload.run_chunk(chunk)
        except BaseException as error:
            outcome = error
        callback(outcome)

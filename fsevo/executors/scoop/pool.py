"""The caller's connection to the coordinator of a supervised pool."""

import itertools
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

import cloudpickle

from fsevo.core.errors import InputError
from fsevo.executors.payload import (
    Outcome,
    OutcomeCallback,
    TaskPayload,
    WorkerFailure,
    deserialize_outcome,
    serialize_payload,
)
from fsevo.executors.scoop.messages import PoolConfig
from fsevo.executors.thread_limits import SINGLE_THREAD_ENVIRONMENT

log = logging.getLogger(__name__)

SHUTDOWN_TIMEOUT = 5.0  # seconds


class SupervisedPool:
    """Starts on construction. It is the channel to every worker: SCOOP's broker assigns tasks."""

    def __init__(self, config: PoolConfig) -> None:
        self.worker_count = 0
        self.has_exited = False
        self._payload: TaskPayload | None = None
        self._task_ids = itertools.count()
        self._callbacks: dict[int, OutcomeCallback] = {}
        self._connection, child_connection = Pipe()
        with child_connection:
            arguments = str(child_connection.fileno()), str(os.getpid())
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "fsevo.executors.scoop.coordinator", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[child_connection.fileno()],
                env=os.environ | SINGLE_THREAD_ENVIRONMENT,
                start_new_session=True,  # the caller handles Ctrl-C
            )
        try:
            self._connection.send(config)
            self._connection.send(sys.path)
            while not self.worker_count:
                self._handle_message(*self._connection.recv())
        except EOFError:
            self.close()
            raise ConnectionError("The SCOOP pool exited during start-up.") from None
        except BaseException:
            self.close()
            raise
        threading.Thread(target=self._receive_messages, args=[config.timeout], daemon=True).start()

    def submit_chunk(
        self, payload: TaskPayload, chunk: Sequence[Any], callback: OutcomeCallback
    ) -> None:
        task_id = next(self._task_ids)
        self._callbacks[task_id] = callback
        with suppress(OSError):  # `_receive_messages` detects that the coordinator has exited
            if payload is not self._payload:
                self._connection.send(("broadcast", task_id, serialize_payload(payload)))
                self._payload = payload
            self._connection.send(("run", task_id, cloudpickle.dumps(chunk)))
        if self.has_exited:
            self._fail_pending_tasks()

    def close(self) -> None:
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(SHUTDOWN_TIMEOUT)
        if self._process.returncode is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def _receive_messages(self, timeout: float) -> None:
        with suppress(EOFError, OSError):
            while self._connection.poll(2 * timeout):
                self._handle_message(*self._connection.recv())
            self._process.kill()  # its heartbeat has stopped
        self.has_exited = True
        self._fail_pending_tasks()

    def _handle_message(self, *message: Any) -> None:
        match message:
            case "completed", task_id, outcome:
                self._complete_task(task_id, deserialize_outcome(outcome))
            case "failed", task_id, failure:
                self._complete_task(task_id, failure)
            case "worker_count", worker_count:
                self.worker_count = worker_count
            case "started", counts:
                self.worker_count = sum(counts.values())
                summary = ", ".join(f"{count} on {host}" for host, count in counts.items())
                log.info("SCOOP workers: %s.", summary)
            case "warning", text:
                log.warning("%s", text)
            case "input_error", text:
                raise InputError(text)

    def _complete_task(self, task_id: int, outcome: Outcome) -> None:
        # A task is reported twice if its worker dies just after it sends the result.
        if callback := self._callbacks.pop(task_id, None):
            callback(outcome)

    def _fail_pending_tasks(self) -> None:
        for task_id in list(self._callbacks):
            self._complete_task(task_id, WorkerFailure("the pool exited", was_executing=False))

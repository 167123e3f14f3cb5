"""One SCOOP worker process, and the checks that distinguish a failed worker from a slow one."""

import multiprocessing
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
from scoop import futures

from fsevo.executors.orphans import call_when_orphaned
from fsevo.executors.payload import WorkerFailure
from fsevo.executors.scoop import task
from fsevo.executors.scoop.messages import HANG_TIMEOUT_FACTOR, AgentConfig, CurveKeys
from fsevo.executors.scoop.sockets import connect_to_broker

CONNECTING, IDLE, BUSY = range(3)
MIN_PROGRESS_CPU_SECONDS = 0.1  # more than a blocked process uses

# The agent is single-threaded and has not called BLAS, so forking is safe, and shares its imports.
_fork_context = multiprocessing.get_context("fork")


class Worker:
    def __init__(self, name: str, config: AgentConfig) -> None:
        self.name = name
        self._config = config
        self._state = _fork_context.RawValue("b", CONNECTING)
        self._process = _fork_context.Process(target=self._serve_tasks, args=(os.getpid(),))
        self._process.start()
        self._monitor = psutil.Process(self._process.pid)
        self._cpu_seconds = 0.0
        self._last_runnable_time = self._last_progress_time = time.monotonic()

    @property
    def is_connected(self) -> bool:
        return bool(self._state.value != CONNECTING)

    def detect_failure(self) -> WorkerFailure | None:
        """Return the failure if the process has exited, is stopped or hangs; otherwise None."""
        is_busy, timeout, now = self._state.value == BUSY, self._config.timeout, time.monotonic()
        if (exit_code := self._process.exitcode) is not None:
            cause = signal.strsignal(-exit_code) if exit_code < 0 else f"exit code {exit_code}"
            return WorkerFailure(f"died ({cause})", is_busy)
        with suppress(psutil.NoSuchProcess):
            if self._monitor.status() != psutil.STATUS_STOPPED:
                self._last_runnable_time = now
            if not is_busy:
                self._last_progress_time = now
            elif now - self._last_progress_time > timeout:
                process_tree = [self._monitor, *self._monitor.children(recursive=True)]
                cpu_seconds = sum(sum(process.cpu_times()[:4]) for process in process_tree)
                if abs(cpu_seconds - self._cpu_seconds) > MIN_PROGRESS_CPU_SECONDS:
                    self._cpu_seconds, self._last_progress_time = cpu_seconds, now
        if now - self._last_runnable_time > timeout:
            return WorkerFailure("was stopped", is_busy)
        if now - self._last_progress_time > HANG_TIMEOUT_FACTOR * timeout:
            reason = f"hung (no CPU use in {HANG_TIMEOUT_FACTOR} times executor.timeout)"
            return WorkerFailure(reason, is_busy)
        return None

    def kill_process_group(self) -> None:
        """Kill the worker and any processes that its estimator has started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._monitor.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join(1)

    def _serve_tasks(self, agent_pid: int) -> None:
        os.setpgid(0, 0)
        call_when_orphaned(agent_pid, self._kill_self)
        task.task_context = self._mark_busy
        config = self._config
        connect_to_broker(
            self.name,
            config.address,
            config.ports,
            CurveKeys(*config.keys),
            config.timeout,
            on_connect=self._mark_idle,
            on_disconnect=self._kill_self,
        )
        futures._startup(None)

    @contextmanager
    def _mark_busy(self) -> Iterator[None]:
        self._state.value = BUSY
        yield
        self._mark_idle()

    def _mark_idle(self) -> None:
        self._state.value = IDLE

    def _kill_self(self) -> None:
        if self.is_connected:
            self._mark_idle()  # so that the exit is not attributed to its chunk
        os.killpg(0, signal.SIGKILL)

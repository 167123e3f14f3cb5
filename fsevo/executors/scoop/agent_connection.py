"""The coordinator's connection to one host's agent."""

import math
import os
import shlex
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from typing import IO, Any

from fsevo.executors.payload import WorkerFailure
from fsevo.executors.scoop.hosts import Host
from fsevo.executors.scoop.messages import (
    STARTUP_TIMEOUT_FACTOR,
    AgentConfig,
    PoolConfig,
    decode_message,
    encode_message,
    get_package_versions,
)
from fsevo.executors.thread_limits import SINGLE_THREAD_ENVIRONMENT


def build_agent_command(host: Host, config: PoolConfig) -> list[str]:
    """The command contains no secret: the keys are sent on standard input."""
    python = sys.executable if host.is_local else config.python
    variables = [f"{name}={value}" for name, value in SINGLE_THREAD_ENVIRONMENT.items()]
    command = ["env", *variables, python, "-Pu", "-m", "fsevo.executors.scoop.agent"]
    if host.is_local:
        return command
    seconds = math.ceil(config.timeout)
    # There is no terminal for prompts, so an unknown host key or a missing login key is an error.
    options = "BatchMode=yes", f"ConnectTimeout={seconds}", f"ServerAliveInterval={seconds}"
    flags = [argument for option in options for argument in ("-o", option)]
    return [*config.ssh_command, "-T", *flags, host.name, shlex.join(command)]


class AgentConnection:
    def __init__(self, host: Host, config: PoolConfig, worker_name_prefix: str) -> None:
        self.host, self.worker_name_prefix = host, worker_name_prefix
        self.handshake: dict[str, Any] = {}
        self.connected_count = 0  # workers that are connected to the broker
        self.worker_failures: deque[tuple[str, WorkerFailure]] = deque()
        self._timeout = config.timeout
        self._last_message_time = time.monotonic()
        self._is_configured = False
        self._stderr_tail: deque[str] = deque(maxlen=3)
        self._process: subprocess.Popen[bytes] = subprocess.Popen(
            build_agent_command(host, config),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # An agent reads the coordinator's address from it, so it must not inherit the user's.
            env={name: value for name, value in os.environ.items() if name != "SSH_CONNECTION"},
        )
        self._stderr_thread = threading.Thread(
            target=self._forward_stderr, args=[self._process.stderr], daemon=True
        )
        self._stderr_thread.start()
        threading.Thread(
            target=self._receive_messages, args=[self._process.stdout], daemon=True
        ).start()

    def send_config(self, config: AgentConfig) -> None:
        self._last_message_time, self._is_configured = time.monotonic(), True
        self._send_message(config)

    def detect_failure(self) -> str | None:
        """Return the reason that the host is unusable, or None."""
        if (exit_code := self._process.poll()) is not None:
            self._stderr_thread.join(1)
            return " ".join(self._stderr_tail).rstrip(".") or f"it exited with code {exit_code}"
        timeout = self._timeout * (1 if self._is_configured else STARTUP_TIMEOUT_FACTOR)
        is_awaiting_config = self.handshake and not self._is_configured
        if time.monotonic() - self._last_message_time > timeout and not is_awaiting_config:
            return f"it did not respond for {timeout:g} s"
        return None

    def describe_version_mismatch(self) -> str | None:
        remote_versions = self.handshake["versions"]
        differences = [
            f"{package} {remote_versions.get(package)} where this machine has {local_version}"
            for package, local_version in get_package_versions().items()
            if remote_versions.get(package) != local_version
        ]
        return f"it has {', '.join(differences)}" if differences else None

    def request_shutdown(self) -> None:
        """Close the agent's standard input, which makes it kill its workers and exit."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def close(self, timeout: float) -> None:
        self.request_shutdown()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout if self._is_configured else 0)
        self._process.kill()
        self._process.wait()

    def _send_message(self, message: Any) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # `detect_failure` reports an agent that has exited
            self._process.stdin.write(encode_message(message))
            self._process.stdin.flush()

    def _receive_messages(self, stdout: IO[bytes]) -> None:
        for message in filter(None, map(decode_message, stdout)):
            self._last_message_time = time.monotonic()
            if not self.handshake:
                self.handshake = message
            else:
                self.connected_count = message["connected_count"]
                self.worker_failures.extend(
                    (name, WorkerFailure(*fields)) for name, fields in message["failures"].items()
                )
                self._send_message("ack")

    def _forward_stderr(self, stderr: IO[bytes]) -> None:
        for line in stderr:
            text = line.decode(errors="replace").rstrip()
            if self.connected_count:
                print(f"[{self.host.name}] {text}", file=sys.stderr, flush=True)
            elif text:
                self._stderr_tail.append(text.strip())

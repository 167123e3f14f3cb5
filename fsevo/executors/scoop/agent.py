"""Keep one host's workers running while the coordinator responds on standard input."""

import itertools
import os
import select
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from joblib import cpu_count

from fsevo.executors.scoop.messages import (
    CONNECT_TIMEOUT_FACTOR,
    AgentConfig,
    decode_message,
    encode_message,
    get_package_versions,
)
from fsevo.executors.scoop.worker import Worker

HEARTBEAT_SECONDS = 0.2


def main() -> None:
    writer = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # the tasks' output must not interleave with the messages
    reader = os.fdopen(os.dup(0), "rb", buffering=0)

    def send_request(message: Any, timeout: float | None) -> Any:
        """Return the coordinator's response, or None if it has exited or is unreachable."""
        try:
            writer.write(encode_message(message))
        except BrokenPipeError:
            return None
        readable, _, _ = select.select([reader], [], [], timeout)
        return decode_message(reader.readline()) if readable else None

    import_module("fsevo.selector")  # before forking, so that the workers inherit it
    handshake = {
        "versions": get_package_versions(),
        "core_count": cpu_count(),
        "coordinator_address": os.environ.get("SSH_CONNECTION", "").partition(" ")[0],
    }
    if response := send_request(handshake, None):
        supervise_workers(AgentConfig(*response), send_request)
    os._exit(0)  # the caller is waiting, and interpreter finalization is slow


def supervise_workers(config: AgentConfig, send_request: Callable[[Any, float], Any]) -> None:
    if Path(config.working_directory).is_dir():
        os.chdir(config.working_directory)
    sys.path[:] = dict.fromkeys([*config.sys_path, *sys.path])  # for the user's own modules
    names = (f"{config.worker_name_prefix}{index}" for index in itertools.count())
    workers: list[Worker] = []
    last_connected_time = time.monotonic()
    try:
        while True:
            missing_count = config.worker_count - len(workers)
            workers += [Worker(next(names), config) for _ in range(missing_count)]
            time.sleep(HEARTBEAT_SECONDS)
            failures = {}
            for worker in list(workers):
                if failure := worker.detect_failure():
                    worker.kill_process_group()
                    workers.remove(worker)
                    failures[worker.name] = failure
            connected_count = sum(worker.is_connected for worker in workers)
            if connected_count == config.worker_count or (connected_count and failures):
                last_connected_time = time.monotonic()
            elif time.monotonic() - last_connected_time > CONNECT_TIMEOUT_FACTOR * config.timeout:
                sys.exit(
                    f"its workers can't connect to {config.address} on ports {config.ports}; "
                    "open the firewall between the hosts, or set executor.address"
                )
            heartbeat = {"connected_count": connected_count, "failures": failures}
            if not send_request(heartbeat, config.timeout):
                return
    finally:
        for worker in workers:
            worker.kill_process_group()


if __name__ == "__main__":
    main()

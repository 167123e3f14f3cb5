"""Run the `fsevo` command on three ssh hosts, inject faults, and check its guarantees.

    python -m experiments.cluster

It needs root, iproute2 and an OpenSSH server, and prints "skipped" without them.
"""

import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import zmq

from experiments import hosts
from experiments.common import describe_hardware, print_table
from fsevo.executors.scoop.messages import AgentConfig, CurveKeys, decode_message

PLUGIN_PATH = Path(__file__).with_name("cluster_plugin.py").resolve()
SEARCH_OVERRIDES = [
    f"plugins=[{PLUGIN_PATH}]",
    *("classifier=blocking", "filter=anova", "cv=3", "max_evaluations=100", "assess.cv=2"),
    "report=false",
]
WORKER_COUNT = 2 * len(hosts.NAMES)
TIMEOUT = 120  # seconds

Checks = Iterator[tuple[str, bool]]


class Run:
    """An `fsevo` process. `flag` names a file that is first created in its working directory."""

    def __init__(self, directory: Path, *arguments: str, flag: str = "") -> None:
        self.directory = directory
        directory.mkdir(exist_ok=True)
        if flag:
            (directory / flag).touch()
        if arguments[:1] != ("resume",):
            arguments = (*SEARCH_OVERRIDES, "hydra.run.dir=run", *arguments)
        with (directory / "output").open("w") as output:
            command = [sys.executable, "-m", "fsevo", *arguments]
            self.process = subprocess.Popen(command, cwd=directory, stdout=output, stderr=output)

    @property
    def output(self) -> str:
        return (self.directory / "output").read_text()

    @property
    def are_all_workers_blocked(self) -> bool:
        return len(list(self.directory.glob("*.blocked"))) == WORKER_COUNT

    def wait_for_blocked_workers(self) -> dict[str, list[int]]:
        """Wait until every worker is blocked in a fit, and return each host's process ids."""
        if not wait_until(lambda: self.are_all_workers_blocked):
            sys.exit(f"The workers did not all start:\n{self.output}")
        pids = [int(file.stem) for file in self.directory.glob("*.blocked")]
        return {
            name: [pid for pid in pids if hosts.get_host_name(pid) == name] for name in hosts.NAMES
        }

    def unblock_workers(self) -> None:
        (self.directory / "block").unlink()

    def has_failed(self) -> bool:
        return self.process.wait(TIMEOUT) != 0

    def read_result(self) -> Any:
        if self.has_failed():
            sys.exit(f"The run failed:\n{self.output}")
        result = json.loads((self.directory / "run/result.json").read_text())
        keys = "selected", "search_score", "heldout_score", "n_evaluations"
        return [result[key] for key in keys], (self.directory / "run/history.csv").read_text()


def wait_until(condition: Callable[[], object], timeout: float = TIMEOUT) -> bool:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def list_processes() -> list[dict[str, Any]]:
    """Return the PID namespace's processes, except this script and the ssh servers."""
    processes = [
        process.info for process in psutil.process_iter(["pid", "name", "status", "cmdline"])
    ]
    return [
        process
        for process in processes
        if process["pid"] != os.getpid()
        and process["status"] != psutil.STATUS_ZOMBIE
        and not process["name"].startswith("sshd")
    ]


def have_all_processes_exited() -> bool:
    return wait_until(lambda: not list_processes(), 20)


def is_client_accepted(config: AgentConfig, keys: tuple[bytes, bytes] | None) -> bool:
    """Return whether the broker replies to SCOOP's handshake from a client with `keys`."""
    with zmq.Context() as context, context.socket(zmq.DEALER) as client:
        client.linger = 0
        if keys:
            client.curve_serverkey = CurveKeys(*config.keys).broker_public.encode()
            client.curve_publickey, client.curve_secretkey = keys
        client.connect(f"tcp://{config.address}:{config.ports[0]}")
        client.send_multipart([b"I", pickle.dumps({})])
        return bool(client.poll(2000))


def list_listening_addresses(host: str) -> set[str]:
    command = ["ip", "netns", "exec", host, "ss", "-Hltn"]
    return {line.split()[3] for line in subprocess.check_output(command, text=True).splitlines()}


def check_healthy_pool(directory: Path, ssh: str, overrides: list[str], expected: Any) -> Checks:
    # Record each agent's standard input, which contains the keys.
    recording_ssh = directory / "recording_ssh"
    recording_ssh.write_text(f'#!/bin/sh\ntee {directory}/sent.$$ | {ssh} "$@"\n')
    recording_ssh.chmod(0o755)
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3)) as capture:
        capture.bind(("node1", 0))
        run = Run(directory / "healthy", *overrides, f"executor.ssh={recording_ssh}", flag="block")
        packets = []
        capture.settimeout(0.1)
        deadline = time.monotonic() + TIMEOUT
        while (
            not run.are_all_workers_blocked
            and run.process.poll() is None
            and time.monotonic() < deadline
        ):
            with suppress(TimeoutError):
                packets.append(capture.recv(2**16))
    workers = run.wait_for_blocked_workers()
    yield "a plugin file runs on two workers per host", {len(w) for w in workers.values()} == {2}
    traffic = b"".join(packets)
    yield "tasks and data are encrypted", b"MESSAGE" in traffic and b"fsevo" not in traffic
    ports = {
        address.rpartition(":")[2]
        for name in hosts.NAMES
        for address in list_listening_addresses(name)
    }
    yield "workers open no port", ports == {"22"}
    config = AgentConfig(
        *decode_message(next(directory.glob("sent.*")).read_bytes().splitlines(True)[0])
    )
    keys = CurveKeys(*config.keys)
    authorized_keys = keys.client_public.encode(), keys.client_secret.encode()
    yield "a client with the run's key is accepted", is_client_accepted(config, authorized_keys)
    yield (
        "a client with another key is rejected",
        not is_client_accepted(config, zmq.curve_keypair()),
    )
    yield "a client with no key is rejected", not is_client_accepted(config, None)
    visible_text = [
        argument for process in list_processes() for argument in process["cmdline"] or []
    ]
    run.unblock_workers()
    yield "the result equals the local run's", run.read_result() == expected
    visible_text += [run.output, (run.directory / "run/run.log").read_text()]
    yield (
        "no key is in a command line or a log",
        not any(key in "".join(visible_text) for key in keys),
    )
    yield "no process remains", have_all_processes_exited()


def check_worker_failures(directory: Path, overrides: list[str], expected: Any) -> Checks:
    run = Run(directory / "worker_failures", *overrides, flag="block")
    workers = run.wait_for_blocked_workers()
    os.kill(workers["node1"][0], signal.SIGKILL)
    os.kill(workers["node2"][0], signal.SIGSTOP)
    hosts.run_commands("ip link set node3 nomaster")  # drops packets without notifying either end
    run.unblock_workers()
    is_identical = run.read_result() == expected
    yield "the run survives a killed worker", is_identical and "node1 that died" in run.output
    yield (
        "the run survives a stopped worker",
        is_identical and "node2 that was stopped" in run.output,
    )
    yield (
        "the run survives a network partition",
        is_identical and "Lost the host node3" in run.output,
    )
    yield "no process remains, even on the partitioned host", have_all_processes_exited()
    hosts.run_commands("ip link set node3 master switch")


def check_sigkill(directory: Path, overrides: list[str], expected: Any) -> Checks:
    run = Run(directory / "killed", *overrides, flag="block")
    os.kill(run.wait_for_blocked_workers()["node1"][0], signal.SIGSTOP)
    run.process.kill()
    yield (
        "no process survives kill -9, even if stopped",
        run.has_failed() and have_all_processes_exited(),
    )
    run.unblock_workers()
    yield (
        "it resumes to the same result",
        Run(run.directory, "resume", "run").read_result() == expected,
    )


def check_error_reports(directory: Path, overrides: list[str]) -> Checks:
    run = Run(directory / "failing", *overrides, "executor.hosts=[node1 1]", flag="fail")
    has_traceback = run.has_failed() and all(
        text in run.output for text in ("injected failure", ", in fit")
    )
    yield "a worker's exception ends the run, with its traceback", has_traceback
    dist_info = directory / "old/fsevo-0.0.1.dist-info"
    dist_info.mkdir(parents=True)
    (dist_info / "METADATA").write_text("Name: fsevo\nVersion: 0.0.1\n")
    python = directory / "old_python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH={dist_info.parent} exec {sys.executable} "$@"\n')
    python.chmod(0o755)
    unusable = "executor.hosts=[closed,unknown_key,node3]", f"executor.python={python}"
    run = Run(directory / "unusable_hosts", *overrides, *unusable)
    for guarantee, message in {
        "an unreachable host is reported": "closed: ssh: connect",
        "an unknown host key is rejected": "Host key verification failed",
        "a host with another version is reported": "node3: it has fsevo 0.0.1",
    }.items():
        yield guarantee, run.has_failed() and message in run.output
    yield "no process remains after these errors", have_all_processes_exited()


def run_checks(directory: Path) -> Checks:
    ssh = hosts.start_hosts(directory)
    (directory / "hosts.txt").write_text("# two workers each\nnode[1-3] 2\n")
    overrides = [
        *("executor=scoop", f"executor.hosts={directory}/hosts.txt"),
        *(f"executor.ssh={ssh}", "executor.timeout=5"),
    ]
    expected = Run(directory / "local").read_result()
    yield from check_healthy_pool(directory, ssh, overrides, expected)
    yield from check_worker_failures(directory, overrides, expected)
    yield from check_sigkill(directory, overrides, expected)
    yield from check_error_reports(directory, overrides)


def main() -> None:
    if skip_reason := hosts.get_skip_reason():
        print(f"skipped: {skip_reason}")
        return
    hosts.enter_namespaces()
    failures = []

    def generate_rows(directory: str) -> Iterator[tuple[str, str]]:
        for guarantee, passed in run_checks(Path(directory)):
            if not passed:
                failures.append(guarantee)
            yield guarantee, "yes" if passed else "NO"

    with TemporaryDirectory() as directory:
        print_table(["guarantee", "passed"], generate_rows(directory))
        for output in Path(directory).glob("*/output") if failures else []:
            print(f"\n{output.parent.name}:\n{output.read_text()}")
    print(f"\n{describe_hardware()}")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()

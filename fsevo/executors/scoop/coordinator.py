"""The process that runs SCOOP's broker and origin, and reports the tasks of failed workers."""

import os
import pickle
import resource
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import scoop
import zmq
from scoop import _control
from scoop._types import Future

from fsevo.core.errors import InputError
from fsevo.executors.orphans import call_when_orphaned
from fsevo.executors.payload import WorkerFailure
from fsevo.executors.scoop import task
from fsevo.executors.scoop.agent_connection import AgentConnection
from fsevo.executors.scoop.messages import AgentConfig, PoolConfig
from fsevo.executors.scoop.sockets import AuthenticatedBroker, connect_to_broker

LOOPBACK = "127.0.0.1"
HEALTH_CHECK_SECONDS = 0.1
SHUTDOWN_TIMEOUT = 3.0  # seconds


class Coordinator:
    def __init__(self, caller: Connection) -> None:
        self.caller = caller
        self.config: PoolConfig = caller.recv()
        sys.path[:] = caller.recv()
        self.agents: list[AgentConnection] = []
        self.failures: dict[bytes, WorkerFailure] = {}  # by worker name, or a host's name prefix
        self.payload_key: str | None = None
        # Sending on another thread avoids a deadlock while the caller is writing to this process.
        self._sender = ThreadPoolExecutor(1)

    def notify_caller(self, *message: Any) -> None:
        self._sender.submit(self.caller.send, message)

    def start_pool(self) -> None:
        for index, host in enumerate(self.config.hosts):
            self.agents.append(AgentConnection(host, self.config, f"{index}/"))
        self.broker = AuthenticatedBroker()
        self.wait_for_agents(
            lambda agent: bool(agent.handshake), AgentConnection.describe_version_mismatch
        )
        ports = {LOOPBACK: self.broker.bind_ports(LOOPBACK)}
        configs = {}
        for agent in self.agents:
            # A host can reach the source address of its ssh connection.
            address = self.config.address or agent.handshake["coordinator_address"] or LOOPBACK
            if agent.host.is_local:
                address = LOOPBACK
            if address not in ports:
                try:
                    ports[address] = self.broker.bind_ports(address)
                except (OSError, zmq.ZMQError) as error:
                    raise InputError(
                        f"This machine can't listen on {address} for {agent.host.name} ({error}). "
                        "Set executor.address to a local address that the hosts can reach."
                    ) from None
            configs[agent] = AgentConfig(
                agent.worker_name_prefix,
                agent.host.worker_count or agent.handshake["core_count"],
                address,
                ports[address],
                self.broker.keys,
                self.config.timeout,
                str(Path.cwd()),
                sys.path,
            )
        self.broker_thread = threading.Thread(target=self.broker.run, daemon=True)
        self.broker_thread.start()
        self.origin = connect_to_broker(
            "origin", LOOPBACK, ports[LOOPBACK], self.broker.keys, self.config.timeout
        )
        self.origin.infoSocket.unsubscribe(b"")  # it needs no copy of the payload
        for agent in self.agents:
            agent.send_config(configs[agent])
        self.wait_for_agents(lambda agent: agent.connected_count == configs[agent].worker_count)
        self.notify_caller(
            "started", {agent.host.name: agent.connected_count for agent in self.agents}
        )

    def wait_for_agents(
        self,
        is_ready: Callable[[AgentConnection], bool],
        find_error: Callable[[AgentConnection], str | None] = AgentConnection.detect_failure,
    ) -> None:
        """Wait until each agent is ready or has failed, so that one error lists every failure."""
        while not all(is_ready(agent) or agent.detect_failure() for agent in self.agents):
            time.sleep(0.01)
        reasons = {
            agent: reason
            for agent in self.agents
            if (reason := agent.detect_failure() or find_error(agent))
        }
        if reasons and (self.config.requires_all_hosts or len(reasons) == len(self.agents)):
            causes = " ".join(
                f"Can't use {agent.host.name}: {reason}." for agent, reason in reasons.items()
            )
            raise InputError(
                f"{causes} A host needs non-interactive ssh, and the same packages in "
                f"{self.config.python} (executor.python). Fix it, or remove it from executor.hosts."
            )
        for agent, reason in reasons.items():
            self.remove_agent(agent, reason)

    def serve_requests(self) -> None:
        poller = zmq.Poller()
        poller.register(self.origin.socket, zmq.POLLIN)
        poller.register(self.caller.fileno(), zmq.POLLIN)
        last_check_time = 0.0
        while self.agents and self.broker_thread.is_alive():
            poller.poll(int(1000 * HEALTH_CHECK_SECONDS))
            while self.caller.poll():
                self.handle_request(*self.caller.recv())
            for future in self.origin.recvFuture():
                self.notify_caller("completed", future.id[1], future.resultValue)
            if time.monotonic() - last_check_time > HEALTH_CHECK_SECONDS:
                self.check_agents()
                self.reclaim_tasks()
                last_check_time = time.monotonic()

    def handle_request(self, kind: str, task_id: int, data: bytes) -> None:
        if kind == "broadcast":
            if self.payload_key:
                self.origin.sendVariable(self.payload_key, None)  # frees it in every worker
            self.payload_key = f"payload {task_id}"
            self.origin.sendVariable(self.payload_key, data)
        else:
            future = Future((scoop.worker, -1), task.run_chunk, self.payload_key, data)
            del _control.futureDict[future.id]  # the caller tracks the task, not SCOOP
            future.id = (scoop.worker, task_id)
            self.origin.sendFuture(future)

    def check_agents(self) -> None:
        for agent in list(self.agents):
            while agent.worker_failures:
                name, (reason, was_executing) = agent.worker_failures.popleft()
                subject = f"a worker on {agent.host.name}"
                self.failures[name.encode()] = WorkerFailure(f"{subject} {reason}", was_executing)
                self.notify_caller("warning", f"Replacing {subject} that {reason}.")
            if agent_failure := agent.detect_failure():
                self.remove_agent(agent, agent_failure)
        # Also the coordinator's heartbeat.
        self.notify_caller("worker_count", sum(agent.connected_count for agent in self.agents))

    def remove_agent(self, agent: AgentConnection, reason: str) -> None:
        self.agents.remove(agent)
        agent.close(timeout=0)
        failure = WorkerFailure(f"{agent.host.name} was lost", was_executing=False)
        self.failures[agent.worker_name_prefix.encode()] = failure
        self.notify_caller("warning", f"Lost the host {agent.host.name}: {reason}.")

    def reclaim_tasks(self) -> None:
        """Called periodically, since the broker may still receive a failed worker's messages.

        The broker's thread also mutates these collections, but each operation here is atomic.
        """
        for name in {*list(self.broker.available_workers), *list(self.broker.assigned_tasks)}:
            prefix = name[: name.index(b"/") + 1]
            if failure := self.failures.get(name) or self.failures.get(prefix):
                with suppress(ValueError):
                    self.broker.available_workers.remove(name)
                for future_id in list(future_ids := self.broker.assigned_tasks[name]):
                    future_ids.discard(future_id)
                    self.notify_caller("failed", pickle.loads(future_id)[1], failure)

    def close(self) -> None:
        for agent in self.agents:
            agent.request_shutdown()
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT
        for agent in self.agents:
            agent.close(deadline - time.monotonic())
        self._sender.shutdown()


def main(file_descriptor: str, parent_pid: str) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    call_when_orphaned(int(parent_pid), lambda: os.kill(os.getpid(), signal.SIGTERM))
    # Each worker takes two file descriptors, and the usual soft limit is 1,024.
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft_limit = max(soft_limit, min(hard_limit, 10_240))
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft_limit, hard_limit))
    coordinator = Coordinator(Connection(int(file_descriptor)))
    try:
        coordinator.start_pool()
        coordinator.serve_requests()
    except InputError as error:
        coordinator.notify_caller("input_error", str(error))
    except EOFError, ConnectionError, KeyboardInterrupt:
        pass  # the caller has closed the pool, or has exited
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        coordinator.close()
        os._exit(0)  # SCOOP's broker can't be stopped from this thread


if __name__ == "__main__":
    main(*sys.argv[1:])

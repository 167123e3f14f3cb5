"""The executor for a SCOOP pool, which it starts and supervises."""

import logging
import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from joblib import cpu_count

from fsevo.core.errors import InputError
from fsevo.executors.base import IndexedResults
from fsevo.executors.dispatch import Dispatcher, MapRequest
from fsevo.executors.payload import WorkerChannel
from fsevo.executors.scoop import external_pool
from fsevo.executors.scoop.hosts import HostSpec, resolve_hosts
from fsevo.executors.scoop.messages import PoolConfig
from fsevo.executors.scoop.pool import SupervisedPool

log = logging.getLogger(__name__)

MIN_CHUNK_SECONDS = 0.02  # amortizes a round trip through the broker
MIN_REMOTE_MAP_SECONDS = 0.05  # a shorter map that releases the GIL runs in the caller's process
MAX_RESTARTS = 3
MAX_WORKERS = 4096


class ScoopExecutor(Dispatcher):
    """Runs batches on SCOOP workers, locally or over ssh. The pool starts on first use.

    Parameters
    ----------
    workers : The total worker count. None is each host's own count, or else its cores.
    hosts : A host file, a node list such as "n[01-03]", or a list of lines such as "n1 8". None is
        the SLURM allocation, or else this machine.
    ssh : The command that connects to a host, with any options.
    python : The interpreter on the remote hosts. None is this interpreter's path.
    address : This machine's address for remote hosts. None is their ssh connection's source.
    timeout : Seconds after which an unresponsive host or a stopped worker counts as failed.
    """

    def __init__(
        self,
        workers: int | None = None,
        hosts: HostSpec = None,
        ssh: str = "ssh",
        python: str | None = None,
        address: str | None = None,
        timeout: float = 15.0,
    ) -> None:
        super().__init__()
        if workers is not None and not (isinstance(workers, int) and 0 < workers <= MAX_WORKERS):
            raise InputError(f"executor.workers={workers!r} must be 1 to {MAX_WORKERS:,}.")
        if not (isinstance(timeout, int | float) and 1 <= timeout <= 10_000):
            raise InputError(f"executor.timeout={timeout!r} must be 1 to 10,000 seconds.")
        self._settings = workers, hosts, ssh, python, address, timeout
        self._pool: SupervisedPool | None = None
        self._restart_count = 0
        self._external_payload_key: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._settings

    def __repr__(self) -> str:
        return "ScoopExecutor(workers={!r}, hosts={!r})".format(*self._settings)

    @cached_property
    def _config(self) -> PoolConfig:
        """Resolved on first use, so that a pickled selector loads without its host file."""
        workers, host_spec, ssh, python, address, timeout = self._settings
        hosts = resolve_hosts(host_spec, workers)
        command = shlex.split(str(ssh))
        if not (all(host.is_local for host in hosts) or (command and shutil.which(command[0]))):
            raise InputError(f"The command {ssh!r} was not found. Install it, or set executor.ssh.")
        return PoolConfig(hosts, command, python or sys.executable, address, timeout)

    @property
    def workers(self) -> int:
        """Before the pool starts, a host without a count is assumed to have this one's cores."""
        if worker_count := external_pool.count_workers():
            return worker_count
        if self._pool and self._pool.worker_count:
            return self._pool.worker_count
        return sum(host.worker_count or cpu_count() for host in self._config.hosts)

    def _start_workers(self) -> None:
        if external_pool.count_workers():
            external_pool.warn_once()
            return
        if os.name != "posix":
            raise InputError("executor=scoop requires Linux or macOS. Use n_jobs instead.")
        self._pool, self._restart_count = SupervisedPool(self._config), 0

    def _stop_workers(self) -> None:
        if self._pool:
            self._pool.close()
            self._pool = None
        super()._stop_workers()

    def _unload_payload(self) -> None:
        self._external_payload_key = None

    def _run_request(self, request: MapRequest) -> IndexedResults:
        if external_pool.count_workers() <= 1 or _should_run_locally(request):
            return super()._run_request(request)
        if self._external_payload_key is None:
            self._external_payload_key = external_pool.broadcast_payload(request.workload.payload)
        return external_pool.run_request(request, self._external_payload_key, MIN_CHUNK_SECONDS)

    def _select_channels(self, request: MapRequest) -> tuple[Sequence[WorkerChannel], float]:
        if external_pool.count_workers() or _should_run_locally(request):
            return super()._select_channels(request)
        if self._pool and self._pool.has_exited:
            self._pool.close()
            self._pool = None
            self._restart_count += 1
            if self._restart_count > MAX_RESTARTS:
                raise ConnectionError(
                    f"The SCOOP pool failed {self._restart_count} times. Check the hosts' memory "
                    "and network, then resume the run."
                )
            log.warning("The SCOOP pool failed. Restarting it.")
        if not self._pool:
            self._pool = SupervisedPool(self._config._replace(requires_all_hosts=False))
        return [self._pool] * self._pool.worker_count, MIN_CHUNK_SECONDS


def _should_run_locally(request: MapRequest) -> bool:
    """A compiled evaluator starts in this process, since it is often faster than a round trip."""
    is_short = (request.estimated_seconds or 0) < MIN_REMOTE_MAP_SECONDS
    return request.releases_gil and is_short and not request.workload.has_crashed

"""Resolve the hosts and their worker counts from a list, a host file or a SLURM allocation."""

import os
import re
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fsevo.core.errors import InputError

type HostSpec = str | os.PathLike[str] | Sequence[str] | None

MAX_HOSTS = 4096
_HOST_NAME = re.compile(r"\w[\w.@:%-]*", re.ASCII)  # ssh can't parse a match as an option
_RANGES = re.compile(r"\[(\d+(?:-\d+)?(?:,\d+(?:-\d+)?)*)\]")


class Host(NamedTuple):
    name: str
    worker_count: int | None  # None is one per core

    @property
    def is_local(self) -> bool:
        hostname = socket.gethostname()
        aliases = hostname, hostname.partition(".")[0], os.environ.get("SLURMD_NODENAME")
        return self.name in {"localhost", "127.0.0.1", "::1", *aliases}


def resolve_hosts(host_spec: HostSpec, total_workers: int | None) -> list[Host]:
    """Return the hosts in `host_spec`, else the SLURM allocation, else this machine."""
    if host_spec is not None:
        hosts = _parse_host_lines(_read_host_lines(host_spec))
    else:
        hosts = _parse_slurm_allocation(os.environ) or [Host("localhost", None)]
    return hosts if total_workers is None else _distribute_workers(total_workers, hosts)


def expand_node_list(node_list: str) -> list[str]:
    """Return the names in a SLURM node list, such as `n[01-03,07],gpu5`."""
    names = []
    for pattern in re.split(r",(?![^\[]*\])", node_list):
        if ranges := _RANGES.search(pattern):
            prefix, suffix = pattern[: ranges.start()], pattern[ranges.end() :]
            for span in ranges[1].split(","):
                first, _, last = span.partition("-")
                for number in range(int(first), int(last or first) + 1):
                    names += expand_node_list(prefix + str(number).zfill(len(first)) + suffix)
                    if len(names) > MAX_HOSTS:
                        raise InputError(f"{node_list!r} has over {MAX_HOSTS} hosts. List fewer.")
        elif _HOST_NAME.fullmatch(pattern):
            names.append(pattern)
        else:
            raise InputError(f"{pattern!r} is not a host name. Use the form n1 or n[01-03,07].")
    return names


def _read_host_lines(host_spec: str | os.PathLike[str] | Sequence[str]) -> list[str]:
    if not isinstance(host_spec, str | os.PathLike):
        return [str(host) for host in host_spec]
    path = Path(host_spec).expanduser()
    if os.path.isfile(path):  # noqa: PTH113 (`Path.is_file` raises on a long node list)
        return path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    if not isinstance(host_spec, str) or os.sep in host_spec or path.suffix == ".txt":
        raise InputError(f"The host file {host_spec} does not exist. Check executor.hosts.")
    return [host_spec]


def _parse_host_lines(lines: list[str]) -> list[Host]:
    counts: dict[str, int | None] = {}
    for line in lines:
        if not (entry := line.partition("#")[0].strip()):
            continue
        match = re.fullmatch(r"(\S+)(?:\s+(?:slots=)?([1-9]\d*))?", entry)
        if not match:
            raise InputError(f"The host entry {entry!r} must be a name, then a worker count.")
        for name in expand_node_list(match[1]):
            count = int(match[2]) if match[2] else None
            # As in MPI's host files, a repeated name adds workers.
            counts[name] = (counts[name] or 1) + (count or 1) if name in counts else count
    if not counts:
        raise InputError("executor.hosts lists no host. Add one, or omit the setting.")
    return [Host(*host) for host in counts.items()]


def _parse_slurm_allocation(environment: Mapping[str, str]) -> list[Host]:
    node_list = environment.get("SLURM_JOB_NODELIST") or environment.get("SLURM_NODELIST")
    if not node_list:
        return []
    names = expand_node_list(node_list)
    tasks_per_node = environment.get("SLURM_TASKS_PER_NODE")
    cpus_per_task = environment.get("SLURM_CPUS_PER_TASK")
    cpus_per_node = environment.get("SLURM_JOB_CPUS_PER_NODE")
    if cpus_per_node and not (tasks_per_node and cpus_per_task):
        counts = _decode_run_lengths(cpus_per_node)
    else:
        task_counts = _decode_run_lengths(tasks_per_node or f"1(x{len(names)})")
        counts = [task_count * int(cpus_per_task or 1) for task_count in task_counts]
    if len(counts) != len(names):
        raise InputError(
            f"SLURM lists {len(names)} nodes but CPUs for {len(counts)}. Set executor.hosts."
        )
    return [Host(*host) for host in zip(names, counts, strict=True)]


def _decode_run_lengths(text: str) -> list[int]:
    """Decode SLURM's `4(x3),2` to [4, 4, 4, 2]."""
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", text)
    return [int(value) for value, length in runs for _ in range(int(length or 1))]


def _distribute_workers(total_workers: int, hosts: list[Host]) -> list[Host]:
    """Assign workers round-robin, up to each host's own count."""
    slots = [
        host.name
        for slot_index in range(total_workers)
        for host in hosts
        if host.worker_count is None or slot_index < host.worker_count
    ][:total_workers]
    if len(slots) < total_workers:
        raise InputError(
            f"executor.workers={total_workers}, but the hosts have {len(slots)} slots. "
            "Reduce it, or omit the setting."
        )
    return [Host(host.name, slots.count(host.name)) for host in hosts if host.name in slots]

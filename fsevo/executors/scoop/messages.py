"""The control messages that a pool's processes exchange outside SCOOP."""

import json
from typing import Any, NamedTuple

from fsevo.core.versions import get_versions
from fsevo.executors.scoop.hosts import Host

# Multiples of `executor.timeout`.
CONNECT_TIMEOUT_FACTOR = 4  # for a worker to connect to the broker
HANG_TIMEOUT_FACTOR = 10  # for a worker to hold a task without using CPU time
STARTUP_TIMEOUT_FACTOR = 10  # for an agent's imports, possibly from a slow disk

_MESSAGE_PREFIX = b"fsevo-pool "  # distinguishes a message from a login script's output
_PACKAGES = "fsevo", "scoop", "cloudpickle", "numpy", "scipy", "pandas", "scikit-learn"


class PoolConfig(NamedTuple):
    """Sent by the caller to the coordinator."""

    hosts: list[Host]
    ssh_command: list[str]
    python: str
    address: str | None
    timeout: float
    requires_all_hosts: bool = True  # False on a restart, which uses the reachable hosts


class CurveKeys(NamedTuple):
    """The CURVE keys that a client of this pool needs."""

    broker_public: str
    client_public: str
    client_secret: str


class AgentConfig(NamedTuple):
    """Sent by the coordinator to an agent."""

    worker_name_prefix: str
    worker_count: int
    address: str
    ports: tuple[int, int]
    keys: CurveKeys
    timeout: float
    working_directory: str
    sys_path: list[str]


def get_package_versions() -> dict[str, str]:
    """Return the versions that must match for a pickle to load and give identical results."""
    return get_versions(*_PACKAGES)


def encode_message(message: Any) -> bytes:
    return _MESSAGE_PREFIX + json.dumps(message).encode() + b"\n"


def decode_message(line: bytes) -> Any:
    """Return the message in `line`, or None if it holds no complete message."""
    _, prefix, text = line.partition(_MESSAGE_PREFIX)
    return json.loads(text) if prefix and text.endswith(b"\n") else None

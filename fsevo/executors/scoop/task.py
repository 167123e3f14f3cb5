"""The function that SCOOP runs for each chunk."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import lru_cache

import cloudpickle
from scoop import shared

from fsevo.executors.payload import TaskPayload, run_serialized_chunk
from fsevo.executors.scoop.polling import patch_communicator
from fsevo.executors.thread_limits import limit_native_threads

patch_communicator()  # every worker imports this module to unpickle its first task

# Wraps each task. A supervised worker replaces it, to report its busy state to its agent.
task_context: Callable[[], AbstractContextManager[object]] = limit_native_threads


def run_chunk(payload_key: str, chunk: bytes) -> bytes:
    """Return the pickled outcome of `chunk`, using the payload broadcast as `payload_key`."""
    shared.getConst(payload_key, timeout=math.inf)  # this wait must not count as a hung task
    with task_context():
        return run_serialized_chunk(lambda: _load_payload(payload_key), chunk)


@lru_cache(maxsize=1)
def _load_payload(payload_key: str) -> TaskPayload:
    return cloudpickle.loads(shared.getConst(payload_key))

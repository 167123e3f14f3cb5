"""Use a pool that the user started with `python -m scoop`."""

import logging
import sys
import threading
import uuid
from functools import cache
from typing import Any

import cloudpickle

from fsevo.executors.base import IndexedResults
from fsevo.executors.dispatch import MapRequest
from fsevo.executors.payload import ChunkResult, TaskPayload, deserialize_outcome, serialize_payload

log = logging.getLogger(__name__)

ROOT_PARENT_ID = (-1, 0)  # the `parentId` of the future that runs the user's program


def count_workers() -> int:
    """Return the usable workers: 0 outside a pool, and 1 inside a task or on another thread."""
    if not getattr(sys.modules.get("scoop"), "IS_RUNNING", False):
        return 0
    from scoop import SIZE, _control

    is_root = _control.current is not None and _control.current.parentId == ROOT_PARENT_ID
    return SIZE if is_root and threading.current_thread() is threading.main_thread() else 1


@cache
def warn_once() -> None:
    if count_workers() > 1:
        log.warning(
            "Using the SCOOP pool that you started, with %d workers. It is unsupervised: fsevo "
            "doesn't encrypt it, replace its failed workers or terminate its processes.",
            count_workers(),
        )


def broadcast_payload(payload: TaskPayload) -> str:
    """Send `payload` to every worker, and return its key among SCOOP's shared constants."""
    from scoop import shared

    key = f"fsevo {uuid.uuid4()}"
    shared.setConst(**{key: serialize_payload(payload)})
    return key


def run_request(request: MapRequest, payload_key: str, min_chunk_seconds: float) -> IndexedResults:
    """Submit chunks in rounds: the root is a worker too, and can't submit while it runs a task."""
    from scoop import _control, futures

    from fsevo.executors.scoop import task

    queue, worker_count, pending = _control.execQueue, count_workers(), range(len(request.items))
    while pending and request.remaining_seconds > 0:
        submitted: dict[Any, range] = {}
        # After fast tasks, SCOOP's watermark would keep slow ones in the local queue too.
        watermark, queue.highwatermark = queue.highwatermark, 0
        while pending and len(submitted) < 8 * worker_count:
            size = request.compute_chunk_size(len(pending), worker_count, min_chunk_seconds)
            indices, pending = pending[:size], pending[size:]
            chunk = cloudpickle.dumps(request.items[indices.start : indices.stop])
            submitted[futures.submit(task.run_chunk, payload_key, chunk)] = indices
        queue.highwatermark = watermark
        # Collect the whole round before yielding, or its tasks could remain in the user's pool.
        outcomes = {
            submitted[future]: deserialize_outcome(future.resultValue)
            for future in futures.as_completed(list(submitted))
        }
        for indices, outcome in outcomes.items():
            if isinstance(outcome, BaseException):
                raise outcome
            assert isinstance(outcome, ChunkResult)
            request.workload.estimator.record_chunk(len(indices), outcome.seconds)
            yield indices, outcome.results

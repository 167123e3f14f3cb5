"""Limit BLAS and OpenMP to one thread per task, so that the summation order is reproducible."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

# For new processes, whose libraries read these variables at load time.
SINGLE_THREAD_ENVIRONMENT = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
} | {"VECLIB_MAXIMUM_THREADS": "1"}

_lock = threading.Lock()
_reference_count = 0
_blas_limit = ExitStack()


@contextmanager
def limit_native_threads() -> Iterator[None]:
    """OpenMP's limit is thread-local. BLAS's is process-wide, so it is reference-counted."""
    global _reference_count
    controller = _get_controller(len(sys.modules))
    with _lock:
        _reference_count += 1
        _blas_limit.enter_context(controller.select(user_api="blas").limit(limits=1))
    try:
        with controller.select(user_api="openmp").limit(limits=1):
            yield
    finally:
        with _lock:
            _reference_count -= 1
            if not _reference_count:
                _blas_limit.close()


def initialize_worker_thread() -> None:
    """Apply the limits to a thread that is started inside `limit_native_threads`."""
    _get_controller(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _get_controller(module_count: int) -> ThreadpoolController:
    """`module_count` is the cache key: scans take milliseconds, and only imports add libraries."""
    return ThreadpoolController()

"""Thread parallelism for the filter and the final refit, which have no subsets to distribute."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from threading import Semaphore
from typing import Any

from fsevo.executors.thread_limits import initialize_worker_thread

_thread_budget: ContextVar[tuple[int, Semaphore] | None] = ContextVar("thread_budget", default=None)


@contextmanager
def use_thread_pool(thread_count: int) -> Iterator[None]:
    """Let `side_by_side` run `thread_count` calls at once, nested calls included."""
    budget = (thread_count, Semaphore(thread_count - 1)) if thread_count > 1 else None
    token = _thread_budget.set(budget)
    try:
        yield
    finally:
        _thread_budget.reset(token)


def side_by_side[Result](work: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    """Return `list(map(work, *arguments))`, computed on the fit's `n_jobs` threads.

    It is faster only if `work` releases the GIL.
    """
    if (budget := _thread_budget.get()) is None:
        return list(map(work, *arguments, strict=False))
    (thread_count, semaphore), context = budget, copy_context()

    def run_task(*task_arguments: Any) -> Result:
        with semaphore:
            return context.copy().run(work, *task_arguments)

    pool = ThreadPoolExecutor(thread_count, "fsevo", initialize_worker_thread)
    semaphore.release()  # the caller is blocked, so a task may use its permit
    try:
        results = list(pool.map(run_task, *arguments))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    semaphore.acquire()
    return results

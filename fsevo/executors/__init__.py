"""Executors evaluate batches on threads, processes or SCOOP workers."""

import inspect
from typing import Any

from fsevo.core.errors import InputError, format_suggestion
from fsevo.executors.base import Crashed, Executor
from fsevo.executors.local import LocalExecutor
from fsevo.executors.scoop import external_pool
from fsevo.executors.scoop.executor import ScoopExecutor

__all__ = ["Crashed", "Executor", "LocalExecutor", "ScoopExecutor", "make_executor"]


def make_executor(
    executor: str | Executor = "local", n_jobs: int | None = None, **settings: Any
) -> Executor:
    """Return the named executor, not yet started. An instance is returned unchanged."""
    if isinstance(executor, Executor) and not isinstance(executor, type):
        return executor
    if executor not in ("local", "scoop"):
        hint = format_suggestion(str(executor), ["local", "scoop"])
        raise InputError(f"{executor!r} is not an executor.{hint} Choose local or scoop.")
    valid_names = inspect.signature(ScoopExecutor).parameters
    settings = {name: value for name, value in settings.items() if value is not None}
    for name in settings:
        if name not in valid_names:
            raise InputError(
                f"There is no setting executor.{name}.{format_suggestion(name, valid_names)} "
                f"Choose from {', '.join(valid_names)}."
            )
        if executor == "local" and name != "workers":
            raise InputError(f"executor.{name} requires a SCOOP pool. Add executor=scoop.")
    if executor == "scoop":
        if n_jobs not in (None, -1):
            settings.setdefault("workers", LocalExecutor(n_jobs).workers)
        return ScoopExecutor(**settings)
    n_jobs = settings.get("workers", n_jobs)
    if n_jobs is None and external_pool.count_workers() > 1:
        return ScoopExecutor()
    return LocalExecutor(n_jobs)

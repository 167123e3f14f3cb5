"""What is sent to a worker thread, process or host, and the outcomes that it returns."""

import pickle
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import cloudpickle
lazy from sklearn import config_context, get_config

from fsevo.core.errors import InputError
from fsevo.executors.base import BatchFunction


class ChunkResult(NamedTuple):
    results: list[Any]
    seconds: float | None  # None for a worker's first chunk, which includes initialization


class WorkerFailure(NamedTuple):
    reason: str
    was_executing: bool  # the worker had started the chunk, so an item may be the cause


type Outcome = ChunkResult | WorkerFailure | BaseException
type OutcomeCallback = Callable[[Outcome], None]


class TaskPayload:
    """A batch function, with the caller's thread-local scikit-learn configuration."""

    def __init__(self, function: BatchFunction) -> None:
        self.function = function
        self.sklearn_config = get_config()
        self.is_warm = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"is_warm": False}

    def run_chunk(self, chunk: Sequence[Any]) -> ChunkResult:
        was_warm, start_time = self.is_warm, time.perf_counter()
        with config_context(**self.sklearn_config):
            results = self.function(chunk)
        self.is_warm = True
        return ChunkResult(results, time.perf_counter() - start_time if was_warm else None)


class WorkerChannel(Protocol):
    """The dispatcher's connection to a worker."""

    def submit_chunk(
        self, payload: TaskPayload, chunk: Sequence[Any], callback: OutcomeCallback
    ) -> None:
        """Start running `chunk`. `callback` is called once, from any thread."""


def serialize_payload(payload: TaskPayload) -> bytes:
    try:
        return cloudpickle.dumps(payload)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"The estimator, scorer or a plugin can't be sent to workers ({error}). "
            "Create the unpicklable object on first use, or run in one process."
        ) from error
    except NameError as error:  # cloudpickle evaluates the annotations of what it serializes
        raise InputError(
            f"An annotation in the estimator, scorer or a plugin can't be evaluated ({error}), so "
            "it can't be sent to workers. Import that name with `lazy`, not under TYPE_CHECKING."
        ) from error


def run_serialized_chunk(load_payload: Callable[[], TaskPayload], chunk: bytes) -> bytes:
    """Return the pickled outcome of a pickled chunk. An exception has its traceback as a note."""
    try:
        return cloudpickle.dumps(load_payload().run_chunk(cloudpickle.loads(chunk)))
    except BaseException as error:
        note = f"Raised in a worker:\n{traceback.format_exc()}"
        try:
            picklable_error = cloudpickle.loads(cloudpickle.dumps(error))
        except Exception:  # for example, its constructor's parameters differ from its `args`
            picklable_error = RuntimeError(f"{type(error).__name__}: {error}")
        picklable_error.add_note(note)
        return cloudpickle.dumps(picklable_error)


def deserialize_outcome(outcome: bytes) -> Outcome:
    try:
        return cloudpickle.loads(outcome)
    except Exception as error:  # the dispatcher raises it, on the caller's thread
        return error

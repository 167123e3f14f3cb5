import copy
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time

import joblib
import psutil
import pytest
import sklearn
from threadpoolctl import threadpool_info, threadpool_limits

from fsevo import InputError
from fsevo.executors import Crashed, LocalExecutor, make_executor
from fsevo.executors.chunking import ChunkSizeEstimator


def get_distant_deadline():
    """Return a deadline that is never reached, but forces the use of worker processes."""
    return time.monotonic() + 3600


@pytest.mark.parametrize("n_jobs", [None, 2, 5])
@pytest.mark.parametrize("releases_gil", [False, True])
def test_map_returns_one_result_per_item(collect_results, n_jobs, releases_gil):
    def run_batch(chunk):
        return [item * item for item in chunk]

    with LocalExecutor(n_jobs) as executor:
        for size in [0, 1, 2, 7, 50, 0, *range(40, 50), 1000]:
            results = collect_results(executor, run_batch, range(size), releases_gil=releases_gil)
            assert results == run_batch(range(size))


def test_worker_that_grows_by_400_megabytes_keeps_its_state(collect_results):
    def run_batch(chunk):
        sys.allocations = [*getattr(sys, "allocations", []), b"x" * 200_000_000]
        time.sleep(0.55)  # loky measures a worker's memory at most once a second
        return [os.getpid() for _ in chunk]

    with LocalExecutor(1) as executor:
        process_ids = [
            collect_results(executor, run_batch, [0], deadline=get_distant_deadline())[0]
            for _ in range(5)
        ]
    assert process_ids == [process_ids[0]] * 5


def test_workers_matches_joblib_effective_n_jobs():
    for n_jobs in [None, 1, 3, -1, -2, -1000]:
        assert LocalExecutor(n_jobs).workers == joblib.effective_n_jobs(n_jobs)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("local", {"n_jobs": 0}, "n_jobs=0"),
        ("local", {"n_jobs": 1.5}, "n_jobs=1.5"),
        ("scop", {}, "Did you mean 'scoop'"),
        ("local", {"hosts": "a"}, "executor=scoop"),
        ("scoop", {"worker": 2}, "Did you mean 'workers'"),
        ("scoop", {"workers": 0}, "workers=0"),
        ("scoop", {"timeout": -1}, "timeout=-1"),
        (3, {}, "local or scoop"),
    ],
)
def test_make_executor_rejects_invalid_settings(name, settings, message):
    with pytest.raises(InputError, match=message):
        make_executor(name, **settings)


@pytest.mark.parametrize("name", ["local", "scoop"])
def test_deepcopy_returns_self_and_pickle_preserves_settings(name):
    executor = make_executor(name, n_jobs=3)
    assert copy.deepcopy(executor) is executor
    assert pickle.loads(pickle.dumps(executor)).workers == 3


def test_map_limits_blas_threads_and_propagates_sklearn_config(collect_results):
    def get_thread_counts():
        return {library["num_threads"] for library in threadpool_info()}

    def run_batch(chunk):
        return [(get_thread_counts(), sklearn.get_config()["working_memory"]) for _ in chunk]

    with threadpool_limits(2), sklearn.config_context(working_memory=7):
        original_counts = get_thread_counts()
        results = collect_results(LocalExecutor(2), run_batch, range(4), releases_gil=True)
        assert results == [({1}, 7)] * 4
        assert get_thread_counts() == original_counts


def test_map_runs_gil_releasing_function_concurrently(collect_results):
    barrier = threading.Barrier(2, timeout=60)
    results = collect_results(
        LocalExecutor(2), lambda _: [barrier.wait()], range(2), releases_gil=True
    )
    assert sorted(results) == [0, 1]


@pytest.mark.parametrize(("map_seconds", "expected"), [(1e-4, 1), (0.009, 1), (0.011, 2), (1, 4)])
def test_map_scales_thread_count_with_estimated_duration(
    collect_results, monkeypatch, map_seconds, expected
):
    monkeypatch.setattr(ChunkSizeEstimator, "estimate_seconds", lambda *_: map_seconds)

    def get_thread_ids(chunk):
        return [threading.get_ident()] * len(chunk)

    thread_ids = collect_results(LocalExecutor(4), get_thread_ids, range(20), releases_gil=True)
    assert len(set(thread_ids)) == expected


def test_nested_map_on_same_executor_completes(collect_results):
    executor = LocalExecutor()

    def run_batch(chunk):
        return [sum(collect_results(executor, list, range(item))) for item in chunk]

    assert collect_results(executor, run_batch, [3, 4]) == [3, 6]


def test_map_serializes_slow_function_once_for_worker_process(
    collect_results, tmp_path, is_running
):
    class BatchFunction:
        def __reduce__(self):
            with (tmp_path / "pickle_calls").open("a") as file:
                file.write("x")
            return BatchFunction, ()

        def __call__(self, chunk):
            time.sleep(0.02 * len(chunk))
            return [os.getpid()] * len(chunk)

    function, pids = BatchFunction(), set()
    with LocalExecutor(2) as executor:
        for _ in range(500):
            pids |= set(collect_results(executor, function, range(6)))
            if len(pids) > 1:
                break
        collect_results(executor, function, range(6))
    [worker_pid] = pids - {os.getpid()}
    assert (tmp_path / "pickle_calls").read_text() == "x"
    assert not is_running(worker_pid)


def test_map_runs_unpicklable_function_in_process(collect_results, caplog):
    lock = threading.Lock()
    results = collect_results(
        LocalExecutor(2), lambda _: [lock.locked()], [1], deadline=get_distant_deadline()
    )
    assert results == [False]
    assert "can't load the task" in caplog.text


def test_map_reraises_worker_exception_with_traceback(collect_results):
    def raise_error(chunk):
        raise InputError("invalid value")

    with pytest.raises(InputError) as caught:
        collect_results(LocalExecutor(), raise_error, [1], deadline=get_distant_deadline())
    assert str(caught.value) == "invalid value"
    assert "in raise_error" in caught.value.__notes__[0]


def test_map_returns_crashed_only_for_crashing_item(collect_results):
    def run_batch(chunk):
        return [os._exit(1) if item == 8 else item for item in chunk]

    results = collect_results(
        LocalExecutor(), run_batch, range(12), deadline=get_distant_deadline()
    )
    assert isinstance(results.pop(8), Crashed)
    assert results == [0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11]


def test_deadline_abandons_thread_and_skips_remaining_items(collect_results, wait_until):
    threads, release = [], threading.Event()

    def run_batch(chunk):
        threads.append(threading.current_thread())
        release.wait()
        return list(chunk)

    deadline = time.monotonic() + 0.5
    assert collect_results(LocalExecutor(), run_batch, [1, 2], deadline=deadline) == [None, None]
    release.set()
    wait_until(lambda: not any(thread.is_alive() for thread in threads))
    assert len(threads) <= 1


def test_deadline_cancels_abandoned_chunk_at_nested_map(collect_results, wait_until):
    threads = []

    def run_batch(chunk):
        threads.append(threading.current_thread())
        while True:
            collect_results(LocalExecutor(), list, [1])

    deadline = time.monotonic() + 0.5
    assert collect_results(LocalExecutor(), run_batch, [1], deadline=deadline) == [None]
    wait_until(lambda: not any(thread.is_alive() for thread in threads))


BACKGROUND_THREAD_SCRIPT = """
import threading
from fsevo.executors import LocalExecutor

def map_after_main_thread_exits():
    threading.main_thread().join()
    print([results for _, results in LocalExecutor().map(list, [7])])

list(LocalExecutor().map(list, [0]))
threading.Thread(target=map_after_main_thread_exits).start()
"""


def test_map_completes_after_main_thread_exits():
    command = [sys.executable, "-c", BACKGROUND_THREAD_SCRIPT]
    assert subprocess.check_output(command, text=True, timeout=120) == "[[7]]\n"


STUCK_SOLVER_SCRIPT = """
import os, sys, time
import numpy as np
from sklearn.svm import SVC
from fsevo.executors import LocalExecutor

def run_batch(chunk):
    rng = np.random.default_rng(0)
    print(os.getpid(), flush=True)
    SVC(kernel="linear", C=1e10).fit(rng.normal(size=(300, 5)) * 1e3, rng.integers(2, size=300))

deadline = time.monotonic() + 3600 if sys.argv[1] == "process" else None
list(LocalExecutor().map(run_batch, [1], deadline=deadline))
"""


@pytest.mark.parametrize(
    ("worker_kind", "signal_number"),
    [("thread", signal.SIGINT), ("process", signal.SIGINT), ("process", signal.SIGKILL)],
)
def test_signal_terminates_stuck_solver(worker_kind, signal_number, wait_until, is_running):
    command = [sys.executable, "-c", STUCK_SOLVER_SCRIPT, worker_kind]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as caller:
        solver = psutil.Process(int(caller.stdout.readline()))
        initial_cpu_seconds = solver.cpu_times().user
        wait_until(lambda: solver.cpu_times().user > initial_cpu_seconds + 0.2)
        caller.send_signal(signal_number)
        assert caller.wait(60) == -signal_number
    wait_until(lambda: not is_running(solver.pid))


def test_map_in_daemon_process_runs_in_process(collect_results, monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    results = collect_results(
        LocalExecutor(2), lambda _: [os.getpid()], [1], deadline=get_distant_deadline()
    )
    assert results == [os.getpid()]

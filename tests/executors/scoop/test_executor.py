import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

import fsevo
from fsevo import InputError
from fsevo.executors import Crashed, ScoopExecutor
from fsevo.registry import load_file

PLUGIN_SOURCE = """
import os
from sklearn.tree import DecisionTreeClassifier
import fsevo

class Tree(DecisionTreeClassifier):
    def fit(self, X, y):
        open(os.path.join(os.path.dirname(__file__), f"{os.getpid()}.pid"), "w").close()
        return super().fit(X, y)
"""

# A fake ssh that runs the command locally. Host `old` has another version; `down*` is unreachable.
FAKE_SSH_SCRIPT = """#!/bin/sh
echo "$@" >> {directory}/calls
for argument; do host=$command; command=$argument; done
echo "Welcome to $host"
case $host in
  down*) echo "ssh: connect to host $host port 22: Connection refused" >&2; exit 255;;
  old) export PYTHONPATH={directory}${{PYTHONPATH:+:$PYTHONPATH}};;
esac
exec sh -c "exec $command"
"""


@pytest.fixture(scope="module")
def pool():
    with ScoopExecutor(2, hosts=["localhost"], timeout=3) as executor:
        yield executor


@pytest.fixture
def ssh(tmp_path):
    (tmp_path / "fsevo-0.0.1.dist-info").mkdir()
    (tmp_path / "fsevo-0.0.1.dist-info/METADATA").write_text("Name: fsevo\nVersion: 0.0.1\n")
    script = tmp_path / "ssh"
    script.write_text(FAKE_SSH_SCRIPT.format(directory=tmp_path))
    script.chmod(0o755)
    return str(script)


def make_faulty_function(marker, inject_fault):
    """Return an identity batch function that calls `inject_fault` on the first try of item 3."""

    def run_batch(chunk):
        if 3 in chunk and not marker.exists():
            marker.write_text(str(os.getpid()))
            inject_fault()
        return list(chunk)

    return run_batch


def test_fit_with_plugin_file_matches_local_fit(pool, tmp_path):
    (tmp_path / "tree.py").write_text(PLUGIN_SOURCE)
    original_modules = set(sys.modules)
    load_file(tmp_path / "tree.py")
    [module] = [
        name for name in set(sys.modules) - original_modules if name.startswith("fsevo_file")
    ]
    X, y = make_classification(60, 12, random_state=0)
    settings = {"max_evaluations": 60, "cv": 2, "filter": "anova", "random_state": 0}
    local = fsevo.EvolutionarySelector(DecisionTreeClassifier(random_state=0), **settings).fit(X, y)
    tree = sys.modules[module].Tree(random_state=0)
    remote = fsevo.EvolutionarySelector(tree, executor=pool, **settings).fit(X, y)
    assert remote.history_.equals(local.history_)
    assert remote.front_.equals(local.front_)
    assert len({int(file.stem) for file in tmp_path.glob("*.pid")} - {os.getpid()}) == 2


def test_assess_survives_crash_on_timed_subset(pool):
    caller_pid = os.getpid()

    class CrashingTree(DecisionTreeClassifier):
        def fit(self, X, y):
            if X.shape[1] == 10:
                if os.getpid() == caller_pid:
                    pytest.fail("the crashing fit ran in the caller's process")
                os._exit(1)
            return super().fit(X, y)

    X, y = make_classification(60, 12, random_state=0)
    settings = {"max_evaluations": 10, "max_features": 3, "filter": "anova", "random_state": 0}
    local, remote = (
        fsevo.assess(
            fsevo.EvolutionarySelector(CrashingTree(), executor=executor, **settings), X, y, cv=2
        )
        for executor in ("local", pool)
    )
    assert remote.score == local.score


def test_map_loads_function_once_per_worker(pool, collect_results, tmp_path):
    class BatchFunction:
        def __setstate__(self, state):
            with (tmp_path / "loads").open("a") as file:
                print(os.getpid(), file=file)

        def __call__(self, chunk):
            return [os.getpid()] * len(chunk)

    function = BatchFunction()
    function.data = bytes(2**22)
    worker_pids = {pid for _ in range(5) for pid in collect_results(pool, function, range(8))}
    assert sorted(map(int, (tmp_path / "loads").read_text().split())) == sorted(worker_pids)


def test_map_sends_gil_releasing_function_to_workers_only_if_slow(pool, collect_results):
    def make_sleeper(seconds):
        return lambda chunk: [time.sleep(seconds) or os.getpid() for _ in chunk]

    pids = collect_results(pool, make_sleeper(0), range(3), releases_gil=True)
    assert pids[:2] == [os.getpid()] * 2
    assert collect_results(pool, make_sleeper(0.05), range(8), releases_gil=True)[-1] != os.getpid()


def test_pool_listens_only_on_loopback(pool):
    descendants = psutil.Process().children(recursive=True)
    sockets = [connection for process in descendants for connection in process.net_connections()]
    assert [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN] == ["127.0.0.1"] * 2


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGSTOP])
def test_map_retries_chunk_of_killed_or_stopped_worker(
    pool, collect_results, tmp_path, is_running, signal_number
):
    function = make_faulty_function(tmp_path / "pid", lambda: os.kill(os.getpid(), signal_number))
    assert collect_results(pool, function, range(9)) == list(range(9))
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_map_completes_after_idle_workers_are_killed(pool, collect_results, wait_until):
    wait_until(lambda: pool.workers == 2)
    for pid in set(collect_results(pool, lambda chunk: [os.getpid()], range(2))):
        os.kill(pid, signal.SIGKILL)
    assert collect_results(pool, lambda chunk: list(chunk), range(9)) == list(range(9))


def test_long_task_that_holds_gil_is_not_restarted(pool, collect_results, tmp_path):
    def run_batch(chunk):
        import ctypes

        (tmp_path / "started").touch(exist_ok=False)
        ctypes.PyDLL(None).sleep(4)
        return ["done"]

    assert collect_results(pool, run_batch, [0]) == ["done"]


def test_map_returns_crashed_only_for_crashing_item(pool, collect_results):
    results = collect_results(
        pool, lambda chunk: [os._exit(1) if n == 7 else n for n in chunk], range(9)
    )
    assert isinstance(results.pop(7), Crashed)
    assert results == [0, 1, 2, 3, 4, 5, 6, 8]


def test_map_reraises_worker_exception_with_traceback(pool, collect_results):
    class TwoArgumentError(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    def raise_error(chunk):
        raise InputError("invalid value") if chunk[0] else TwoArgumentError("this", "that")

    with pytest.raises(InputError, match=r"(?s)invalid value.*in raise_error"):
        collect_results(pool, raise_error, [True])
    with pytest.raises(RuntimeError, match="TwoArgumentError: this and that"):
        collect_results(pool, raise_error, [False])


def test_map_restarts_pool_after_coordinator_dies(pool, collect_results, tmp_path):
    function = make_faulty_function(
        tmp_path / "pid", lambda: psutil.Process().parent().parent().kill()
    )
    assert collect_results(pool, function, range(30)) == list(range(30))


def test_deadline_kills_stuck_worker(pool, collect_results, is_running):
    [worker_pid] = collect_results(pool, lambda chunk: [os.getpid()], [0])
    results = collect_results(
        pool, lambda chunk: time.sleep(600), range(2), deadline=time.monotonic() + 0.3
    )
    assert results == [None, None]
    assert not is_running(worker_pid)


def test_enter_reports_every_unusable_host(ssh, tmp_path):
    with pytest.raises(InputError) as caught, ScoopExecutor(hosts="down[1-2],old", ssh=ssh):
        pass
    for cause in ["down1: ssh: connect", "down2: ssh: connect", "old: it has fsevo 0.0.1 where"]:
        assert cause in str(caught.value)
    assert "StrictHostKeyChecking" not in (tmp_path / "calls").read_text()


def test_enter_reports_missing_ssh_command():
    with (
        pytest.raises(InputError, match="'absent' was not found"),
        ScoopExecutor(hosts="a", ssh="absent"),
    ):
        pass


def test_map_reassigns_chunks_of_lost_host(ssh, collect_results, tmp_path, caplog):
    def stop_agent():
        os.kill(os.getppid(), signal.SIGSTOP)
        time.sleep(600)

    with ScoopExecutor(hosts=["a 1", "b 1"], ssh=ssh, timeout=2) as executor:
        function = make_faulty_function(tmp_path / "pid", stop_agent)
        assert collect_results(executor, function, range(9)) == list(range(9))
        assert "Lost the host" in caplog.text


def test_map_replaces_hung_worker(collect_results, tmp_path, caplog):
    function = make_faulty_function(tmp_path / "pid", lambda: time.sleep(600))
    executor = ScoopExecutor(1, ["localhost"], timeout=2)
    assert collect_results(executor, function, range(5)) == list(range(5))
    assert "that hung" in caplog.text


STOPPED_WORKER_SCRIPT = """
import os, signal
from fsevo.executors import ScoopExecutor

def run_batch(chunk):
    open("stopped", "w").close()
    os.kill(os.getpid(), signal.SIGSTOP)

list(ScoopExecutor(2, ["localhost"]).map(run_batch, [0]))
"""


def test_sigkill_of_caller_leaves_no_process(tmp_path, wait_until, is_running):
    with subprocess.Popen([sys.executable, "-c", STOPPED_WORKER_SCRIPT], cwd=tmp_path) as caller:
        wait_until((tmp_path / "stopped").exists)
        descendants = [
            process.pid for process in psutil.Process(caller.pid).children(recursive=True)
        ]
        caller.kill()
    assert len(descendants) >= 4
    wait_until(lambda: not any(map(is_running, descendants)))

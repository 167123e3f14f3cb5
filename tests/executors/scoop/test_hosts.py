import os

import pytest

from fsevo import InputError
from fsevo.executors.scoop.hosts import expand_node_list, resolve_hosts


@pytest.fixture(autouse=True)
def environment_without_slurm(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("node_list", "expected"),
    [
        ("n[01-03,07],gpu5", ["n01", "n02", "n03", "n07", "gpu5"]),
        ("n[9-10]-ib", ["n9-ib", "n10-ib"]),
        ("r[1-2]n[1,3]", ["r1n1", "r1n3", "r2n1", "r2n3"]),
        ("me@n1", ["me@n1"]),
    ],
)
def test_expand_node_list_returns_host_names(node_list, expected):
    assert expand_node_list(node_list) == expected


def test_resolve_hosts_parses_host_file(tmp_path):
    host_file = tmp_path / "hosts"
    host_file.write_bytes(b"# rack one\r\na 4 # new\r\n\r\nb[1-2] slots=2\r\nc\r\nd\r\nd\r\n")
    expected = [("a", 4), ("b1", 2), ("b2", 2), ("c", None), ("d", 2)]
    assert resolve_hosts(host_file, None) == resolve_hosts(str(host_file), None) == expected


def test_resolve_hosts_distributes_workers_within_host_counts():
    assert resolve_hosts(None, 4) == [("localhost", 4)]
    assert resolve_hosts(["a 1", "b", "c 9"], 6) == [("a", 1), ("b", 3), ("c", 2)]
    assert resolve_hosts("a,b,c", 2) == [("a", 1), ("b", 1)]


@pytest.mark.parametrize(
    ("environment", "counts"),
    [
        ({"TASKS_PER_NODE": "2(x4),1", "CPUS_PER_TASK": "4"}, [8, 8, 8, 8, 4]),
        ({"TASKS_PER_NODE": "1(x5)", "CPUS_PER_TASK": "2", "JOB_CPUS_PER_NODE": "8(x5)"}, [2] * 5),
        ({"TASKS_PER_NODE": "1(x5)", "JOB_CPUS_PER_NODE": "6,8(x4)"}, [6, 8, 8, 8, 8]),
        ({"CPUS_PER_TASK": "3"}, [3] * 5),
        ({}, [1] * 5),
    ],
)
def test_resolve_hosts_defaults_to_slurm_allocation(monkeypatch, environment, counts):
    environment = environment | {"JOB_NODELIST": "n[01-03,07],gpu5", "D_NODENAME": "n02"}
    for name, value in environment.items():
        monkeypatch.setenv(f"SLURM_{name}".replace("_D_", "D_"), value)
    hosts = resolve_hosts(None, None)
    assert [host.worker_count for host in hosts] == counts
    assert [host.name for host in hosts if host.is_local] == ["n02"]
    assert resolve_hosts(["a"], None) == [("a", None)]


@pytest.mark.parametrize(
    ("hosts", "workers", "message"),
    [
        ("hosts.txt", None, "hosts.txt does not exist"),
        ("some/hosts", None, "does not exist"),
        (["-oProxyCommand=x"], None, "not a host name"),
        (["a;b"], None, "not a host name"),
        (["n[a-b]"], None, "not a host name"),
        (["n[1-99999999]"], None, "over 4096"),
        (["a 0"], None, "worker count"),
        (["a many"], None, "worker count"),
        (["# none"], None, "lists no host"),
        (["a 1", "b 2"], 4, "have 3 slots"),
    ],
)
def test_resolve_hosts_rejects_invalid_hosts(hosts, workers, message):
    with pytest.raises(InputError, match=message):
        resolve_hosts(hosts, workers)

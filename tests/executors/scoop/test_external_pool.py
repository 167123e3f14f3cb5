import shlex
import shutil
import subprocess
import sys

import pytest

PROGRAM = """
import os, time
from fsevo.executors import make_executor

if __name__ == "__main__":
    def run_batch(chunk):
        time.sleep(0.05 * len(chunk))
        return [(item, os.getpid(), make_executor().workers) for item in chunk]

    with make_executor("scoop") as executor:
        results = []
        while len({pid for _, pid, _ in results}) < 2:
            results = [result for _, chunk in executor.map(run_batch, range(8)) for result in chunk]
        print(sorted(item for item, _, _ in results), {count for _, _, count in results})
"""


def test_make_executor_uses_external_pool(tmp_path):
    # SCOOP's launcher listens on every interface, so it runs in a private network namespace.
    unshare_command = ["unshare", "--map-root-user", "--net", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.call([*unshare_command, "ip link set lo up"]):
        pytest.skip("can't make a network namespace")
    (tmp_path / "program.py").write_text(PROGRAM)
    scoop_command = shlex.join([sys.executable, "-m", "scoop", "--hosts", "127.0.0.1", "-n", "2"])
    process = subprocess.run(
        [*unshare_command, f"ip link set lo up && {scoop_command} program.py"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert "[0, 1, 2, 3, 4, 5, 6, 7] {1}" in process.stdout, process.stderr
    assert "It is unsupervised" in process.stderr

import os
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest

from fsevo.cli import main

SMALL_SEARCH = [
    "data.path=table.csv",
    "filter=anova",
    "algorithm.population=6",
    "max_evaluations=18",
    "max_features=3",
    "assess=none",
    "report=false",
    "verbose=0",
]

# The fault is set in the environment, since a change to the file would change its fingerprint.
FAULT_PLUGIN = '''
import os, time
from dataclasses import dataclass
from pathlib import Path
import fsevo

calls = []

@fsevo.register("fitness", "NAME")
@dataclass(frozen=True)
class FaultInjector:
    """The score, until a fault is injected."""

    enabled: bool = True
    weight: float = fsevo.field(0.5, "An unused field.", gt=0, le=1)
    loosely_typed: int = None
    name: str = "not the registered one"

    def value(self, evaluation, units, space):
        calls.append(1)
        call_number, _, action = os.environ.get("INJECTED_FAULT", "0:").partition(":")
        if self.enabled and len(calls) == int(call_number):
            if action == "wait":
                Path(f"waiting{os.getpid()}").touch()
                time.sleep(300)
            raise {"stop": KeyboardInterrupt, "fail": ZeroDivisionError}[action]("injected")
        return evaluation.score
'''


@pytest.fixture
def table(tmp_path, monkeypatch):
    """table.csv in a new working directory. Only g0 and g1 separate the classes."""
    monkeypatch.chdir(tmp_path)
    y = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 10))
    X[:, :2] += 2 * y[:, None]
    frame = pd.DataFrame(X.round(3)).add_prefix("g").assign(label=np.array(["ill", "well"])[y])
    frame.to_csv("table.csv", index=False)
    return frame


@pytest.fixture
def run_cli(capsys):
    """Runs the command in this process."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture
def run_small_search(table, run_cli):
    """Runs a tiny search. An argument replaces an earlier one with the same key."""
    return lambda *arguments: run_cli(*SMALL_SEARCH, *arguments)


@pytest.fixture
def run_subprocess(table):
    """Runs a tiny search in another process, so that what it registers stays out of this one."""
    return lambda *arguments: subprocess.check_call(
        [sys.executable, "-m", "fsevo", *SMALL_SEARCH, *arguments]
    )


@pytest.fixture
def fault_overrides(table, tmp_path):
    """The overrides that select `FaultInjector`, under a name that is unique to the test."""
    name = f"fault_{tmp_path.name}"
    (tmp_path / "fault.py").write_text(FAULT_PLUGIN.replace("NAME", name))
    return ["plugins=[fault.py]", f"fitness={name}"]


@pytest.fixture
def start_blocked_run(fault_overrides, tmp_path):
    """Starts a tiny run in another process, and returns once `search_count` searches block."""
    processes = []

    def start_run(*arguments, search_count=1):
        process = subprocess.Popen(
            [sys.executable, "-m", "fsevo", *SMALL_SEARCH, *fault_overrides, *arguments],
            env={**os.environ, "INJECTED_FAULT": "15:wait"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        processes.append(psutil.Process(process.pid))
        while len(list(tmp_path.glob("waiting*"))) < search_count:
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.05)
        processes.extend(processes[-1].children(recursive=True))
        return process

    yield start_run
    for process in processes:
        if process.is_running():
            process.kill()

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fsevo_plugins

CALLEE = """
from fsevo_plugins._compiled.lowlevel.jit import kernel

@kernel
def get_constant():
    return {}
"""
CALLER = """
from fsevo_plugins._compiled.callee import get_constant
from fsevo_plugins._compiled.lowlevel.jit import kernel

@kernel
def call():
    return get_constant()
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the `_compiled` package, with a kernel that calls one in another module."""
    source, ignore = Path(fsevo_plugins.__file__).parent, shutil.ignore_patterns("__pycache__")
    directory = shutil.copytree(source, tmp_path / "fsevo_plugins", ignore=ignore) / "_compiled"
    (directory / "caller.py").write_text(CALLER)
    (directory / "callee.py").write_text(CALLEE.format(1))
    return directory


def call_kernel(package, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    code = "from fsevo_plugins._compiled.caller import call; print(call())"
    command = [sys.executable, "-B", "-c", code]
    return int(
        subprocess.check_output(command, cwd=package.parents[1], env=environment | variables)
    )


def test_compile_cached_recompiles_caller_after_callee_changes(package):
    assert call_kernel(package) == 1
    assert list(package.glob("__pycache__/caller*.nbi"))
    (package / "callee.py").write_text(CALLEE.format(2))
    assert call_kernel(package) == 2


def test_compile_cached_runs_without_writable_cache_directory(package):
    # Root ignores permissions, so block the directory with a file of the same name.
    (blocker := package / "__pycache__").touch()
    assert call_kernel(package, HOME=str(blocker), XDG_CACHE_HOME=str(blocker)) == 1

"""Third-party plugins. They run in subprocesses, so this process's registry is unchanged."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
FAST_OVERRIDES = [
    "max_evaluations=150",
    "max_features=4",
    "assess=none",
    "report=false",
    "verbose=0",
]


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    """Install the example package, one that fails to import, and one with a duplicate name."""
    directory = tmp_path_factory.mktemp("site")
    offline_flags = ["--no-index", "--no-deps", "--no-build-isolation", "--quiet"]
    pip = [sys.executable, "-m", "pip", "install", *offline_flags, "--target", directory]
    subprocess.run([*pip, EXAMPLES / "swarm"], check=True)
    duplicate_source = (EXAMPLES / "snr.py").read_text().replace('"snr"', '"relieff"')
    for name, source in {"faulty": "import absent_module", "duplicate": duplicate_source}.items():
        (directory / f"{name}.py").write_text(source)
        (info := directory / f"{name}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[fsevo.plugins]\n{name} = {name}\n")
    return directory


@pytest.fixture
def run_fsevo(site_directory, tmp_path):
    def run_command(*arguments):
        command = [sys.executable, "-m", "fsevo", *map(str, arguments)]
        environment = {**os.environ, "PYTHONPATH": str(site_directory)}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run_command


def test_list_shows_installed_plugins_fields_and_import_errors(run_fsevo):
    listing = run_fsevo("list").stdout
    for expected in ("swarm", "pull=2.0", "keys=2.0", "faulty", "absent_module"):
        assert expected in listing


def test_sweep_combines_installed_and_single_file_plugins(run_fsevo, tmp_path):
    sweep = ["-m", "encoding=keys,index", "algorithm=swarm,generational", "hydra.sweep.dir=sweep"]
    completed = run_fsevo(
        *sweep, f"plugins=[{EXAMPLES / 'snr.py'}]", "filter=snr", "n_jobs=2", *FAST_OVERRIDES
    )
    assert completed.returncode == 0, completed.stderr
    results = [json.loads(file.read_text()) for file in tmp_path.glob("sweep/*/result.json")]
    assert len(results) == 4
    assert all(len(result["selected"]) <= 4 and result["search_score"] > 0.9 for result in results)


def test_duplicate_plugin_name_error_names_both_sources(run_fsevo):
    completed = run_fsevo("filter=relieff", *FAST_OVERRIDES)
    assert completed.returncode == 2
    assert "relieff.py" in completed.stderr
    assert "duplicate.py" in completed.stderr


def test_check_accepts_examples_and_reports_violation(run_fsevo, site_directory, tmp_path):
    faulty = (EXAMPLES / "snr.py").read_text().replace('"snr"', '"noisy"')
    (tmp_path / "noisy.py").write_text(faulty.replace("+ self.floor", "+ np.random.rand()"))
    completed = run_fsevo(
        "check", EXAMPLES / "snr.py", *site_directory.glob("fsevo_swarm/*.py"), "noisy.py"
    )
    *passed, status_line, explanation = completed.stdout.splitlines()
    assert [line.rpartition(" ")[2] for line in passed] == ["ok"] * 5, completed.stderr
    assert (completed.returncode, status_line) == (1, "filter noisy: FAILED")
    assert "global random generator" in explanation

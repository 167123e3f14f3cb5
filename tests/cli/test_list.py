import subprocess
import sys

from fsevo import registry
from fsevo.core.protocols import KINDS


def test_list_shows_every_plugin(run_cli):
    out = run_cli("list").out
    assert all(f"  {name} " in out for kind in KINDS for name in registry.list_names(kind))
    assert all(text in out for text in ("population=50", "sonar", "gasvm", "minmax"))


def test_list_shows_plugin_file_with_fields(run_cli, fault_overrides):
    out = run_cli("list", "fitness", fault_overrides[0]).out
    assert "The score, until a fault is injected." in out
    assert "enabled=true" in out
    assert "encoding=" not in out


def test_list_shows_field_bounds_and_description(run_cli, fault_overrides):
    out = run_cli("list", "fitness", fault_overrides[0]).out
    assert "weight=0.5  (> 0, ≤ 1)  An unused field." in out


def test_list_suggests_kind_for_typo(run_cli):
    assert "Did you mean 'filter'?" in run_cli("list", "filters").err


def test_help_and_list_import_no_heavy_library():
    script = (
        "import sys; from fsevo.cli import main; main(['--help']); main(['list']);"
        "sys.exit({'sklearn', 'pandas', 'scipy', 'torch', 'numba'} & set(sys.modules) or 0)"
    )
    outcome = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (outcome.returncode, outcome.stderr) == (0, "")

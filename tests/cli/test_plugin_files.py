import shutil
from pathlib import Path
from subprocess import CalledProcessError

import pytest

from fsevo import registry
from fsevo.core.protocols import KINDS
from fsevo.runs.directory import RunDirectory

LAZY_PLUGIN = """
from dataclasses import dataclass
lazy import xml.dom.minidom

import numpy as np
lazy from scipy.stats import f_oneway

import fsevo
lazy from numpy.typing import ArrayLike

@fsevo.register("filter", "lazy_imports")
@dataclass(frozen=True)
class LazyImports:
    boost: ArrayLike = 1.0

    def importances(self, problem, rng) -> ArrayLike:
        assert xml.dom.minidom.parseString("<a/>")
        return self.boost * f_oneway(*(problem.X[problem.y == c] for c in set(problem.y))).statistic

    def cut(self, importances):
        return np.argsort(-importances)[:2]
"""


def test_user_plugins_of_every_kind_give_same_result_under_scoop(run_subprocess):
    shutil.copy(Path(__file__).with_name("every_kind.py"), "custom.py")
    arguments = ["plugins=[custom.py]", *(f"{kind}=custom" for kind in KINDS), "cv=2"]
    arguments += ["assess=nested", "assess.cv=2"]
    run_subprocess(*arguments, "executor=scoop", "executor.workers=2", "hydra.run.dir=scoop")
    assert all(list(Path().glob(f"{kind}.*")) for kind in KINDS)
    assert len(list(Path().glob("evaluator.*"))) > 1  # so not in the command's process alone

    run_subprocess(*arguments, "hydra.run.dir=local")
    scoop, local = RunDirectory("scoop").read_result(), RunDirectory("local").read_result()
    assert scoop["assessment"] == local["assessment"]
    assert Path("scoop/history.csv").read_text() == Path("local/history.csv").read_text()


LAZY_OVERRIDES = [
    "plugins=[lazy_imports.py]",
    "filter=lazy_imports",
    "filter.boost=2",
    "min_features=2",
]
SCOOP_OVERRIDES = ["assess=nested", "assess.cv=2", "executor=scoop", "executor.workers=2"]


def test_plugin_file_lazy_imports_reach_workers(run_subprocess):
    Path("lazy_imports.py").write_text(LAZY_PLUGIN)
    run_subprocess(*LAZY_OVERRIDES, *SCOOP_OVERRIDES, "hydra.run.dir=run")
    assert RunDirectory("run").read_result()["selected"] == ["g0", "g1"]


def test_type_checking_import_works_locally_and_is_reported_for_workers(run_subprocess, capfd):
    Path("lazy_imports.py").write_text(
        LAZY_PLUGIN.replace("lazy from numpy", "if False: from numpy")
    )
    run_subprocess(*LAZY_OVERRIDES, "hydra.run.dir=run")
    assert RunDirectory("run").read_result()["selected"] == ["g0", "g1"]
    with pytest.raises(CalledProcessError):
        run_subprocess(*LAZY_OVERRIDES, *SCOOP_OVERRIDES)
    assert "'ArrayLike' is not defined), so it can't be sent" in capfd.readouterr().err


def test_load_file_ignores_unused_missing_lazy_import(table):
    Path("optional.py").write_text("lazy import not_installed\n")
    assert registry.load_file("optional.py") == []

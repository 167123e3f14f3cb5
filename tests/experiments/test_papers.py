import json
import subprocess
import sys
from pathlib import Path

import pytest

from fsevo.cli import main


@pytest.mark.parametrize(
    ("experiment", "score", "sizes"),
    [("new_gasvm", 1.0, (45, 50)), ("gasvm", 36 / 38, (3200, 3700))],
)
def test_gasvm_experiments_reproduce_leukaemia_results(
    experiment, score, sizes, data_directory, tmp_path
):
    overrides = [f"experiment={experiment}", "data=golub", "seed=1", "assess=none", "report=false"]
    assert main([*overrides, f"hydra.run.dir={tmp_path}"]) == 0
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["search_score"] == pytest.approx(score, abs=1.01 / 38)
    assert sizes[0] <= len(result["selected"]) <= sizes[1]


def test_plain_ga_runs_with_bit_and_index_encodings(tmp_path):
    fast_overrides = [
        "max_evaluations=60",
        "assess=none",
        "report=false",
        f"hydra.sweep.dir={tmp_path}",
    ]
    assert main(["-m", "experiment=plain_ga", "encoding=bit,index", *fast_overrides]) == 0


def test_two_phase_prints_generation_count_and_reuses_finished_runs(data_directory, tmp_path):
    options = ["--sets", "iris", "--seeds", "2", "--generations", "iris=3"]
    options += ["--output-directory", tmp_path]
    command = [sys.executable, "-m", "experiments.papers.two_phase", *options]
    first, second = (
        subprocess.run(
            command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True
        )
        for _ in range(2)
    )
    assert "| iris | two-phase, 3 of 400 generations | 92.67 (2) |" in first.stdout
    assert second.stdout == first.stdout
    assert "Running 2 of 2" in first.stderr
    assert "Running 2 of 2" not in second.stderr

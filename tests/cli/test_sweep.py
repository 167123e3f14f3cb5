import re
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from fsevo.runs.directory import find_runs

SWEEP = ("-m", "hydra.sweep.dir=my ~sweep")
SWEEP_PATH = Path("my ~sweep")
JOBLIB = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=2")


def list_finished_flags():
    return [run.is_finished() for run in find_runs(SWEEP_PATH)]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_sweep_runs_every_combination(run_small_search):
    outcome = run_small_search(
        *SWEEP, "experiment=plain_ga", "encoding=bit,index", "algorithm=generational,steady_state"
    )
    assert outcome.code == 0
    assert list_finished_flags() == [True] * 4
    settings = [run.read_settings() for run in find_runs(SWEEP_PATH)]
    assert [each["mutation"]["name"] for each in settings] == ["bit_flip"] * 2 + ["swap"] * 2
    assert "encoding=index algorithm=steady_state" in outcome.out


def test_sweep_subdir_interpolates_settings(run_small_search):
    assert (
        "two jobs one directory"
        in run_small_search(*SWEEP, "seed=0,1", "hydra.sweep.subdir=same").err
    )
    run_small_search(*SWEEP, "seed=0,1", "hydra.sweep.subdir=seed${seed}")
    assert [run.path.name for run in find_runs(SWEEP_PATH)] == ["seed0", "seed1"]


@pytest.mark.parametrize(
    ("arguments", "expected_valid"),
    [
        (["data.path=absent.csv,table.csv", "seed=0,1"], [False, False, True, True]),
        (["min_features=1,9"], [True, False]),
        (["encoding=bit,index", "mutation=bit_flip,swap"], [True, True, False, True]),
        (["classifier=ridge,lda", "classifier.alpha=2"], [True, False]),
    ],
)
def test_sweep_reports_invalid_jobs_and_runs_others(
    run_small_search, run_cli, arguments, expected_valid
):
    outcome = run_small_search(*SWEEP, *arguments)
    assert outcome.code == 1
    assert list_finished_flags() == expected_valid
    reported = [
        int(index) for index in re.findall(r"^Job (\d) \(.+\) can't run: ", outcome.err, re.M)
    ]
    assert reported == [index for index, is_valid in enumerate(expected_valid) if not is_valid]
    assert len(outcome.err.splitlines()) == outcome.out.count("Failed: ") == len(reported)
    assert f"Running {sum(expected_valid)} of {len(expected_valid)}" in outcome.out
    assert (
        f"failed: {len(reported)} of {len(expected_valid)} runs"
        in run_cli("compare", SWEEP_PATH).out
    )


def test_resume_runs_job_whose_input_became_valid(run_small_search, run_cli):
    run_small_search(*SWEEP, "data.path=table.csv,late.csv")
    assert run_cli("resume", SWEEP_PATH).code == 1
    shutil.copy("table.csv", "late.csv")
    assert run_cli("resume", SWEEP_PATH).code == 0
    first, late = (run.read_origin()["fingerprints"] for run in find_runs(SWEEP_PATH))
    assert late == first


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("filter=anova,anoav", "There is no filter named 'anoav'"),
        ("max_feature=2,3", "There is no key 'max_feature'"),
        ("filter.depth=2,3", "No job can run: The filter 'anova' has no field 'depth'"),
        ("data.path=a.csv,b.csv", "No job can run, for the reasons above"),
    ],
)
def test_sweep_rejects_invalid_command_or_all_invalid_jobs(run_small_search, argument, cause):
    outcome = run_small_search(*SWEEP, argument)
    assert outcome.code == 2
    assert outcome.err.splitlines()[-1].startswith(f"fsevo: {cause}")
    assert not SWEEP_PATH.exists()


def test_sweep_survives_failed_job_and_resume_runs_only_unfinished(
    run_small_search, run_cli, fault_overrides, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setenv("INJECTED_FAULT", "1:fail")
        outcome = run_small_search(
            *SWEEP, *fault_overrides, "fitness.enabled=true,false", "seed=0,1"
        )
    assert outcome.code == 1
    assert list_finished_flags() == [False, True, True, True]
    assert "fault.py" in outcome.err
    assert "Failed: fitness.enabled=true seed=0: ZeroDivisionError" in outcome.out

    selected = find_runs(SWEEP_PATH)[3].read_result()["selected"]
    shutil.rmtree(SWEEP_PATH / "3")
    modified_time = (SWEEP_PATH / "1/result.json").stat().st_mtime_ns
    outcome = run_cli("resume", SWEEP_PATH)
    assert outcome.code == 0
    assert "Running 2 of 4" in outcome.out
    assert list_finished_flags() == [True] * 4
    assert find_runs(SWEEP_PATH)[3].read_result()["selected"] == selected
    assert (SWEEP_PATH / "1/result.json").stat().st_mtime_ns == modified_time
    assert "already holds sweep.json" in run_small_search(*SWEEP, "seed=0,1").err


def test_keyboard_interrupt_stops_sweep(run_small_search, fault_overrides, monkeypatch):
    monkeypatch.setenv("INJECTED_FAULT", "10:stop")
    assert run_small_search(*SWEEP, *fault_overrides, "seed=0,1").code == 130
    assert list_finished_flags() == [False, False]


def test_sigterm_reaches_joblib_workers(start_blocked_run, run_cli):
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    process = start_blocked_run(*SWEEP, *JOBLIB, "seed=0,1", search_count=2)
    process.terminate()
    output, _ = process.communicate()
    assert process.returncode == 128 + signal.SIGTERM
    assert "Traceback" not in output
    assert all(run.read_result()["selected"] for run in find_runs(SWEEP_PATH))

    assert run_cli("resume", SWEEP_PATH, "hydra/launcher=basic").code == 0
    assert list_finished_flags() == [True, True]


def test_joblib_workers_exit_after_sigkill(start_blocked_run, run_cli):
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    process = start_blocked_run(*SWEEP, *JOBLIB, "seed=0")
    workers = psutil.Process(process.pid).children(recursive=True)
    assert len(workers) >= 2
    process.kill()
    process.wait()
    deadline = time.monotonic() + 60  # otherwise an idle worker stays for 300 s
    while any(map(is_alive, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert list_finished_flags() == [False]
    assert run_cli("resume", SWEEP_PATH, "hydra/launcher=basic").code == 0


def test_submitit_gives_same_result_with_plugin_file(run_small_search, fault_overrides):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    assert (
        run_small_search(*SWEEP, *fault_overrides, "hydra/launcher=submitit_local", "seed=1").code
        == 0
    )
    run_small_search("hydra.run.dir=here", *fault_overrides, "seed=1")
    assert (SWEEP_PATH / "0/history.csv").read_text() == Path("here/history.csv").read_text()
    assert list(SWEEP_PATH.glob("launcher/.submitit/*/*_result.pkl"))

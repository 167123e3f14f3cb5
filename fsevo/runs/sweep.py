"""Starts and resumes a sweep: validates every job, gives each a directory, and launches them."""

import json
import logging
import os
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from fsevo.core.errors import InputError
from fsevo.registry import UnknownPlugin
from fsevo.reporting.formatting import describe_metric, format_score
from fsevo.runs import directory as files
from fsevo.runs.composition import Composer, RunConfig
from fsevo.runs.directory import (
    RunDirectory,
    claim_directory,
    format_command,
    lock_directory,
    read_json,
    write_json,
    write_text,
)
from fsevo.runs.errors import format_user_error, record_errors
from fsevo.runs.factory import load_run_dataset
from fsevo.runs.formatting import format_overrides
from fsevo.runs.job import RunJob
from fsevo.runs.launcher import get_launch_settings, launch_jobs, stop_workers
from fsevo.runs.logs import suppress_info_logs
from fsevo.runs.migrations import migrate_sweep
from fsevo.runs.runner import compose_execution_settings
from fsevo.runs.signals import handle_stop_signals
from fsevo.runs.values import Overrides, Settings

logger = logging.getLogger(__name__)


class _SweepJob(NamedTuple):
    run: RunDirectory
    label: str  # the overrides that distinguish it from the other jobs


def start_sweep(configs: Sequence[RunConfig]) -> bool:
    """Run the valid jobs and report the invalid ones. Return whether every job finished."""
    first = configs[0]
    swept_keys = [
        key
        for key, value in first.overrides.items()
        if any(config.overrides[key] != value for config in configs)
    ]
    labels = [format_overrides({k: config.overrides[k] for k in swept_keys}) for config in configs]
    fingerprints, errors = _validate_jobs(configs)
    names = [_resolve_subdirectory(config, index) for index, config in enumerate(configs)]
    if len(set(names)) < len(names):
        raise InputError(
            "hydra.sweep.subdir gives two jobs one directory. Add ${hydra.job.num} to it."
        )
    _report_invalid_jobs(errors, labels)
    entries = [
        {
            "directory": names[index],
            "label": labels[index],
            "settings": config.settings,
            "origin": {"overrides": config.overrides, "fingerprints": fingerprints.get(index)},
        }
        for index, config in enumerate(configs)
    ]
    sweep = {
        "format_version": files.FORMAT_VERSION,
        "hydra": get_launch_settings(first),
        "jobs": entries,
    }
    directory = first.get_output_directory("sweep")
    with claim_directory(directory, allows_suffix=first.is_timestamped("sweep")) as path:
        for name in names:
            with claim_directory(path / name):  # rejects a directory that holds another run
                pass
        write_json(path / files.SWEEP, sweep)  # from here on, `resume` can rebuild the rest
        for entry in entries:
            _create_run_directory(path, entry)
        for index, message in errors.items():
            write_text(path / names[index] / files.ERROR, message + "\n")
        return _run_pending_jobs(path, sweep, {}, skipped_indices=errors)


def resume_sweep(path: Path, overrides: Overrides) -> bool:
    """Run the unfinished jobs. Return whether every job finished."""
    execution_settings = compose_execution_settings(overrides)
    sweep = migrate_sweep(read_json(path / files.SWEEP))
    if any(key.startswith("hydra") for key in overrides):  # only the launcher's keys are valid
        config = Composer().compose_run(overrides)
        sweep["hydra"]["launcher"] = get_launch_settings(config)["launcher"]
    with lock_directory(path):
        return _run_pending_jobs(path, sweep, execution_settings)


def _run_pending_jobs(
    path: Path,
    sweep: Mapping[str, Any],
    execution_settings: Settings,
    skipped_indices: Container[int] = (),
) -> bool:
    for entry in sweep["jobs"]:
        if not (path / entry["directory"] / files.SETTINGS).exists():  # deleted, to be run again
            _create_run_directory(path, entry)
    jobs = [_SweepJob(RunDirectory(path / e["directory"]), e["label"]) for e in sweep["jobs"]]
    pending = [j for i, j in enumerate(jobs) if not (i in skipped_indices or j.run.is_finished())]
    # Least recently attempted first, so that a job which kills the process can't block the rest.
    pending.sort(key=_get_last_attempt_time)
    print(f"Running {len(pending)} of {len(jobs)} jobs in {path}", flush=True)
    try:
        if pending:
            run_job = partial(_run_job, pending, execution_settings, os.getpid())
            with handle_stop_signals(lambda: stop_workers([job.run for job in pending])):
                launch_jobs(path, sweep["hydra"], run_job, len(pending))
    finally:
        unfinished = [job for job in jobs if not job.run.is_finished()]
        _print_summary(path, unfinished, len(jobs))
    return not unfinished


def _run_job(
    jobs: Sequence[_SweepJob], execution_settings: Settings, parent_pid: int, index: int
) -> None:
    """Run `jobs[index]`, in any process. A failure is logged and not raised."""
    run, label = jobs[index]
    is_parent = os.getpid() == parent_pid
    settings = execution_settings if is_parent else {**execution_settings, "verbose": 0}
    try:
        with handle_stop_signals(), lock_directory(run.path):
            if not run.is_finished():
                with record_errors(run), suppress_info_logs():
                    RunJob.from_directory(run, settings).execute_run(run)
        print(f"{run.path.name}  {label}: {_format_result(run.read_result())}", flush=True)
    except KeyboardInterrupt:
        if is_parent:
            raise
    except (Exception, SystemExit) as error:
        message = format_user_error(error)
        logger.error("%s  %s failed: %s", run.path.name, label, message or "", exc_info=not message)


def _get_last_attempt_time(job: _SweepJob) -> float:
    log = job.run.path / files.LOG
    return log.stat().st_mtime if log.exists() else 0


def _validate_jobs(configs: Sequence[RunConfig]) -> tuple[dict[int, Any], dict[int, str]]:
    """Return the valid jobs' fingerprints and the invalid jobs' error messages, by job index."""
    fingerprints, errors = {}, {}

    @contextmanager
    def collect_errors(indices: Sequence[int]) -> Iterator[None]:
        try:
            with suppress_info_logs():
                yield
        except UnknownPlugin:  # an error in the command, not in one job
            raise
        except Exception as error:
            if message := format_user_error(error):  # a bug shows its traceback when its job runs
                errors.update(dict.fromkeys(indices, message))

    def get_dataset_key(index: int) -> str:
        return json.dumps([configs[index].settings[key] for key in ("data", "task", "include")])

    for _, group in groupby(sorted(range(len(configs)), key=get_dataset_key), get_dataset_key):
        with collect_errors(indices := list(group)):
            dataset = load_run_dataset(configs[indices[0]].settings)
            for index in indices:
                with collect_errors([index]):
                    fingerprints[index] = RunJob(configs[index].settings, dataset).fingerprints
    return fingerprints, errors


def _report_invalid_jobs(errors: Mapping[int, str], labels: Sequence[str]) -> None:
    """Log each error. Raise `InputError` if no job is valid."""
    are_all_invalid = len(errors) == len(labels)
    if are_all_invalid and len(set(errors.values())) == 1:
        raise InputError(f"No job can run: {errors[0]}")
    for index, message in sorted(errors.items()):
        logger.error("Job %d (%s) can't run: %s", index, labels[index], message)
    if are_all_invalid:
        raise InputError("No job can run, for the reasons above.")


def _create_run_directory(sweep_path: Path, entry: Mapping[str, Any]) -> None:
    with claim_directory(sweep_path / entry["directory"]) as path:
        RunDirectory(path).write_initial_files(entry["settings"], entry["origin"])


def _resolve_subdirectory(config: RunConfig, index: int) -> str:
    config.hydra_config.job.num = config.hydra_config.job.id = index
    return str(config.get_hydra_value("sweep.subdir"))


def _format_result(result: Mapping[str, Any]) -> str:
    metric, score, score_text = result["metric"], result["heldout_score"], "no held-out score"
    if score is not None:
        metric_name = describe_metric(metric, result["positive_class"])
        score_text = f"held-out {metric_name} {format_score(metric, score)}"
    return f"{len(result['selected']):,} columns, {score_text}"


def _print_summary(path: Path, unfinished: Sequence[_SweepJob], job_count: int) -> None:
    print(f"\n{job_count - len(unfinished)} of {job_count} jobs have finished.")
    for run, label in unfinished:
        if (error_path := run.path / files.ERROR).exists():
            cause = error_path.read_text(encoding="utf-8").strip().splitlines()[-1]
            print(f"Failed: {label}: {cause} (see {error_path})")
    if unfinished:
        print(f"To run the rest: {format_command('resume', path)}")
    if len(unfinished) < job_count:
        print(f"To compare them: {format_command('compare', path)}")

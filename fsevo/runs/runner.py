"""Starts and resumes a single run."""

from pathlib import Path
from typing import Any, TextIO

from fsevo.core.errors import InputError
from fsevo.runs.composition import Composer, RunConfig
from fsevo.runs.directory import RunDirectory, claim_directory, lock_directory
from fsevo.runs.errors import record_errors
from fsevo.runs.job import RunJob
from fsevo.runs.origin import EXECUTION_KEYS
from fsevo.runs.values import Overrides, normalize_overrides, to_absolute_path


def start_run(
    overrides: Overrides | None = None,
    *,
    config_dir: str | Path | None = None,
    summary_stream: TextIO | None = None,
) -> RunDirectory:
    """Run `fsevo key=value ...` with the keys and values of `overrides`; return its directory.

    Invalid settings or data raise `InputError` before the directory is created. The final summary
    goes to run.log, and to `summary_stream` if there is one.
    """
    config = Composer(config_dir).compose_run(normalize_overrides(overrides))
    return execute_config(config, summary_stream)


def resume_run(
    directory: str | Path,
    overrides: Overrides | None = None,
    *,
    summary_stream: TextIO | None = None,
) -> RunDirectory:
    """Finish the run in `directory`, unless it has finished, and return it.

    `overrides` may set only `executor` and its fields, `n_jobs`, `verbose` and `report`.
    """
    execution_settings = compose_execution_settings(normalize_overrides(overrides))
    run = RunDirectory(Path(to_absolute_path(directory)))
    run.read_settings()  # rejects a directory that holds no run, before a lock file is made in it
    with lock_directory(run.path):
        if not run.is_finished():
            with record_errors(run):
                RunJob.from_directory(run, execution_settings).execute_run(run, summary_stream)
    return run


def execute_config(config: RunConfig, summary_stream: TextIO | None = None) -> RunDirectory:
    job = RunJob(config.settings)
    directory = config.get_output_directory("run")
    with claim_directory(directory, allows_suffix=config.is_timestamped("run")) as path:
        run = RunDirectory(path)
        run.write_initial_files(config.settings, job.build_origin(config.overrides))
        with record_errors(run):
            job.execute_run(run, summary_stream)
    return run


def compose_execution_settings(overrides: Overrides) -> dict[str, Any]:
    """Return the settings that a resume's `overrides` replace, or raise `InputError`."""
    sections = {key.replace("hydra.", "hydra/").partition(".")[0]: key for key in overrides}
    for section, key in sections.items():
        if section not in (*EXECUTION_KEYS, "hydra/launcher"):
            raise InputError(
                f"Changing the setting {key} would change the result, so it needs a new run. "
                f"resume takes only {', '.join(EXECUTION_KEYS)} and hydra/launcher."
            )
    if not overrides:
        return {}
    settings = Composer().compose_run(overrides).settings
    if "executor" not in overrides:
        del settings["executor"]["name"]  # only its fields change
    return {key: settings[key] for key in EXECUTION_KEYS if key in sections}

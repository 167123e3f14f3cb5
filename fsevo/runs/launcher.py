"""Runs a sweep's jobs through a Hydra launcher."""

import logging
import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import starmap
from pathlib import Path
from typing import Any
from unittest.mock import patch

import hydra
import psutil
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf

from fsevo.runs import directory as files
from fsevo.runs.composition import RunConfig, escape_interpolations
from fsevo.runs.directory import RunDirectory
from fsevo.runs.values import Settings

logger = logging.getLogger(__name__)

_SAVE_TIMEOUT_SECONDS = 20


def get_launch_settings(config: RunConfig) -> dict[str, Any]:
    """Return the part of Hydra's config that determines how jobs are started."""
    name, environment = map(config.get_hydra_value, ("job.name", "job.env_set"))
    return {
        "launcher": OmegaConf.to_container(config.hydra_config.launcher),
        "job": {"name": name, "env_set": dict(environment)},
    }


def launch_jobs(
    directory: Path, launch_settings: Settings, run_job: Callable[[int], None], job_count: int
) -> None:
    """Call `run_job` with each index below `job_count`, in the launcher's processes."""
    launcher = dict(launch_settings["launcher"])
    if launcher["_target_"].endswith("JoblibLauncher"):
        # Its workers would survive kill -9, and a busy one would keep its directory locked.
        launcher["initializer"] = {
            "_target_": "fsevo.executors.orphans.exit_when_orphaned",
            "_partial_": True,
            "parent": os.getpid(),
        }
    store = ConfigStore.instance()
    store.store("stored", launcher, group="hydra/launcher")
    no_logging = ({f"override hydra/{log}": "none"} for log in ("hydra_logging", "job_logging"))
    config = {
        "defaults": ["_self_", {"override hydra/launcher": "stored"}, *no_logging],
        "job_index": 0,
        "hydra": {
            "job": launch_settings["job"],
            "sweep": {"dir": escape_interpolations(str(directory / "launcher")), "subdir": "."},
            "output_subdir": None,
        },
    }
    store.store("launch", config)

    @hydra.main(config_path=None, config_name="launch", version_base="1.3")
    def run_application(config: DictConfig) -> None:
        run_job(config.job_index)

    arguments = ["fsevo", "--multirun", f"job_index=range({job_count})"]
    with patch.object(sys, "argv", arguments), patch.dict(os.environ, HYDRA_FULL_ERROR="1"):
        try:
            run_application()
        except Exception as error:
            logger.error("The launcher stopped. %s: %s", type(error).__name__, error)


def stop_workers(runs: Sequence[RunDirectory]) -> None:
    """Send SIGTERM to the child processes that execute `runs`, and wait until they have saved."""
    lock_paths = {str((run.path / files.LOCK).resolve()) for run in runs}
    children = psutil.Process().children(recursive=True)
    held_locks = {child: _find_held_locks(child, lock_paths) for child in children}
    for child in filter(held_locks.get, held_locks):
        with suppress(psutil.Error):
            child.terminate()
    deadline = time.monotonic() + _SAVE_TIMEOUT_SECONDS
    while time.monotonic() < deadline and any(starmap(_find_held_locks, held_locks.items())):
        time.sleep(0.05)


def _find_held_locks(process: psutil.Process, lock_paths: set[str]) -> set[str]:
    try:
        return lock_paths.intersection(file.path for file in process.open_files())
    except psutil.Error:
        return set()

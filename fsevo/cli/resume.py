"""`fsevo resume`: finish an interrupted run or sweep."""

import sys
from argparse import ArgumentParser
from pathlib import Path

from fsevo.runs import RunDirectory, resume_run
from fsevo.runs import directory as files
from fsevo.runs.origin import EXECUTION_KEYS
from fsevo.runs.overrides import parse_overrides
from fsevo.runs.values import to_absolute_path
lazy from fsevo.runs.sweep import resume_sweep


def main(argv: list[str]) -> int:
    parser = ArgumentParser(
        "fsevo resume", description="Finish an interrupted run, or a sweep's unfinished jobs."
    )
    parser.add_argument("directory", help="a run directory or a sweep directory")
    keys = f"{', '.join(EXECUTION_KEYS)} or hydra/launcher"
    parser.add_argument("overrides", nargs="*", metavar="key=value", help=keys)
    options = parser.parse_args(argv)
    path, overrides = Path(to_absolute_path(options.directory)), parse_overrides(options.overrides)
    if (path / files.SWEEP).exists():
        return 0 if resume_sweep(path, overrides) else 1
    was_finished = RunDirectory(path).is_finished()
    resume_run(path, overrides, summary_stream=sys.stdout)
    if was_finished:
        print(f"The run has already finished. Its result is {path / files.RESULT}.")
    return 0

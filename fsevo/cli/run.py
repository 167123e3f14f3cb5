"""`fsevo [-m] key=value ...`: a run, or a sweep."""

import json
import os
import sys
from argparse import SUPPRESS, ArgumentParser
from importlib.metadata import version
from importlib.resources import files

lazy from hydra.types import RunMode

from fsevo.cli import SUBCOMMANDS
from fsevo.core.errors import InputError, format_suggestion
lazy from fsevo.runs.composition import Composer
lazy from fsevo.runs.overrides import parse_overrides
lazy from fsevo.runs.runner import execute_config
lazy from fsevo.runs.sweep import start_sweep


def main(argv: list[str]) -> int:
    parser = ArgumentParser("fsevo", "fsevo [-m] [key=value ...]; see fsevo --help", add_help=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("--version", action="version", version=f"fsevo {version('fsevo')}")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-c", "--cfg", nargs="?", const="job", default=SUPPRESS)
    parser.add_argument("-cd", "--config-dir")
    options = parser.parse_intermixed_args(argv)
    if options.help or options.overrides == ["help"]:
        print(files(__package__).joinpath("help.txt").read_text(encoding="utf-8"), end="")
        return 0

    arguments = options.overrides
    if "=" in getattr(options, "cfg", ""):  # argparse gave --cfg the first override as its value
        arguments = [options.cfg, *arguments]
    _validate_arguments(arguments)
    composer = Composer(options.config_dir)
    if options.multirun:
        configs = composer.compose_grid(arguments)
    else:
        configs = [composer.compose_run(parse_overrides(arguments))]
        if configs[0].get_hydra_value("mode") is RunMode.MULTIRUN:
            return main(["--multirun", *argv])
    if "cfg" in options:
        for config in configs:
            print(json.dumps(config.settings, indent=2, ensure_ascii=False))
    elif options.multirun:
        return 0 if start_sweep(configs) else 1
    else:
        execute_config(configs[0], sys.stdout)
    return 0


def _validate_arguments(arguments: list[str]) -> None:
    """Reject a file name or a misspelt subcommand, with a hint."""
    for argument in (each for each in arguments if "=" not in each):
        hint = format_suggestion(argument, SUBCOMMANDS)
        if os.path.isfile(argument):  # noqa: PTH113
            hint = f" To read that file, write data.path={argument}."
        if hint:
            raise InputError(f"{argument!r} is neither a subcommand nor key=value.{hint}")

"""`fsevo compare`: one table for many runs."""

from argparse import ArgumentParser
from pathlib import Path

from fsevo.runs.compare import compare_runs, format_table, write_comparison
from fsevo.runs.directory import make_directory


def main(argv: list[str]) -> int:
    parser = ArgumentParser("fsevo compare", description="Compare runs on their held-out scores.")
    parser.add_argument("directories", nargs="+", type=Path, help="sweeps, runs, or their parents")
    parser.add_argument("--output", type=Path, help="the output directory; by default the first")
    options = parser.parse_args(argv)
    directories = [directory.expanduser() for directory in options.directories]
    comparison = compare_runs(directories)
    print(format_table(comparison))
    output = make_directory((options.output or directories[0]).expanduser())
    names = [file.name for file in write_comparison(comparison, output)]
    print(f"\nWrote {', '.join(names)} in {output}")
    return 0

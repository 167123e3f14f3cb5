"""`fsevo predict`: apply a run to new rows."""

import itertools
from argparse import ArgumentParser
from collections.abc import Iterable
from pathlib import Path

from fsevo.core.errors import InputError
from fsevo.io.formatting import pluralize
from fsevo.runs import predict_file
from fsevo.runs.csv_output import format_csv
from fsevo.runs.directory import write_atomically
from fsevo.runs.overrides import parse_overrides
from fsevo.runs.values import to_absolute_path


def main(argv: list[str]) -> int:
    parser = ArgumentParser(
        "fsevo predict", description="Predict new rows with a run's selected columns."
    )
    parser.add_argument("run", help="the run directory")
    parser.add_argument("file", help="a table with the required columns, in any order")
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="key=value",
        help="output=FILE, plugins=[FILE], and data.* keys where the file differs from the run's",
    )
    options = parser.parse_intermixed_args(argv)
    outputs = [each for each in options.overrides if each.startswith("output=")]
    overrides = parse_overrides([each for each in options.overrides if each not in outputs])
    predictions = predict_file(options.run, options.file, overrides)

    stem = f"{options.run}/predictions_{Path(options.file).stem.removesuffix('.csv')}"
    default_paths = (f"{stem}{f'-{suffix}' * (suffix > 1)}.csv" for suffix in itertools.count(1))
    paths = [outputs[-1].removeprefix("output=")] if outputs else default_paths
    path = _write_without_overwriting(format_csv(predictions.table).encode(), paths)
    print(f"Wrote {pluralize(len(predictions.table), 'prediction')} to {path}")
    if predictions.score_summary:
        print(predictions.score_summary)
    return 0


def _write_without_overwriting(content: bytes, candidate_paths: Iterable[str]) -> Path:
    """Return the first path that already holds `content`, or that is free and has been written."""
    for path in map(Path, map(to_absolute_path, candidate_paths)):
        if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
            return path
        if not path.exists():
            with write_atomically(path) as temporary_path:
                temporary_path.write_bytes(content)
            return path
    raise InputError(f"{path} exists and has other contents. Delete it, or name another output.")

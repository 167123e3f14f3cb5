"""Resumable sweeps, and the train/test splits that they run on."""

import json
import sys
import zlib
from argparse import ArgumentParser
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fsevo import cli
from fsevo.io import DataSettings, load_dataset
from fsevo.runs.directory import SWEEP, RunDirectory, find_runs

TEST_FRACTION = 0.25

_PUBLISHED_TRAINING_ROWS = {"ionosphere": 200}


def make_parser(
    description: str | None, option_name: str, choices: Iterable[str], seed_count: int
) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument(f"--{option_name}", nargs="+", choices=list(choices), default=list(choices))
    parser.add_argument(
        "--seeds", type=int, default=seed_count, help="seeds or splits for each row"
    )
    parser.add_argument("--output-directory", type=Path, default=Path("outputs/papers"))
    parser.add_argument("--jobs", type=int, default=1, help="runs at once; needs fsevo[joblib]")
    return parser


@dataclass(frozen=True)
class SweepRunner:
    output_directory: Path
    seed_count: int
    n_jobs: int

    def run_sweep(self, *overrides: str) -> list[RunDirectory]:
        """Return the finished runs of `fsevo -m OVERRIDES`. A repeated call resumes the sweep."""
        path = self.output_directory / f"{zlib.crc32(repr(overrides).encode()):08x}"
        (self.output_directory / "conf").mkdir(parents=True, exist_ok=True)
        arguments = ["-m", f"--config-dir={self.output_directory / 'conf'}"]
        arguments += [f"hydra.sweep.dir={path}", "scoring=accuracy", "report=false", "verbose=0"]
        # With test rows, assess.cv only adds searches that measure stability.
        arguments += ["assess=nested", "assess.cv=null"]
        if self.n_jobs > 1:
            arguments += ["hydra/launcher=joblib", f"hydra.launcher.n_jobs={self.n_jobs}"]
        with redirect_stdout(sys.stderr):
            exit_code = cli.main(
                ["resume", str(path)] if (path / SWEEP).exists() else [*arguments, *overrides]
            )
        if exit_code:
            sys.exit(exit_code)
        return find_runs(path)

    def write_splits(
        self, name: str, positive: str | None = None, column_count: int | None = None
    ) -> str:
        """Write a train/test split for each seed, and return the override that sweeps over them.

        A published split is used if there is one. `column_count` keeps that many random columns.
        """
        data = load_dataset(DataSettings(name=name, positive=positive))
        parts = [data] if data.test is None else [data, data.test]
        table = pd.concat([part.X.assign(label=part.y) for part in parts], ignore_index=True)
        n_published = len(data.y) if data.test else _PUBLISHED_TRAINING_ROWS.get(name)
        names = [
            f"{name}_{positive or 'all'}_{column_count or 'all'}_{seed}"
            for seed in range(self.seed_count)
        ]
        for seed, split in enumerate(names):
            config = self.output_directory.absolute() / "conf" / "data" / f"{split}.yaml"
            if config.exists():
                continue
            config.parent.mkdir(parents=True, exist_ok=True)
            rng = np.random.default_rng(seed)
            by_class = table.sample(frac=1, random_state=rng).groupby("label")["label"]
            is_sampled = by_class.cumcount() + 1 <= TEST_FRACTION * by_class.transform("size")
            is_test = table.index >= n_published if n_published else is_sampled.sort_index()
            columns = [*np.sort(rng.permutation(data.X.shape[1])[:column_count]), -1]
            paths = {key: config.with_suffix(f".{key}.csv") for key in ("path", "test_path")}
            for path, mask in zip(paths.values(), (~is_test, is_test), strict=True):
                table[mask].iloc[:, columns].to_csv(path, index=False)
            settings = {"data": paths, "task": "classification", "seed": seed}
            config.write_text(f"# @package _global_\n{json.dumps(settings, default=str)}\n")
        return f"data={','.join(names)}"


def format_percent(scores: Sequence[float]) -> str:
    """Return the mean of `scores` and its standard error, in percent."""
    standard_error = f" ± {100 * pd.Series(scores).sem():.1f}" if len(scores) > 1 else ""
    return f"{100 * np.mean(scores):.1f}{standard_error}"


def format_runs(runs: Sequence[RunDirectory], key: str) -> str:
    """Return the mean of the result `key` over `runs`, and their mean subset size."""
    results: list[dict[str, Any]] = [run.read_result() for run in runs]
    size = np.mean([len(result["selected"]) for result in results])
    return f"{format_percent([result[key] for result in results])} ({size:,.{int(size < 100)}f})"

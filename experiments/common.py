"""Data loading, reference models and table output for the experiments."""

import os
import platform
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.svm import SVC


def get_data_directory() -> Path:
    if "FSEVO_DATA" not in os.environ:
        sys.exit("Set FSEVO_DATA to the directory that holds the data sets.")
    return Path(os.environ["FSEVO_DATA"])


@cache
def load_table(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return X and y from $FSEVO_DATA. `golub` is all 72 rows, and `madelon:300` the first 300."""
    name, _, n_rows = name.partition(":")
    parts = ["golub_train", "golub_test"] if name == "golub" else [name]
    frame = pd.concat([pd.read_csv(get_data_directory() / f"{part}.csv.gz") for part in parts])
    frame = frame.head(int(n_rows or len(frame)))
    return frame.iloc[:, :-1].to_numpy(dtype=float), np.asarray(frame.iloc[:, -1].tolist())


@cache
def load_grouped_table(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return a set's features, its target, and its `group` column if it has one."""
    frame = pd.read_csv(get_data_directory() / f"{name}.csv.gz")
    groups = frame.pop("group").to_numpy() if "group" in frame else None
    return frame.iloc[:, :-1].to_numpy(dtype=float), np.array(frame.iloc[:, -1].tolist()), groups


def make_reference_svc() -> SVC:
    return SVC(C=3, gamma="auto", class_weight="balanced")


def make_reference_ridge() -> Ridge:
    return Ridge(0.1)


def describe_hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    processor = models[0] if models else platform.processor()
    torch = sys.modules.get("torch")
    gpu = f", {torch.cuda.get_device_name()}" if torch and torch.cuda.is_initialized() else ""
    return f"{processor}, {os.cpu_count()} cores{gpu}, Python {platform.python_version()}"


def print_footer(caption: str = "") -> None:
    """Print a table's caption and the hardware."""
    print("\n" + f"{caption} {describe_hardware()}".strip())


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, and flush after each row."""
    print("|", " | ".join(map(str, header)), "|")
    print("|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)

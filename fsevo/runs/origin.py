"""Fingerprints of a run's inputs, which must be unchanged for the run to be resumed.

They cover the inputs as they were read, test rows and ids included. The digests are stored in
origin.json and identify a data set in `fsevo compare`, so their algorithm can't change.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd

from fsevo.core.errors import InputError
lazy from fsevo.io import FileDataset

# The settings that never change a run's result.
EXECUTION_KEYS = ("executor", "n_jobs", "verbose", "report")

DATA_FINGERPRINT_KEY = "data"
_SECTION_LABELS = {"settings": "the setting", "plugin_files": "the code in the plugin file"}


def flatten_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that can change the result, by dotted key."""
    flat = {}
    for key, section in settings.items():
        if key in EXECUTION_KEYS:
            continue
        if not isinstance(section, dict) or key == "costs":
            flat[key] = section
            continue
        is_chain = isinstance(section.get("name"), list)
        for field, value in section.items():
            if is_chain and isinstance(value, dict):
                flat |= {f"{key}.{field}.{name}": each for name, each in value.items()}
            else:
                flat[key if field == "name" else f"{key}.{field}"] = value
    return flat


def compute_run_fingerprints(settings: Mapping[str, Any], dataset: FileDataset) -> dict[str, Any]:
    plugin_files = map(Path, settings["plugins"])
    return {
        "settings": compute_setting_digests(settings),
        "plugin_files": {file.name: _compute_digest(file.read_bytes()) for file in plugin_files},
        DATA_FINGERPRINT_KEY: _compute_digest(*_iterate_buffers(dataset)),
    }


def compute_setting_digests(settings: Mapping[str, Any]) -> dict[str, str]:
    return {
        key: _compute_digest(json.dumps(value).encode())
        for key, value in flatten_settings(settings).items()
        # Files are identified by their contents, so they may move.
        if not key.endswith("path") and key != "plugins"
    }


def validate_fingerprints(stored: Mapping[str, Any], current: Mapping[str, Any]) -> None:
    changed = [
        f"{label} {name}"
        for section, label in _SECTION_LABELS.items()
        for name in stored[section] | current[section]
        if stored[section].get(name) != current[section].get(name)
    ]
    if stored[DATA_FINGERPRINT_KEY] != current[DATA_FINGERPRINT_KEY]:
        changed.append("the data")
    if changed:
        raise InputError(
            f"Changed since the run started: {', '.join(changed)}. Revert that to resume, or "
            "start a new run. An upgrade can change how a table is read."
        )


def _iterate_buffers(dataset: FileDataset) -> Iterator[Any]:
    X = dataset.X
    yield json.dumps(X.columns.tolist()).encode()
    yield np.ascontiguousarray(X.select_dtypes("number").to_numpy().T)
    text = X.select_dtypes(exclude="number")
    for part in (text, dataset.y, dataset.groups, dataset.ids, dataset.sample_weight):
        if part is not None and part.size:
            yield pd.util.hash_pandas_object(pd.DataFrame(part), index=False).to_numpy()
    if dataset.test is not None:
        yield from _iterate_buffers(dataset.test)


def _compute_digest(*buffers: Any) -> str:
    digest = hashlib.sha256()
    for buffer in buffers:
        digest.update(buffer)
    return digest.hexdigest()[:16]

"""Converts the files of earlier run directory formats to the current one, in memory."""

import copy
from collections.abc import Callable
from typing import Any

from fsevo.runs.origin import DATA_FINGERPRINT_KEY, compute_setting_digests

type Document = dict[str, Any]


def _migrate_settings_1(settings: Document) -> None:
    settings["decision"] = {"name": "fittest"}  # the behaviour of every format 1 run
    if settings["preprocess"]["name"] == "minmax":
        settings["preprocess"].setdefault("range", [0.0, 1.0])
    if settings["classifier"]["name"] == "kernel_ridge":
        settings["classifier"]["intercept"] = True
    if settings["fitness"]["name"] == "margin":
        for field in ("toll", "distrust"):
            settings["fitness"].pop(field, None)


def _migrate_result_1(result: Document) -> None:
    result |= {"classifier": None, "positive_class": None, "included": []}
    result["decision"] = {
        "candidate": "fittest",
        "explanation": "",
        "validation_scores": {},
        "notes": [],
    }


def _migrate_fingerprints_1(fingerprints: Document) -> None:
    prefixes = {"settings": "the setting ", "plugin_files": "the code in the plugin file "}
    for section, prefix in prefixes.items():
        keys = [key for key in fingerprints if key.startswith(prefix)]
        fingerprints[section] = {key.removeprefix(prefix): fingerprints.pop(key) for key in keys}
    fingerprints[DATA_FINGERPRINT_KEY] = fingerprints.pop("the data")


def _migrate_table_metadata_1(metadata: Document) -> None:
    metadata |= {"required_columns": [metadata["features"]], "inputs": None}


def _migrate_sweep_job_1(job: Document) -> None:
    job["directory"] = job.pop("folder")


# Step N converts documents of format N to format N + 1, in place. A release that adds, renames or
# removes a setting, or changes a default that `predict` depends on, appends a step.
_STEPS: list[dict[str, Callable[[Document], None]]] = [
    {
        "settings": _migrate_settings_1,
        "result": _migrate_result_1,
        "fingerprints": _migrate_fingerprints_1,
        "table_metadata": _migrate_table_metadata_1,
        "sweep_job": _migrate_sweep_job_1,
    }
]

FORMAT_VERSION = len(_STEPS) + 1


def migrate_settings(settings: Document, format_version: int) -> Document:
    return _apply_steps("settings", settings, format_version)


def migrate_result(result: Document) -> Document:
    return _apply_steps("result", result, result["format_version"])


def migrate_table_metadata(metadata: Document) -> Document:
    return _apply_steps("table_metadata", metadata, metadata.get("format_version", 1))


def migrate_origin(origin: Document, stored_settings: Document) -> Document:
    """Return `origin` with the migrated settings' digests. An edited setting's still differs."""
    version = origin["format_version"]
    if origin["fingerprints"] is None or version == FORMAT_VERSION:
        return origin
    fingerprints = _apply_steps("fingerprints", origin["fingerprints"], version)
    stored, before = fingerprints["settings"], compute_setting_digests(stored_settings)
    after = compute_setting_digests(migrate_settings(stored_settings, version))
    digests = {
        key: after.get(key) if stored.get(key) == before.get(key) else stored.get(key)
        for key in stored | after
    }
    fingerprints["settings"] = {key: digest for key, digest in digests.items() if digest}
    return origin | {"fingerprints": fingerprints}


def migrate_sweep(sweep: Document) -> Document:
    """Return `sweep` with each job, its settings and its origin in the current format."""
    version = sweep["format_version"]
    jobs = [_apply_steps("sweep_job", job, version) for job in sweep["jobs"]]
    for job in jobs:
        origin = migrate_origin(job["origin"] | {"format_version": version}, job["settings"])
        job["origin"] = origin | {"format_version": FORMAT_VERSION}
        job["settings"] = migrate_settings(job["settings"], version)
    return sweep | {"jobs": jobs}


def _apply_steps(document_type: str, document: Document, format_version: int) -> Document:
    migrated = copy.deepcopy(document)
    for step in _STEPS[format_version - 1 :]:
        if document_type in step:
            step[document_type](migrated)
    return migrated

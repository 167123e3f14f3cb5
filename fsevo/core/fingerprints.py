"""Digests that identify data, settings and code across processes."""

import dataclasses
import hashlib
import sys
from collections.abc import Mapping
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from fsevo.core.problem import Problem


def compute_fingerprints(
    problem: Problem, settings: Mapping[str, Any], plugins: Mapping[str, Any]
) -> dict[str, dict[str, str]]:
    X = problem.X
    blocks = [X.data, X.indices, X.indptr] if problem.is_sparse else problem.blocks()
    table = hashlib.sha256(repr(list(getattr(problem.table, "columns", []))).encode())
    for block in blocks:
        table.update(np.ascontiguousarray(block).data)
    rows: dict[str, Any] = {
        "target": problem.labels,
        "groups": problem.groups,
        "weights": problem.sample_weight,
        "fit_params": problem.fit_params.values,
    }
    return {
        "data": {"table": table.hexdigest()[:16], **compute_digests(rows)},
        "settings": compute_digests({**settings, **plugins, "cv": problem.folds}),
        "plugin_code": compute_digests(
            {kind: _read_source(type(each)) for kind, each in plugins.items()}
        ),
    }


def compute_digests(values: Mapping[str, Any]) -> dict[str, str]:
    return {
        name: hashlib.sha256(repr(_to_builtins(value)).encode()).hexdigest()[:16]
        for name, value in values.items()
    }


def _to_builtins(value: Any) -> Any:
    """Return `value` as built-in types, without memory addresses or truncated reprs."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, str | bytes | int | float | None):
        return value
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, Mapping):
        return sorted((repr(key), _to_builtins(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return [_to_builtins(item) for item in value]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, _to_builtins(value.co_consts)]
    if hasattr(value, "__code__"):
        return _to_builtins([value.__code__, value.__defaults__])
    if isinstance(value, type):
        return value.__qualname__
    if hasattr(value, "get_params"):
        state = value.get_params(deep=False)
    elif dataclasses.is_dataclass(value):
        state = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    else:
        state = value.tolist() if hasattr(value, "tolist") else repr(value).partition(" at 0x")[0]
    return [type(value).__qualname__, _to_builtins(state)]


def _read_source(cls: type) -> Any:
    if digest := getattr(cls, "_file_digest", None):
        return digest
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    if file and cls.__module__ != "__main__":
        return Path(file).read_bytes()
    # A class from a script or a notebook has no file of its own.
    return {name: member for name, member in vars(cls).items() if hasattr(member, "__code__")}

"""An append-only record of evaluations, from which a search resumes.

The file is JSON lines. The header holds the seed, the package versions, and the fingerprints of
the data, settings and plugin code. Each other line is [subset digest, size, score, loss, error].
The digest covers the search's name, so all the searches of one fit share a file.
"""

import hashlib
import json
import logging
import math
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fsevo.core.errors import InputError
from fsevo.core.evaluation import Evaluation, Subset
from fsevo.core.versions import get_versions

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
_HEADER_TYPES = {
    "fsevo_journal": int,
    "seed": int,
    "data": dict,
    "settings": dict,
    "plugin_code": dict,
}


def read_journal_seed(path: str | Path) -> int | None:
    """Return the seed in the journal's header, or None if there is no journal."""
    lines = _read_complete_lines(Path(path))
    return _parse_header(Path(path), lines[0])["seed"] if lines else None


class Journal:
    """Looks up earlier attempts' evaluations, and records this attempt's."""

    def __init__(
        self, path: str | Path, seed: int, fingerprints: dict[str, dict[str, str]]
    ) -> None:
        self.path = Path(path)
        lines = _read_complete_lines(self.path)
        if lines and self._is_outdated(_parse_header(self.path, lines[0]), fingerprints):
            kept = self.path.replace(f"{self.path}.outdated")
            log.warning("Searching from the start: %s is from before an upgrade.", kept)
            lines = []
        self._evaluations = dict(
            self._parse_record(number, line) for number, line in enumerate(lines[1:], 2)
        )
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.path.open("ab", buffering=0)
        self._file.truncate(sum(map(len, lines)))  # drops a partly written last line
        if not lines:
            header = {"fsevo_journal": FORMAT_VERSION, "seed": seed, "releases": _get_versions()}
            self._write_record(header | fingerprints)

    def look_up(self, subset: Subset, search_name: str = "") -> Evaluation | None:
        return self._evaluations.get(_compute_digest(subset, search_name))

    def record(self, subset: Subset, evaluation: Evaluation, search_name: str = "") -> None:
        score, loss, error = evaluation
        values = [None if math.isnan(each) else float(each) for each in (score, loss)]
        cause = None if error is None else f"{type(error).__name__}: {error}"
        self._write_record([_compute_digest(subset, search_name), len(subset), *values, cause])

    def close(self) -> None:
        with self._file:
            os.fsync(self._file.fileno())

    def _write_record(self, record: Any) -> None:
        line = json.dumps(record).encode() + b"\n"
        while line:  # a nearly full disk writes part of a line before it raises
            line = line[self._file.write(line) :]

    def _parse_record(self, number: int, line: bytes) -> tuple[str, Evaluation]:
        try:
            digest, _, score, loss, cause = json.loads(line)
        except ValueError, TypeError:
            raise InputError(
                f"Line {number} of the journal {self.path} is damaged. "
                "Delete the lines from there on, and resume again."
            ) from None
        score, loss = (math.nan if each is None else each for each in (score, loss))
        return digest, Evaluation(score, loss, None if cause is None else RuntimeError(cause))

    def _is_outdated(self, stored: dict[str, Any], current: dict[str, dict[str, str]]) -> bool:
        """Return whether an upgrade changed the defaults or the code. Raise for other changes."""
        for aspect, parts in current.items():
            before = stored[aspect]
            if changed := [name for name in before if before[name] != parts.get(name)]:
                if aspect != "data" and stored.get("releases") != _get_versions():
                    return True
                raise InputError(
                    f"Cannot resume from {self.path}: the {aspect.replace('_', ' ')} changed "
                    f"({', '.join(changed)}). Restore it, or start a new run."
                )
        return False


@cache
def _get_versions() -> dict[str, str]:
    return get_versions("fsevo", "scikit-learn")


def _compute_digest(subset: Subset, search_name: str) -> str:
    indices = np.asarray(subset, dtype="<i4").tobytes()
    return hashlib.sha256(search_name.encode() + indices).hexdigest()[:24]


def _read_complete_lines(path: Path) -> list[bytes]:
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    prefix = b'{"fsevo_journal"'
    if lines and not prefix.startswith(lines[0][: len(prefix)]):
        raise InputError(
            f"{path} is not a journal, or its header is damaged. Delete it, or use another path."
        )
    return lines if not lines or lines[-1].endswith(b"\n") else lines[:-1]


def _parse_header(path: Path, line: bytes) -> dict[str, Any]:
    try:
        header = json.loads(line)
        if header["fsevo_journal"] == 1:
            header["plugin_code"] = header.pop("plugin code")
        is_intact = all(isinstance(header[key], kind) for key, kind in _HEADER_TYPES.items())
    except ValueError, KeyError:
        is_intact = False
    if not is_intact:
        raise InputError(
            f"Line 1 of the journal {path} is damaged. Delete the file to repeat its search."
        )
    if header["fsevo_journal"] > FORMAT_VERSION:
        raise InputError(f"The journal {path} is from a newer fsevo. Upgrade to resume it.")
    return header

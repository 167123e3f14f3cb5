"""The run directory: its file names, its lock, and atomic writes."""

import errno
import json
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fsevo.core.errors import InputError
from fsevo.runs.migrations import FORMAT_VERSION, migrate_origin, migrate_result, migrate_settings

SETTINGS = "settings.json"
ORIGIN = "origin.json"
RESULT = "result.json"
HISTORY = "history.csv"
FRONT = "front.csv"
SELECTED_TABLE = "selected.csv"
INPUT_TABLE = "inputs.csv"
TABLE_METADATA = "selected.json"
REPORT = "report.html"
LOG = "run.log"
ERROR = "error.txt"
JOURNAL = "journals/search.jsonl"
SWEEP = "sweep.json"
LOCK = ".lock"

_OUTPUT_FILES = (
    *(RESULT, SWEEP, SETTINGS, ORIGIN, HISTORY, FRONT),
    *(SELECTED_TABLE, INPUT_TABLE, TABLE_METADATA, REPORT),
)

DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class RunDirectory:
    """Reads one run's files, migrated to the current format."""

    path: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", Path(self.path).expanduser())

    def read_settings(self) -> dict[str, Any]:
        """Return every setting, with the defaults filled in."""
        settings = read_json(self.path / SETTINGS)
        return migrate_settings(settings, read_json(self.path / ORIGIN)["format_version"])

    def read_origin(self) -> dict[str, Any]:
        """Return the run's `overrides`, and the `fingerprints` of its inputs."""
        return migrate_origin(read_json(self.path / ORIGIN), read_json(self.path / SETTINGS))

    def read_result(self) -> dict[str, Any]:
        """Return result.json, which may be marked as unfinished."""
        if not (self.path / RESULT).exists() and (self.path / SETTINGS).exists():
            raise InputError(
                f"The run has no result yet. Run `{format_command('resume', self.path)}`."
            )
        return migrate_result(read_json(self.path / RESULT))

    def is_finished(self) -> bool:
        return (self.path / RESULT).exists() and self.read_result()["finished"]

    def write_initial_files(self, settings: dict[str, Any], origin: dict[str, Any]) -> None:
        """Write the files from which the run can be executed or resumed."""
        write_json(self.path / ORIGIN, {"format_version": FORMAT_VERSION, **origin})
        write_json(self.path / SETTINGS, settings)


def format_command(subcommand: str, path: Path) -> str:
    """Return a shell-quoted command line."""
    return shlex.join(["fsevo", subcommand, str(path)])


def find_runs(path: Path) -> list[RunDirectory]:
    """Return the runs at or below `path`, in numeric order."""
    if not path.is_dir():
        raise InputError(f"There is no directory {path}. Name a sweep or run directory.")
    directories = [file.parent for file in path.rglob(ORIGIN)]
    directories.sort(key=lambda directory: [(len(part), part) for part in directory.parts])
    return [RunDirectory(directory) for directory in directories]


@contextmanager
def claim_directory(path: Path, *, allows_suffix: bool = False) -> Iterator[Path]:
    """Create and lock a directory that holds no run.

    If `allows_suffix`, it is the first of path, path-2, path-3, ... that does not exist.
    """
    path = _make_unique_directory(path) if allows_suffix else make_directory(path)
    with lock_directory(path):
        if _is_interrupted_start(path):
            (path / ORIGIN).unlink()
        for name in _OUTPUT_FILES:
            if (path / name).exists():
                raise InputError(
                    f"{path} already holds {name}, and nothing is overwritten. Choose another "
                    f"directory, or finish a stopped run with `{format_command('resume', path)}`."
                )
        yield path


@contextmanager
def lock_directory(path: Path) -> Iterator[None]:
    """Hold an exclusive lock, which the operating system releases if the process dies."""
    with _translate_write_errors(path):
        try:
            lock = FileLock(path / LOCK).acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another fsevo is working in {path}. Wait, or stop it.") from None
    with lock:
        yield


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds."""
    temporary_path = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        with _translate_write_errors(path):
            yield temporary_path
            with temporary_path.open("r+b") as file:
                os.fsync(file.fileno())
            temporary_path.replace(path)
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def make_directory(path: Path) -> Path:
    with _translate_write_errors(path):
        path.mkdir(parents=True, exist_ok=True)
    return path


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError, NotADirectoryError:
        raise InputError(f"{path.parent} is not a run directory: it has no {path.name}.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path} can't be read ({error}). Restore it, or run again.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no JSON object. Restore it, or run again.")
    if content.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer fsevo. Upgrade fsevo to read it.")
    return content


def _is_interrupted_start(path: Path) -> bool:
    """Whether a process died during `RunDirectory.write_initial_files`."""
    if any((path / name).exists() for name in (SETTINGS, RESULT)):
        return False
    with suppress(InputError):
        return {"format_version", "fingerprints"} <= read_json(path / ORIGIN).keys()
    return False


def _make_unique_directory(path: Path) -> Path:
    make_directory(path.parent)
    for suffix in count(1):
        candidate = path if suffix == 1 else path.with_name(f"{path.name}-{suffix}")
        with _translate_write_errors(candidate), suppress(FileExistsError):
            candidate.mkdir()  # of several processes, only one succeeds
            break
    return candidate


@contextmanager
def _translate_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in DISK_FULL_ERRNOS:
            raise
        cause = error.strerror or error
        raise InputError(f"{path} can't be written ({cause}). Choose another path.") from None

"""Separates errors that the user can correct from bugs, and records both in the run directory."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fsevo.core.errors import InputError
from fsevo.runs import directory as files
from fsevo.runs.directory import RunDirectory, write_text


def format_user_error(error: BaseException) -> str | None:
    """Return a one-line message, or None if `error` is a bug and needs its traceback."""
    if isinstance(error, InputError):
        return " ".join(str(error).splitlines())
    resume_hint = "If the run had started, continue it with `fsevo resume DIRECTORY`."
    if isinstance(error, MemoryError):
        return (
            f"Out of memory ({' '.join(str(error).split()) or 'no details'}). Free some memory, "
            f"lower n_jobs or max_features, or use a smaller table. {resume_hint}"
        )
    if isinstance(error, OSError) and error.errno in files.DISK_FULL_ERRNOS:
        return f"The disk is full ({error.strerror}). Free some space. {resume_hint}"
    return None


@contextmanager
def record_errors(run: RunDirectory) -> Iterator[None]:
    """Write the block's exception to error.txt, which the next attempt removes."""
    (run.path / files.ERROR).unlink(missing_ok=True)
    try:
        yield
    except (Exception, SystemExit) as error:
        message = format_user_error(error) or traceback.format_exc()
        with suppress(InputError, OSError):  # the disk may be full
            write_text(run.path / files.ERROR, message + "\n")
        raise

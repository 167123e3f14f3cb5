"""The `fsevo` command. Each subcommand is a module with `main(argv)`, imported when called."""

import logging
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from fsevo.runs.errors import format_user_error
from fsevo.runs.logs import attach_log_handler
from fsevo.runs.signals import SignalInterrupt, handle_stop_signals

SUBCOMMANDS = ("list", "check", "compare", "predict", "resume")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit code."""
    arguments = sys.argv[1:] if argv is None else [*argv]  # the submodule may shadow `list`
    subcommand = arguments.pop(0) if arguments and arguments[0] in SUBCOMMANDS else "run"
    try:
        with handle_stop_signals(), attach_log_handler(_make_terminal_handler(), "%(message)s"):
            return import_module(f"fsevo.cli.{subcommand}").main(arguments)
    except SignalInterrupt as interrupt:
        return 128 + interrupt.signal_number
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        if (message := format_user_error(error)) is None:
            raise
        print(f"fsevo: {message}", file=sys.stderr)
        return 2


def _make_terminal_handler() -> logging.Handler:
    """Return a stderr handler that drops duplicate messages, which every fold would repeat."""
    seen_messages: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        previous_count = len(seen_messages)
        seen_messages.add(record.getMessage())
        return len(seen_messages) > previous_count

    handler = logging.StreamHandler()
    handler.addFilter(is_new)
    return handler

"""Temporary handlers for the `fsevo` logger."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager


@contextmanager
def attach_log_handler(handler: logging.Handler, log_format: str) -> Iterator[None]:
    """Send records of level INFO and above to `handler` within the block, then close it."""
    logger = logging.getLogger("fsevo")
    level, raises_exceptions = logger.level, logging.raiseExceptions
    logging.raiseExceptions = False  # a full disk is reported once, not for each record
    handler.setFormatter(logging.Formatter(log_format))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    with closing(handler):
        try:
            yield
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)
            logging.raiseExceptions = raises_exceptions


@contextmanager
def suppress_info_logs() -> Iterator[None]:
    """Set the existing handlers, such as the terminal's, to level WARNING within the block."""
    levels = {handler: handler.level for handler in logging.getLogger("fsevo").handlers}
    for handler in levels:
        handler.setLevel(logging.WARNING)
    try:
        yield
    finally:
        for handler, level in levels.items():
            handler.setLevel(level)

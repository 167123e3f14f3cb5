"""Turns SIGINT and SIGTERM into one exception, so that a run can save its state."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class SignalInterrupt(KeyboardInterrupt):
    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number


@contextmanager
def handle_stop_signals(on_signal: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Within the block, either signal calls `on_signal` and raises `SignalInterrupt`."""

    def raise_interrupt(signal_number: int, _frame: object) -> None:
        # Schedulers send SIGTERM repeatedly. Only a second SIGINT aborts the saving.
        signal.signal(signal.SIGTERM, lambda *_: None)
        on_signal()
        raise SignalInterrupt(signal_number)

    is_main_thread = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if is_main_thread else ()
    previous_handlers = {each: signal.signal(each, raise_interrupt) for each in signals}
    try:
        yield
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)

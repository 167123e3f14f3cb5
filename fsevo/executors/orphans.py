"""Detect that the parent process has exited, even through SIGKILL."""

import os
import threading
import time
from collections.abc import Callable


def call_when_orphaned(parent_pid: int, callback: Callable[[], object]) -> None:
    def poll_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.5)
        callback()

    if os.name == "posix":  # other systems don't reparent an orphan
        threading.Thread(target=poll_parent, daemon=True).start()


def exit_when_orphaned(parent: int) -> None:
    call_when_orphaned(parent, lambda: os._exit(1))

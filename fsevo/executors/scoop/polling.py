"""Prevent a deadlock in SCOOP when a shared constant arrives just after a task."""

from typing import Any

from scoop._comm.scoopzmq import ZMQCommunicator


def poll_task_sockets(communicator: ZMQCommunicator, timeout: int) -> list[Any]:
    """SCOOP's `_poll` also reports the info socket, and its caller then blocks on a task socket."""
    communicator.pumpInfoSocket()
    events = communicator.poller.poll(timeout)
    return [event for event in events if event[0] is not communicator.infoSocket]


def patch_communicator() -> None:
    """Patch the class, since an external pool creates its instances before it imports fsevo."""
    ZMQCommunicator._poll = poll_task_sockets

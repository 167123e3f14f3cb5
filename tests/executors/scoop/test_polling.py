import pickle
from types import SimpleNamespace

import zmq
from scoop import shared
from scoop._comm.scoopzmq import VARIABLE, ZMQCommunicator

import fsevo.executors.scoop.task  # noqa: F401  (patches the communicator, as in a worker)


def test_recv_future_does_not_block_on_broadcast_between_polls(monkeypatch):
    monkeypatch.setattr(shared, "elements", {})
    context = zmq.Context()
    communicator = ZMQCommunicator.__new__(ZMQCommunicator)
    communicator.socket, communicator.direct_socket, communicator.infoSocket, broker = sockets = [
        context.socket(zmq.PAIR) for _ in range(4)
    ]
    communicator.socket.rcvtimeo = 0  # raise instead of blocking
    broker.bind("inproc://info")
    communicator.infoSocket.connect("inproc://info")
    poller = zmq.Poller()
    for socket in sockets[:3]:
        poller.register(socket, zmq.POLLIN)

    def broadcast_then_poll(timeout):
        broker.send_multipart([VARIABLE, *map(pickle.dumps, ["key", b"payload", "origin"])])
        return poller.poll(60_000)

    communicator.poller = SimpleNamespace(poll=broadcast_then_poll)
    try:
        assert list(communicator.recvFuture()) == []
        communicator.pumpInfoSocket()
        assert shared.elements == {"origin": {"key": b"payload"}}
    finally:
        context.destroy(linger=0)

"""SCOOP's broker and communicator, on CURVE-encrypted sockets that accept one client key."""

import ipaddress
import math
import socket
from collections.abc import Callable
from threading import Thread
from typing import Any

import scoop
import zmq
from scoop import _control, _types
from scoop._comm.scoopzmq import ZMQCommunicator
from scoop.broker.brokerzmq import Broker
from scoop.broker.structs import BrokerInfo
from zmq.auth.thread import ThreadAuthenticator

from fsevo.executors.scoop.messages import CurveKeys


class AuthenticatedBroker(Broker):
    """Listens only after `bind_ports`, and accepts only this pool's client key."""

    def __init__(self) -> None:
        super().__init__("inproc://tasks", "inproc://info")
        broker_public, broker_secret = zmq.curve_keypair()
        client_public, client_secret = zmq.curve_keypair()
        self.keys = CurveKeys(
            broker_public.decode(), client_public.decode(), client_secret.decode()
        )
        self._authenticator = ThreadAuthenticator(self.context)
        self._authenticator.start()
        self._authenticator.configure_curve_callback(credentials_provider=self)
        for server in (self.task_socket, self.info_socket):
            server.curve_secretkey = broker_secret
            server.curve_server = True
        # If True, sending to a dead worker crashes the broker. The coordinator reclaims the task.
        self.task_socket.router_mandatory = False

    def callback(self, domain: str, key: bytes) -> bool:
        """Return whether `key` is authorized. pyzmq's authenticator requires this method name."""
        return key.decode() == self.keys.client_public

    def bind_ports(self, address: str) -> tuple[int, int]:
        """Bind to `address`, and return the task and info ports. Call before `run`."""
        ip = ipaddress.ip_address(socket.getaddrinfo(address, None)[0][4][0])
        self.task_socket.ipv6 = self.info_socket.ipv6 = ip.version == 6
        return (
            self.task_socket.bind_to_random_port(f"tcp://{ip}"),
            self.info_socket.bind_to_random_port(f"tcp://{ip}"),
        )


class _UnboundSocket(zmq.Socket):
    """Replaces the port that SCOOP opens in every worker, so results are routed via the broker."""

    def bind(self, addr: str) -> Any:
        pass

    def connect(self, addr: str) -> Any:
        pass


def connect_to_broker(
    name: str,
    address: str,
    ports: tuple[int, int],
    keys: CurveKeys,
    timeout: float,
    on_connect: Callable[[], object] = lambda: None,
    on_disconnect: Callable[[], object] | None = None,
) -> ZMQCommunicator:
    """Add this process to the pool, as SCOOP's bootstrap does, and return its communicator."""

    class Communicator(ZMQCommunicator):
        def createZMQSocket(self, kind: int) -> zmq.Socket:
            if kind == zmq.ROUTER:
                unbound = self.ZMQcontext.socket(kind, socket_class=_UnboundSocket)
                unbound.router_mandatory = True
                return unbound
            scoop.worker = name.encode()  # replaces the unbound socket's address as the identity
            client = super().createZMQSocket(kind)
            client.curve_serverkey, client.curve_publickey, client.curve_secretkey = (
                key.encode() for key in keys
            )
            # TCP keepalive, since ZeroMQ's heartbeats would queue behind a large payload.
            client.tcp_keepalive, client.tcp_keepalive_cnt = 1, 3
            client.tcp_keepalive_idle = client.tcp_keepalive_intvl = math.ceil(timeout)
            client.tcp_maxrt = math.ceil(3000 * timeout)
            if on_disconnect:
                monitor = client.get_monitor_socket(zmq.EVENT_DISCONNECTED)
                Thread(target=lambda: monitor.recv() and on_disconnect(), daemon=True).start()
            return client

        def _addBroker(self, broker: BrokerInfo) -> None:
            super()._addBroker(broker)
            # A broadcast between SCOOP's handshake and the subscription would be dropped.
            while not self.infoSocket.poll(10):
                self.sendVariable("subscribed", True)
            on_connect()

        def _reportFutures(self) -> None:
            """Disabled: these reports make SCOOP treat a long task as lost."""

        def shutdown(self) -> None:
            """Disabled: SCOOP's would shut down the whole pool with this process."""

    scoop.IS_RUNNING, scoop.IS_ORIGIN, scoop.MAIN_MODULE = True, False, __file__
    scoop.SIZE = 2  # SCOOP only tests whether it is greater than 1
    scoop.BROKER = BrokerInfo(address, *ports, address)
    _types.Communicator = Communicator
    _control.execQueue = _types.FutureQueue()
    return _control.execQueue.socket

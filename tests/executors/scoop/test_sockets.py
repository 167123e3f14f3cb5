import subprocess
import sys

# Runs in a subprocess, since SCOOP's broker reconfigures logging.
HANDSHAKE_SCRIPT = """
import os, threading, zmq.utils.monitor
from fsevo.executors.scoop.sockets import AuthenticatedBroker

broker = AuthenticatedBroker()
ports = broker.bind_ports("127.0.0.1")
threading.Thread(target=broker.run, daemon=True).start()
server, public, secret = (key.encode() for key in broker.keys)

for kind, port in zip([zmq.DEALER, zmq.SUB], ports):
    for keys in [(public, secret), zmq.curve_keypair(), None]:
        client = zmq.Context.instance().socket(kind)
        if keys:
            client.curve_serverkey = server
            client.curve_publickey, client.curve_secretkey = keys
        final_events = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
        monitor = client.get_monitor_socket(final_events)
        client.connect(f"tcp://127.0.0.1:{port}")
        event = zmq.utils.monitor.recv_monitor_message(monitor)["event"]
        print(event == zmq.EVENT_HANDSHAKE_SUCCEEDED, flush=True)
os._exit(0)
"""


def test_broker_ports_accept_only_authorized_key():
    output = subprocess.check_output(
        [sys.executable, "-c", HANDSHAKE_SCRIPT], text=True, timeout=120
    )
    assert output.split() == ["True", "False", "False"] * 2

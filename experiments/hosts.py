"""Three ssh hosts on this machine, each a network namespace with its own sshd.

They are created inside private network, mount and PID namespaces, so they can't reach the machine's
network or outlive the experiment.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

NAMES = "node1", "node2", "node3"
BRIDGE_ADDRESS = "10.77.0.254"
ADDRESSES = {name: f"10.77.0.{number}" for number, name in enumerate(NAMES, 1)}

_UNSHARE = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
_REQUIRED_TOOLS = "unshare", "ip", "ssh", "ssh-keygen", "sshd", "mount"
_ISOLATION_VARIABLE = "FSEVO_EXPERIMENT_ISOLATED"


def get_skip_reason() -> str | None:
    """Return the reason that the hosts can't be created on this machine, or None."""
    if missing := [tool for tool in _REQUIRED_TOOLS if not shutil.which(tool)]:
        return f"{', '.join(missing)} not found"
    links = "ip link add type veth && ip link add type bridge"
    probe = subprocess.run([*_UNSHARE, "sh", "-c", links], capture_output=True, text=True)
    if probe.returncode:
        return f"network namespaces need root privileges ({probe.stderr.strip()})"
    return None


def enter_namespaces() -> None:
    """Re-execute this command in the private namespaces, unless it already runs in them."""
    if _ISOLATION_VARIABLE not in os.environ:
        os.execvpe(
            "unshare",
            [*_UNSHARE, sys.executable, *sys.orig_argv[1:]],
            os.environ | {_ISOLATION_VARIABLE: "1"},
        )
    run_commands("ip link set lo up")


def start_hosts(directory: Path) -> str:
    """Start the hosts with their keys in `directory`, and return the ssh command for them."""
    assert _ISOLATION_VARIABLE in os.environ
    run_commands("mount -t tmpfs tmpfs /run")
    Path("/run/sshd").mkdir()
    run_commands(
        "ip link add switch up type bridge",
        f"ip addr add {BRIDGE_ADDRESS}/24 dev switch",
    )
    for key in ("host_key", "login_key"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", directory / key], check=True
        )
    (directory / "sshd_config").write_text(
        f"HostKey {directory}/host_key\nAuthorizedKeysFile {directory}/login_key.pub\n"
        "PasswordAuthentication no\nStrictModes no\nPidFile none\n"
    )
    (directory / "known_hosts").write_text(
        f"{','.join(ADDRESSES.values())} {(directory / 'host_key.pub').read_text()}"
    )
    (directory / "ssh_config").write_text(
        "".join(f"Host {name}\n HostName {address}\n" for name, address in ADDRESSES.items())
        + f"Host closed\n HostName {ADDRESSES['node1']}\n Port 23\n"
        + f"Host unknown_key\n HostName {ADDRESSES['node2']}\n HostKeyAlias unknown_key\n"
        + f"Host *\n IdentityFile {directory}/login_key\n IdentitiesOnly yes\n IdentityAgent none\n"
        + f" UserKnownHostsFile {directory}/known_hosts\n GlobalKnownHostsFile none\n"
    )
    for name, address in ADDRESSES.items():
        run_commands(
            f"ip netns add {name}",
            f"ip link add {name} up master switch type veth peer name eth0 netns {name}",
            f"ip -n {name} addr add {address}/24 dev eth0",
            f"ip -n {name} link set eth0 up",
            f"ip -n {name} link set lo up",
            f"ip netns exec {name} {shutil.which('sshd')} -f {directory}/sshd_config",
        )
    for address in ADDRESSES.values():
        _wait_for_sshd(address)
    return f"ssh -F {directory}/ssh_config"


def run_commands(*commands: str) -> None:
    for command in commands:
        subprocess.run(command.split(), check=True)


def get_host_name(pid: int) -> str:
    return subprocess.check_output(["ip", "netns", "identify", str(pid)], text=True).strip()


def _wait_for_sshd(address: str) -> None:
    for _ in range(100):
        with socket.socket() as probe:
            if probe.connect_ex((address, 22)) == 0:
                return
        time.sleep(0.1)
    raise RuntimeError(f"sshd did not start on {address}.")

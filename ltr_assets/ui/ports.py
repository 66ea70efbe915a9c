"""Which loopback ports the UIs take."""

import socket
from collections.abc import Collection, Mapping

from ltr_assets.errors import InputError
from ltr_assets.files import read_json_or, write_json
from ltr_assets.store.home import DEFAULT_PORTS, ui_ports_file

HOST = "127.0.0.1"


def claim_ports(asked: Mapping[str, int | None]) -> dict[str, int]:
    """Each service gets the port asked for, else its last one (so that old links work), else the next free one."""
    last = DEFAULT_PORTS | read_json_or(ui_ports_file(), {})
    ports: dict[str, int] = {}
    for service, port in asked.items():
        if port:
            if not _is_free(port, ports.values()):
                raise InputError(f"--{service}-port {port} is taken. Name another, or leave the option out.")
            ports[service] = port
    for service in sorted(asked.keys() - ports.keys()):
        upwards = (*range(last[service], 2**16), *range(DEFAULT_PORTS[service], last[service]))
        ports[service] = next(port for port in upwards if _is_free(port, ports.values()))
    write_json(ui_ports_file(), last | ports)
    return ports


def _is_free(port: int, claimed: Collection[int]) -> bool:
    try:
        with socket.create_server((HOST, port)):
            return port not in claimed
    except OSError:
        return False

"""Which hosts a job has, which of them this is, and its devices."""

import dataclasses
import socket

FIRST_PORT = 6070


@dataclasses.dataclass(frozen=True)
class Hosts:
    count: int = 1
    index: int = 0
    # Where the process manager of the first host waits for the others.
    address: str = "127.0.0.1"
    port: int = FIRST_PORT
    # Those of all hosts, if they are known.
    addresses: tuple[str, ...] = ("127.0.0.1",)


def _is_own(address: str) -> bool:
    """Only an address of this host can be bound."""
    try:
        with socket.socket() as probe:
            probe.bind((address, 0))
    except OSError:
        return False
    return True


def _split_master(master: str) -> tuple[str, int]:
    if master.startswith("etcd://"):
        raise ValueError("--master cannot be an etcd server; name the first host, as ADDRESS:PORT")
    address, _, port = master.removeprefix("http://").rpartition(":")
    if not address or not port.isdecimal():
        raise ValueError(f"--master must be ADDRESS:PORT, not {master!r}")
    return address, int(port)


def _own_index(hosts: Hosts, own_address: str | None) -> int:
    candidates = hosts.addresses or (hosts.address,)
    found = [i for i, each in enumerate(candidates) if (each == own_address if own_address else _is_own(each))]
    if len(found) == 1:
        return found[0]
    if not hosts.addresses and hosts.count == 2:
        return 1
    raise ValueError(f"cannot tell which of the {hosts.count} hosts this is; give each its number with --rank")


def find_hosts(
    ips: str | None = None,
    master: str | None = None,
    count: int | None = None,
    index: int = -1,
    own_address: str | None = None,
    port: int = FIRST_PORT,
) -> Hosts:
    """From Paddle's two ways to name the hosts: all of them in `ips`, or the first in `master` and their `count`."""
    addresses = tuple(each.strip() for each in (ips or "").split(",") if each.strip())
    if addresses and count not in (None, len(addresses)):
        raise ValueError(f"--ips names {len(addresses)} hosts, but --nnodes is {count}")
    count = len(addresses) or count or 1
    if not -1 <= index < count:
        raise ValueError(f"--rank must be from 0 to {count - 1}, the number of this host, not {index}")
    address, port = _split_master(master) if master else (next(iter(addresses), ""), port)
    if not 0 < port < 65536:
        raise ValueError(f"a port is from 1 to 65535, not {port}")
    if count == 1:
        return Hosts(port=port)
    if not address:
        raise ValueError(f"a job on {count} hosts needs --master or --ips")
    hosts = Hosts(count, index, address, port, addresses)
    return hosts if index >= 0 else dataclasses.replace(hosts, index=_own_index(hosts, own_address))


def listed_devices(listing: str | None) -> list[str]:
    devices = [each.strip() for each in (listing or "").split(",") if each.strip()]
    if not all(each.isdecimal() for each in devices) or len(set(devices)) < len(devices):
        raise ValueError(f"GPUs are named by different numbers, such as 0,1, not by {listing!r}")
    return devices

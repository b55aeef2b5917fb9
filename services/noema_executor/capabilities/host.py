"""`host.disk.usage` and `host.memory.status`, of the machine that the executor runs on."""

import asyncio
import os
import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address

import psutil

from noema_core.base.values import Json
from noema_core.domain.alerts.subjects import host_in
from noema_core.domain.authority.capabilities import Capability
from noema_executor.capabilities.tool import Call, Tool, ToolError, parameters_schema

DISK = Capability(
    name="host.disk.usage",
    description="Reads how full the disks of the executor's host are.",
    parameters_schema=parameters_schema({}, {"host": {"type": "string", "maxLength": 300}}),
    access="read",
    risk="low",
    default_effect="ALLOW",
    idempotent=True,
    own_host_only=True,
)
MEMORY = DISK.but(
    name="host.memory.status", description="Reads how much memory the executor's host has left."
)


def _disks() -> Json:
    # A read-only image is always full, and a container's root is not listed as a partition.
    writable = (each for each in psutil.disk_partitions() if "ro" not in each.opts.split(","))
    disks: list[Json] = []
    for mount in sorted({"/", *(each.mountpoint for each in writable)}):
        with suppress(OSError):
            usage = psutil.disk_usage(mount)
            sizes = {"total_bytes": usage.total, "free_bytes": usage.free}
            disks.append({"mount": mount, "used_percent": usage.percent, **sizes})
    return {"used_percent": max(disk["used_percent"] for disk in disks), "disks": disks}


async def _disk_usage(call: Call) -> Json:
    await _require_own_host(call)
    # A mount that hangs must not hang the executor.
    return await asyncio.to_thread(_disks)


async def _memory_status(call: Call) -> Json:
    await _require_own_host(call)
    memory = psutil.virtual_memory()
    return {
        "used_percent": memory.percent,
        "total_bytes": memory.total,
        "available_bytes": memory.available,
    }


def _address(text: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        address = ip_address(text.partition("%")[0])
        return getattr(address, "ipv4_mapped", None) or address
    return None


async def _is_own(host: str, *, in_a_pod: bool) -> bool:
    """The alert's name is never looked up: one that resolves here may be a load balancer's."""
    address = _address(host)
    if host == "localhost" or (address and address.is_loopback):
        # It is loopback as Prometheus sees it, and Prometheus is not in the executor's pod.
        return not in_a_pod
    if address:
        interfaces = psutil.net_if_addrs().values()
        return any(_address(each.address) == address for own in interfaces for each in own)
    name = socket.gethostname().lower()
    if host in (name, name.partition(".")[0]):
        return True
    # Looking up the full name can be slow, so do it only if it could match.
    return "." in host and host == (await asyncio.to_thread(socket.getfqdn)).lower()


async def _require_own_host(call: Call) -> None:
    if (given := call.parameters.get("host")) is None:
        return
    host, in_a_pod = host_in(given).lower().rstrip("."), "KUBERNETES_SERVICE_HOST" in os.environ
    if not await _is_own(host, in_a_pod=in_a_pod):
        own = "pod" if in_a_pod else "host"
        raise ToolError(
            f"{host} was not read: the executor can read only its own {own}, {socket.gethostname()}"
        )


HOST_TOOLS = (Tool(DISK, _disk_usage), Tool(MEMORY, _memory_status))

"""The guard's rule alone. Nothing here looks up a name or opens a connection."""

import pytest

from noema_executor.capabilities.address_guard import AddressGuard
from noema_executor.capabilities.tool import ToolError

PRIVATE = """
127.0.0.1 127.8.8.8 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1
255.255.255.255 :: ::1 fe80::1 fc00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1
64:ff9b:1::1 2002:a00:1::
"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_one_private_address_among_a_names_addresses_refuses_the_name(address):
    with pytest.raises(ToolError, match=r"list hooks\.example:443 in NOEMA_HTTP_ALLOW"):
        AddressGuard("").check("hooks.example", 443, ["93.184.216.34", address])


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_a_public_address_passes(address):
    assert AddressGuard("").check("hooks.example", 443, [address]) is None


def test_an_entry_allows_its_own_host_and_port_only():
    guard = AddressGuard("Hooks.Internal:8080, [::1]:9000")

    guard.check("hooks.internal", 8080, ["10.0.0.1"])
    guard.check("::1", 9000, ["::1"])
    for host, port in [("hooks.internal", 8081), ("10.0.0.1", 8080)]:
        with pytest.raises(ToolError):
            guard.check(host, port, ["10.0.0.1"])

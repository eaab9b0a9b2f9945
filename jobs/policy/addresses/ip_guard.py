"""The address guard's decision: which IP addresses a crawl may connect to."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

Network = IPv4Network | IPv6Network

_CARRY_IPV4 = (IPv6Network("64:ff9b::/96"), IPv6Network("::/96"))


def refusal(ip: str, named: bool, allowed: Sequence[Network]) -> str:
    """Why `ip` may not be connected to, or "". `named`: an administrator named the host."""
    address = _unwrapped(ip_address(ip.partition("%")[0]))
    if address.is_link_local or address.is_multicast:
        return f"{address} is a link-local or multicast address, which is always refused."
    if named or address.is_global or any(address in network for network in allowed):
        return ""
    return (
        f"{address} is a private address. To crawl it, name the server in a start address or an "
        "include rule, or add its network to CRAWLADMIN_ALLOWED_NETWORKS."
    )


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one stands for, if any."""
    if isinstance(address, IPv4Address) or address.is_loopback:
        return address
    if any(address in network for network in _CARRY_IPV4):
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address.ipv4_mapped or address.sixtofour or address

"""The address guard for clients that make their own connections, such as a database's."""

import socket

from jobs.policy.addresses.ip_guard import refusal


class OutOfReach(Exception):
    """The message says why the server is not connected to."""


def guarded_ips(host: str, port: int) -> list[str]:
    """The IP addresses of a server that an administrator has named. Raises OutOfReach.

    Connect to these and not to the name, which may resolve otherwise the next time.
    """
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise OutOfReach(f"The name {host} could not be resolved.") from None
    ips = list(dict.fromkeys(str(ip) for *_, (ip, *_) in found))
    if reason := next(filter(None, (refusal(ip, True, ()) for ip in ips)), ""):
        raise OutOfReach(reason)
    return ips

"""Names for the servers that a source's settings name outright.

A name is a server, as in `wiki.example.com:8080`; or a host with any port, `wiki.example.com:*`;
or a domain, `domain:example.com`.
"""

from collections.abc import Container
from typing import NamedTuple

from jobs.policy.addresses.patterns import Pattern
from jobs.policy.addresses.urls import name_of

_ANY_PORT, _DOMAIN = ":*", "domain:"


class NamedServer(NamedTuple):
    """`key`: that of the setting which names it."""

    key: str
    name: str


def of_pattern(pattern: Pattern) -> str:
    """The name for all that `Pattern.names`, or "" if that is nothing."""
    if pattern.domain:
        return _DOMAIN + pattern.domain
    is_without_port = pattern.server and pattern.server == name_of(pattern.server)
    return pattern.server + (_ANY_PORT if is_without_port else "")


def host_of(name: str) -> str:
    return name_of(name.removeprefix(_DOMAIN))


def in_words(name: str) -> str:
    return name.removesuffix(_ANY_PORT)


def covers(names: Container[str], name: str) -> bool:
    """Whether each server that has this name has one of `names`."""
    host = host_of(name)
    if name in names or (not name.startswith(_DOMAIN) and host + _ANY_PORT in names):
        return True
    labels = host.split(".")
    return any(_DOMAIN + ".".join(labels[first:]) in names for first in range(len(labels)))

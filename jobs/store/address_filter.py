"""Narrowing any list by a typed part of an address, or by a typed host."""

import re

from django.db.models import Q

from jobs.connectors import kind_for
from jobs.models import Host
from jobs.policy.addresses.partial_match import readings
from jobs.policy.addresses.urls import AddressError, name_of, origin_of, server_of


def holding(typed: str, *fields: str) -> Q:
    """A filter for rows where a field contains `typed`, in any escaping, case or Unicode form."""
    found = Q()
    if not typed:
        return found
    origins = Host.objects.filter(origin__contains="xn--").values_list("origin", flat=True)
    for expression, hints in readings(typed, [origin.partition("://")[2] for origin in origins]):
        for field in fields:
            is_likely = Q(*((f"{field}__icontains", hint) for hint in hints), _connector=Q.OR)
            found |= is_likely & Q((f"{field}__regex", expression))
    return found


def hosts_named(typed: str) -> list[int]:
    """The ids of the hosts that `typed` means.

    An exact origin means only that host. Otherwise a missing scheme or port matches any.
    """
    try:
        origin = origin_of(kind_for(typed).read_address(typed))
    except AddressError:
        return []
    if not (name := name_of(server_of(f"{origin}/"))):
        return []
    known = dict(Host.objects.filter(origin__contains=name).values_list("origin", "id"))
    scheme = origin.partition("/")[0] if "://" in typed else ""
    if scheme and origin in known:
        return [known[origin]]
    port = re.match(r"(?:\w+://)?[^/]*:0*(\d+)(?:/|$)", typed)
    return [
        pk
        for other, pk in known.items()
        if other.startswith(scheme)
        and name_of(server_of(f"{other}/")) == name
        and (not port or port[1] == _port_of(other))
    ]


def _port_of(origin: str) -> str:
    port = origin.rpartition(":")[2]
    return port if port.isdigit() else "443" if origin.startswith("https:") else "80"

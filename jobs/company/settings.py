"""How to reach the directory and the provider. This module alone is quick to import."""

from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit


@dataclass(frozen=True)
class DirectorySettings:
    """`servers`: addresses such as ldaps://dc1.example.com:636, which are tried in turn."""

    servers: tuple[str, ...]
    user: str
    password: str = field(repr=False)
    authority: str = ""
    account_base: str = ""
    group_base: str = ""
    name_attribute: str = "uid"


@dataclass(frozen=True)
class ProviderSettings:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    scopes: str = ""
    authority: str = ""
    proxy: str = ""


def is_protected(address: str) -> bool:
    """Whether a request to it is encrypted, or never leaves this machine."""
    try:
        parts = urlsplit(address)
        if parts.scheme != "http":
            return parts.scheme == "https" and bool(parts.hostname)
        return parts.hostname == "localhost" or ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return False

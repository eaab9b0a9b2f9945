"""A source's credentials, the servers that they are sent to, and the certificates it trusts."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from jobs.policy.addresses.urls import origin_of, server_of


class Method(StrEnum):
    NONE = "none"
    BASIC = "basic"
    DIGEST = "digest"
    NTLM = "ntlm"
    BEARER = "bearer"
    FORM = "form"


@dataclass(frozen=True)
class Credentials:
    """A source's login, which is sent only to `origins`. `secret` is the password or token."""

    method: Method = Method.NONE
    origins: frozenset[str] = frozenset()
    user: str = ""
    secret: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    cookies: Mapping[str, str] = field(default_factory=dict, repr=False)
    certificate: str = field(default="", repr=False)  # with its key, as PEM
    login_page: str = ""
    user_field: str = ""
    success_text: str = ""

    def __bool__(self) -> bool:
        return self.method != Method.NONE or bool(self.headers or self.cookies or self.certificate)

    def less_the_login(self) -> "Credentials":
        """These credentials without the login, to see what a stranger is shown.

        Headers, cookies and a certificate are dropped only if there is no login method, since then
        they are the login.
        """
        if self.method == Method.NONE:
            return Credentials(origins=self.origins)
        return replace(self, method=Method.NONE)

    def are_for(self, address: str) -> bool:
        """Whether the credentials may be sent to this address.

        Those for http also hold for https on the default port, but never the other way round.
        """
        origin = origin_of(address)
        return origin in self.origins or (
            origin.startswith("https:")
            and f"http:{origin[6:]}" in self.origins
            and not re.search(r":\d+$", origin)
        )


@dataclass(frozen=True)
class Access:
    """All that a source needs to reach its servers.

    `trusted`: the SHA-256 fingerprints of accepted certificates, by origin. `problem`: why the
    stored secrets cannot be used, if they cannot.
    """

    credentials: Credentials = field(default_factory=Credentials)
    authority: str = ""
    trusted: Mapping[str, str] = field(default_factory=dict)
    proxy: str = ""
    proxy_user: str = ""
    proxy_password: str = field(default="", repr=False)
    problem: str = ""

    def names(self, address: str) -> bool:
        server = server_of(address)
        return any(server_of(f"{origin}/") == server for origin in self.credentials.origins)


def read_pairs(text: str, sign: str) -> dict[str, str]:
    """Reads headers if `sign` is `:`, or cookies if it is `=`.

    Raises ValueError, whose message never shows a value.
    """
    parts = re.split(
        r"[\r\n]+" if sign == ":" else r"[;\r\n]+",
        re.sub(r"(?i)^cookie:", "", text) if sign == "=" else text,
    )
    entries = (part.partition(sign) for part in parts if part.strip())
    return checked_pairs([(name, value) for name, _, value in entries], sign)


def checked_pairs(entries: Iterable[tuple[str, str]], sign: str) -> dict[str, str]:
    """`read_pairs` for names and values that are already apart."""
    pairs = {}
    for number, entry in enumerate(entries, 1):
        name, value = (piece.strip() for piece in entry)
        is_plain = re.fullmatch(r"[ -~]+", value) and not (sign == "=" and ";" in value)
        if not (is_plain and re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII)):
            raise ValueError(f"Entry {number}: write name{sign}value, in plain letters and signs.")
        pairs[name] = value
    return pairs

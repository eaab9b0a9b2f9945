"""Addresses: how they are typed, resolved and taken apart.

Apart from those that read typed text or a link, the functions expect a stored address:
scheme://server/path, escaped, without credentials. The server may be empty. The only fragment that
a stored address can have is a route: one that begins `#/` or `#!`, and that tells the scripts of a
web page what to show. A route is never sent to the server.
"""

import posixpath
import re
from collections.abc import Iterable, Sequence
from string import punctuation
from urllib.parse import quote, unquote_to_bytes

from ada_url import URL, HostType, join_url

DEFAULT_DROPPED_PARAMETERS = (
    "utm_* gclid dclid fbclid msclkid mc_cid mc_eid _ga _gl "
    "jsessionid phpsessid aspsessionid* cfid cftoken"
)

LONGEST_ORIGIN = 270  # DNS allows a name 253 characters

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_MISTYPED_SCHEME = re.compile(r"h?t+ps?(?:[;:]?/|:(?!\d))", re.IGNORECASE)
_SECOND_ADDRESS = re.compile(
    r"^[^?]*[\s,;](?:https?://|www\.|[\w.-]+(?:\.[a-z]{2,}|:\d+)/)|\shttps?://"
    r"|[\x00-\x1f]|^https?://https?[:/]",
    re.IGNORECASE,
)
_HOST_NAME = re.compile(r"(?=.{,254}$)(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")
_ANY_ADDRESS = re.compile(r"(?i)([a-z][a-z0-9+.-]*)://([^/?#]*)([^?#\0-\x1f]*)(\?[^#\s]*)?(?:#.*)?")
_SERVER = re.compile(r"(?:[a-z0-9_.-]{0,253}|\[[0-9a-f:.]+\])(?::\d{1,5})?")
_PLAIN_PATH = re.compile(r"(?:/[A-Za-z0-9_~-][A-Za-z0-9._~-]*+)++/?")
_ROUTE = re.compile(r"#(?>!/|[/!])(?!\??(?:#|$))[^#]+")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")


class AddressError(ValueError):
    """What a person typed is not an address. The message says why."""


def typed_address(text: str) -> str:
    """The address that a person means, with or without a scheme, capitals or outer spaces.

    It keeps its route.
    """
    text = text.strip().strip("\ufeff\u200b").strip()
    shown = re.sub(r"^(\w*:?/+)?\S*:\S*@", r"\1…@", text)  # a password is not repeated
    scheme = _SCHEME.match(text)
    if scheme and scheme[1].lower() not in ("http", "https"):
        raise AddressError(f"“{shown}” must start with http:// or https://.")
    if _MISTYPED_SCHEME.match(text) and not re.match(r"(?i)https?://(?!/)", text):
        raise AddressError(f"“{shown}” looks mistyped: it should start with http:// or https://.")
    if _SECOND_ADDRESS.search(text):
        raise AddressError(f"“{shown}” holds more than one address. Give each its own line.")
    try:
        url = URL(text if scheme else f"http://{text}")
    except ValueError:
        raise AddressError(f"“{shown}” is not an address: check its host name and port.") from None
    if url.username or url.password:
        raise AddressError("An address may not hold a user name or password.")
    named = url.host_type == HostType.DEFAULT
    if text.startswith("/") or (named and not _HOST_NAME.fullmatch(url.hostname)):
        raise AddressError(f"“{shown}” is not an address: check its host name.")
    # A bare name, an IP address or an odd port is an intranet server, which seldom has TLS.
    public_looking = named and "." in url.hostname and not re.match(r"[^/?#]*:\d", text)
    if not scheme and (public_looking or url.port in ("443", "8443")):
        url = URL(f"https://{text}")
    return without_route(url.href) + route_of(url.href)


def typed_with_scheme(text: str) -> str:
    """An address of any scheme, with each segment of its path escaped as a listing escapes it."""
    text = text.strip().strip("\ufeff\u200b").strip()
    if not (parts := _ANY_ADDRESS.fullmatch(text)):
        raise AddressError("That is not one address of the form scheme://server/path.")
    scheme, server, path, query = parts.groups("")
    if "@" in server:
        raise AddressError("An address may not hold a user name or password.")
    if not _SERVER.fullmatch(server.lower()):
        raise AddressError(f"“{text}” is not an address: check its host name and port.")
    segments = [unquote_to_bytes(s.encode(errors="surrogateescape")) for s in path.split("/")]
    if {b".", b".."} & set(segments):
        raise AddressError(f"“{text}” has . or .. in its path. Give the path itself.")
    path = "/".join(quote(segment, safe="") for segment in segments) or "/"
    return f"{scheme.lower()}://{server.lower()}{path}{quote(query, safe=punctuation)}"


def typed_link(text: str) -> str:
    """Like `typed_with_scheme`, but escaped as a link to the address is, which is less."""
    origin = origin_of(typed_with_scheme(text))
    rest = text.strip().strip("\ufeff\u200b").strip()[len(origin) :]
    if not (address := resolve(f"{origin}/", f"{origin}/{rest.removeprefix('/')}")):
        raise AddressError(f"“{text}” is not an address: check its host name and port.")
    return address


def typed_on(start: str, text: str) -> str:
    """Like `typed_address`, but a path such as /home lies on the host of `start`."""
    is_path = re.match(r"\s*/(?!/)", text)
    return typed_address(origin_of(start) + text.strip() if is_path else text)


def resolve(base: str, reference: str) -> str | None:
    """Where a link leads, or None unless that is on the web or has the scheme of `base`."""
    try:
        address = join_url(base, reference).partition("#")[0]
    except ValueError:
        return None
    if not (is_web(address) or _has_scheme_of(base, address)):
        return None
    if (
        len(address) > LONGEST_ORIGIN
        and len(origin_of(address).rpartition("@")[2]) > LONGEST_ORIGIN
    ):
        return None
    if "@" in address:
        scheme, _, authority, rest = address.split("/", 3)
        address = f"{scheme}//{authority.rpartition('@')[2]}/{rest}"
    return address


def resolve_route(base: str, reference: str) -> str | None:
    """Like `resolve`, but a link to a web page keeps its route."""
    address = resolve(base, reference)
    if address and "#" in reference and is_web(address):
        return address + route_of(join_url(base, reference))
    return address


def route_of(address: str) -> str:
    """The route with its `#`, or "". An empty route is none, and an anchor is no part of one."""
    found = _ROUTE.match(address, address.index("#")) if "#" in address else None
    return found[0] if found else ""


def without_route(address: str) -> str:
    """What is requested for an address."""
    return address.partition("#")[0]


def with_query_in(encoding: str, reference: str) -> str:
    """A link as a browser sends it from a page in this encoding. Its path stays in UTF-8."""
    if reference.isascii() or encoding.lower().startswith("utf"):
        return reference
    sent, sign, fragment = reference.partition("#")
    path, mark, query = sent.partition("?")

    def escaped(run: re.Match[str]) -> str:
        return quote(run[0].encode(encoding, "xmlcharrefreplace"), safe="")

    return path + mark + _BEYOND_ASCII.sub(escaped, query) + sign + fragment


def is_web(address: str) -> bool:
    return address.startswith(("http://", "https://"))


def _has_scheme_of(base: str, address: str) -> bool:
    return address.startswith(base[: base.index(":") + 3]) and address.count("/") > 2


def resolve_all(base: str, references: Iterable[str]) -> list[str | None]:
    """`resolve` for each. Most links are plain paths, which need no parser."""
    origin = origin_of(base)
    return [
        origin + reference if _PLAIN_PATH.fullmatch(reference) else resolve(base, reference)
        for reference in references
    ]


def origin_of(address: str) -> str:
    """Scheme, name and port: what names a host."""
    return address[: address.index("/", address.index(":") + 3)]


def server_of(address: str) -> str:
    """Name and port. A change of scheme or of a leading `www.` is the same server."""
    return address.split("/", 3)[2].removeprefix("www.")


def name_of(server: str) -> str:
    """A server without its port."""
    return server if server.endswith("]") else server.rsplit(":", 1)[0]


def path_of(address: str) -> str:
    path = address[len(origin_of(address)) :].partition("?")[0]
    return without_route(path) if "#" in path else path


def query_of(address: str) -> str:
    """The query that is sent to the server, without its `?`."""
    return without_route(address).partition("?")[2]


def folder_of(address: str) -> str:
    """The folder that an address stands in. A last segment without a dot is itself a folder."""
    path = path_of(address)
    folder, _, last = path.rpartition("/")
    return f"{folder}/" if not last or "." in last else f"{path}/"


def parent_of(address: str) -> str:
    """The folder above an address. The top folder of a server is its own parent."""
    return origin_of(address) + path_of(address).rstrip("/").rpartition("/")[0] + "/"


def common_folder(addresses: Sequence[str]) -> str:
    """The deepest folder that holds them all, or "" if they are on several servers."""
    folder = posixpath.commonprefix(list(map(without_route, addresses))).rpartition("/")[0] + "/"
    return folder if folder.count("/") > 2 else ""


def without_needless_escapes(text: str) -> str:
    def plain(escape: re.Match[str]) -> str:
        character = chr(int(escape[0][1:], 16))
        return character if _UNRESERVED.match(character) else escape[0].upper()

    return _ESCAPE.sub(plain, text) if "%" in text else text

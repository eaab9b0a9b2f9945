"""The addresses of shares: `smb://host[:port]/share/path` as stored, and UNC paths as typed."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from jobs.policy.addresses.urls import AddressError, name_of, typed_with_scheme

SMB_ORIGIN = "smb://"
_PORT = 445

_AS_A_URL = re.compile(r"(?i)smb:[/\\]*|file:(?://|/{4,5})(?!/|localhost/)(?=.)")
_AS_A_PATH = re.compile(r"(?i)\\\\\?\\UNC\\|\\\\+|//(?!/)")
_QUOTES = ('""', "''", "“”", "<>")
# A colon would name a stream of a file, and the others are separators and wildcards.
_IN_NO_NAME = re.compile(r'[\x00-\x1f\\/:*?"<>|]')


class ShareLocation(NamedTuple):
    """`path` has the names below the share, and is empty for the share itself."""

    host: str
    port: int
    share: str
    path: tuple[str, ...]


def looks_like_a_share(text: str) -> bool:
    text = _trimmed(text)
    return bool(_AS_A_URL.match(text) or _AS_A_PATH.match(text))


def typed_share(text: str) -> str:
    """The stored spelling of an address or a UNC path. Raises AddressError."""
    text = _trimmed(text)
    if not (start := _AS_A_URL.match(text) or _AS_A_PATH.match(text)):
        raise AddressError("Give a share as \\\\server\\share, or as its smb:// address.")
    server, *names = re.split(r"[\\/]+", rest := text[start.end() :])
    if "@" in server or re.match(r"[^:]*:(?!\d+[\\/]).*@", rest):
        raise AddressError("An address may not hold a user name or password.")
    if start.re is _AS_A_URL:
        names = [_unquoted(name) for name in names]
    if bad := next((name for name in names if name and not is_a_name(name)), None):
        raise AddressError(f"“{bad}” cannot be the name of a file or folder on a share.")
    port = server.removeprefix(name_of(server))[1:]
    is_a_port = not port or (port.isascii() and port.isdigit() and 0 < int(port[:6]) < 2**16)
    if not (name_of(server) and is_a_port) or re.search(r"[?#]|:$", server):
        raise AddressError(f"“{text}” is not an address: check its host name and port.")
    server = name_of(server) + (f":{int(port)}" if port and int(port) != _PORT else "")
    path = "/".join(quote(name, safe="", errors="surrogatepass") for name in names)
    return typed_with_scheme(f"{SMB_ORIGIN}{server}/{path}")


def is_a_name(name: str) -> bool:
    return name not in ("", ".", "..") and not _IN_NO_NAME.search(name)


def _trimmed(text: str) -> str:
    """Explorer's “Copy as path” adds quotes, and its dialogs add marks of direction."""
    text = text.strip().strip("\ufeff\u200b\u202a\u202c").strip()
    return text[1:-1].strip() if text[:1] + text[-1:] in _QUOTES else text


def _unquoted(name: str) -> str:
    try:
        return unquote(name, errors="surrogatepass")
    except UnicodeDecodeError:
        return unquote(name, errors="surrogateescape")


def location_of(address: str) -> ShareLocation:
    server, share, *path = address.removeprefix(SMB_ORIGIN).split("/")
    host = name_of(server)
    port = int(server.removeprefix(host)[1:] or _PORT)
    names = tuple(_unquoted(name) for name in path if name)
    return ShareLocation(host.strip("[]"), port, _unquoted(share), names)


def as_file_address(address: str) -> str:
    """The `file:` address that Windows opens. A UNC path can hold neither a port nor IPv6."""
    rest = address.removeprefix(SMB_ORIGIN)
    return address if ":" in rest.partition("/")[0] or rest == address else f"file://{rest}"


def rebased(address: str, old_start: str, new_start: str) -> str:
    """Replaces the beginning of a share's address, in whatever case and spelling it is written."""
    if not (looks_like_a_share(address) and looks_like_a_share(old_start) and new_start):
        return address
    old, parts = old_start.rstrip("/").split("/")[2:], address.split("/")[2:]
    if [_unquoted(p).lower() for p in parts[: len(old)]] != [_unquoted(p).lower() for p in old]:
        return address
    return new_start + "/".join(parts[len(old) :])

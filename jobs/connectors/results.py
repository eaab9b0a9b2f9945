"""Making the results that a connector returns. They are public through `base`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple
from urllib.parse import quote

from django.conf import settings

from jobs.policy.access import identities
from jobs.policy.access.rules import AccessEntry, AccessList, AccessRule, rule_of
from jobs.policy.addresses.identity import digest
from jobs.policy.common.limits import variable
from jobs.policy.content.listing import Entry, Listing, ListingKind
from jobs.policy.content.results import (
    Absent,
    Answer,
    Content,
    Download,
    ErrorCause,
    Failed,
    Page,
    Read,
    Validators,
)
from jobs.policy.scope.file_types import declared_type

# JSON can hold these lone surrogates. The remaining ones stand for bytes that are not UTF-8.
_HALF_A_CHARACTER = re.compile("[\ud800-\udc7f\udd00-\udfff]")
# No address can have these between two slashes.
_NO_NAMES = frozenset(("", ".", ".."))


class InventoryPage(NamedTuple):
    """Some of the documents under a start address, in any order.

    A path is plain text, relative to the start address, with slashes between its folders. `stamps`
    has one text for each path, and so has `rules` for a kind with the trait `has_permissions`.
    With a `cursor`, the inventory can go on after this page in a later call. `problem` is a
    sentence about documents that were left out.
    """

    paths: Sequence[str]
    stamps: Sequence[str]
    rules: Sequence[AccessRule] = ()
    cursor: str = ""
    problem: str = ""


def download(
    address: str,
    body: bytes,
    stamp: str = "",
    content_type: str = "",
    rule: AccessRule | None = None,
    fields: Mapping[str, str] = MappingProxyType({}),
    url: str = "",
) -> Download:
    """A document's bytes. Without `content_type`, the ending of its name gives its file type.

    `stamp` is any text that changes when the document does. The next fetch gets it as `known.etag`.
    `rule` says who may open it, for a kind with the trait `has_permissions`. Each of `fields` is
    the crawled property `field:NAME`. `url` is the web address that people open it by.
    """
    file_type = declared_type(content_type, address)
    content = Content(address, file_type, body, content_type, fields=tuple(fields.items()), url=url)
    return Download(content, Validators(storable(stamp)), rule=rule)


def listing(
    address: str,
    files: Mapping[str, str],
    folders: Iterable[str] = (),
    rules: Mapping[str, AccessRule] = MappingProxyType({}),
) -> Read:
    """All that the folder at `address` holds: each file's name with its stamp, and the subfolders.

    The address of each is the folder's with the name added, escaped. A subfolder's ends in a slash.
    `rules` says by name who may open each file and subfolder, and under "." the folder itself.
    """
    if not address.endswith("/"):
        raise ValueError("Only a folder has a listing, and a folder’s address ends in a slash.")
    entries = [
        Entry(address + _segment(name), stamp=storable(files[name]), rule=rules.get(name))
        for name in files
    ]
    entries += [Entry(f"{address}{_segment(name)}/", rule=rules.get(name)) for name in folders]
    entries.sort(key=lambda entry: entry.address)
    longest = settings.LIMITS.address_length
    found = Listing(ListingKind.FOLDER, [e for e in entries if len(e.address) <= longest])
    found.note = too_long(len(entries) - len(found.entries))
    summary = [(entry.address, entry.stamp, entry.rule and entry.rule.id) for entry in entries]
    page = Page(listing=found, fingerprint=digest(repr(summary)))
    return Read(address, page, rule=rules.get("."))


def too_long(count: int) -> str:
    limit = f"{settings.LIMITS.address_length:,} characters ({variable('address_length')})"
    return f"Addresses left out for being longer than {limit}: {count:,}." if count else ""


def storable(stamp: object) -> str:
    """A stamp as text that every database can hold. JSON often gives a number or null instead."""
    text = "" if stamp is None else str(stamp)
    return text if text.isprintable() else ascii(text)


def escaped_path(path: str) -> str:
    """A path of an inventory as it stands in an address. Unescaping gives the path back.

    In `a//b` and `a/../b`, a name that no folder can have is joined to its neighbour.
    """
    if "/" not in path:
        return path.replace(".", "%2E") if path in _NO_NAMES else _segment(path)
    names: list[str] = []
    for name in path.split("/"):
        names.append(f"{names.pop()}/{name}" if names and names[-1] in _NO_NAMES else name)
    if names[-1] in _NO_NAMES:
        names[-2:] = ["/".join(names[-2:])]
    return "/".join(map(_segment, names))


def _segment(name: str) -> str:
    if name in _NO_NAMES:
        raise ValueError(f"A listing cannot hold the name “{name}”.")
    if name.isascii() and name.isalnum():
        return name
    errors = "surrogatepass" if _HALF_A_CHARACTER.search(name) else "surrogateescape"
    return quote(name, safe="", errors=errors)


def gone(reason: str) -> Absent:
    """The server itself says that the document does not exist, so it leaves the index."""
    return Absent(Answer.GONE, reason)


def denied(reason: str) -> Failed:
    """The server works, and refuses this document or folder. Only administrators then find it."""
    return Failed(reason, final=True, cause=ErrorCause.DENIED)


FOR_EVERYONE = AccessRule()


def for_groups(allowed: Iterable[str], but: Iterable[str] = ()) -> AccessRule:
    """The rule for the members of the groups `allowed`, unless they are in one of `but`."""
    entries = [AccessEntry(identities.group(name), allows=False) for name in sorted(but)]
    entries += [AccessEntry(identities.group(name)) for name in sorted(allowed)]
    return rule_of([AccessList(tuple(entries))])

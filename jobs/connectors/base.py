"""What a kind of content source is. This module is public: docs/connectors.md shows how to use it.

A connector turns an address into bytes or into a listing. It never uses the database.
"""

import re
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import datetime
from types import MappingProxyType
from typing import Any, ClassVar, Protocol
from urllib.parse import quote

from django import forms
from django.conf import settings

from jobs.connectors.rendering import PageRenderer
from jobs.connectors.trace import Trace
from jobs.policy.access import identities
from jobs.policy.access.rules import AccessEntry, AccessList, AccessRule, rule_of, unreadable
from jobs.policy.addresses.identity import digest
from jobs.policy.addresses.urls import AddressError, typed_link, typed_with_scheme
from jobs.policy.common.connector_traits import Traits
from jobs.policy.common.limits import Limits, variable
from jobs.policy.common.masking import without_secrets
from jobs.policy.content.listing import Entry, Listing, ListingKind
from jobs.policy.content.results import (
    Absent,
    Answer,
    Content,
    Download,
    ErrorCause,
    Failed,
    Missing,
    NotModified,
    Page,
    Read,
    Redirected,
    Result,
    Validators,
)
from jobs.policy.judging.judge import StoredDocument
from jobs.policy.politeness.rate_limit import DEFAULT_DELAY
from jobs.policy.politeness.robots import InForce
from jobs.policy.profile import Profile
from jobs.policy.rendering.record import RenderingMode
from jobs.policy.scope.file_types import declared_type

__all__ = [
    "FOR_EVERYONE",
    "AddressError",
    "Connector",
    "Context",
    "Failed",
    "Fetched",
    "Gate",
    "Missing",
    "NotModified",
    "Redirected",
    "RequestRefused",
    "Ticket",
    "Traits",
    "Validators",
    "denied",
    "download",
    "for_groups",
    "gone",
    "listing",
    "unreadable",
    "without_secrets",
]

# JSON can hold these lone surrogates. The remaining ones stand for bytes that are not UTF-8.
_HALF_A_CHARACTER = re.compile("[\ud800-\udc7f\udd00-\udfff]")

Fetched = Download | Result
"""What `Connector.fetch` returns."""


def download(
    address: str,
    body: bytes,
    stamp: str = "",
    content_type: str = "",
    rule: AccessRule | None = None,
) -> Download:
    """A document's bytes. Without `content_type`, the ending of its name gives its file type.

    `stamp` is any text that changes when the document does. The next fetch gets it as `known.etag`.
    `rule` says who may open it, for a kind with the trait `has_permissions`.
    """
    content = Content(address, declared_type(content_type, address), body, content_type)
    return Download(content, Validators(_storable(stamp)), rule=rule)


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
        Entry(address + _segment(name), stamp=_storable(files[name]), rule=rules.get(name))
        for name in files
    ]
    entries += [Entry(f"{address}{_segment(name)}/", rule=rules.get(name)) for name in folders]
    entries.sort(key=lambda entry: entry.address)
    longest = settings.LIMITS.address_length
    found = Listing(ListingKind.FOLDER, [e for e in entries if len(e.address) <= longest])
    if too_long := len(entries) - len(found.entries):
        found.note = (
            f"Addresses left out for being longer than {longest:,} characters "
            f"({variable('address_length')}): {too_long:,}."
        )
    summary = [(entry.address, entry.stamp, entry.rule and entry.rule.id) for entry in entries]
    page = Page(listing=found, fingerprint=digest(repr(summary)))
    return Read(address, page, rule=rules.get("."))


def _storable(stamp: object) -> str:
    """A stamp as text that every database can hold. JSON often gives a number or null instead."""
    text = "" if stamp is None else str(stamp)
    return text if text.isprintable() else ascii(text)


def _segment(name: str) -> str:
    if name in ("", ".", ".."):
        raise ValueError(f"A listing cannot hold the name “{name}”.")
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


class RequestRefused(Exception):
    """`Gate.request` raises it for a request that a quota forbids. The document then fails."""

    def __init__(self, failure: Failed) -> None:
        super().__init__(failure.reason)
        self.failure = failure


class Ticket(Protocol):
    """The permission for one request. A connector need not call any of this."""

    def check_lease(self) -> None:
        """Call it just before writing the request, if connecting may have taken long."""

    def sent(self) -> None:
        """The request is on the wire. Until it is, a host with a delay gets no other request."""

    def answered(self, status: int = 200, retry_at: datetime | None = None) -> int | None:
        """With 429 or 503 the host is slowed down, and is left alone until `retry_at`.

        `retry_at` must have a time zone.
        Returns the milliseconds that the answer took, if they could be measured.
        """

    def failed(self, failure: Failed) -> None:
        """The request got no answer."""


class Gate(Protocol):
    """Every request to a paced server passes it, so that delays and quotas hold."""

    @property
    def can_repeat_soon(self) -> bool:
        """Whether the pace would let a second request follow within a moment."""

    def request(self, address: str) -> AbstractAsyncContextManager[Ticket]:
        """Waits until a request may start. Make exactly one request inside the block.

        If the wait would be long, it ends the fetch with a BaseException, and the fetch is made
        again later.
        """


@dataclass(frozen=True)
class Context:
    """What a connector is opened with. `limits` and `now` are public.

    `now` gives the time that all workers agree on.

    `cookies` are those that earlier turns have stored. `trace` is given when a person is watching.
    `crawl` is equal in all turns of one crawl with the same settings.
    """

    profile: Profile
    limits: Limits
    now: Callable[[], datetime]
    cookies: Mapping[str, Any] = field(default_factory=dict, repr=False)
    trace: Trace | None = None
    crawl: Hashable | None = None


class Connector:
    """One kind of content source.

    Making one must be cheap, since screens make one to ask it about addresses. To fetch, the engine
    calls `open`, then `fetch` for many addresses side by side on one event loop, then `close`.
    """

    label: ClassVar[str]
    # The schemes of its addresses, such as ("notes",). No two kinds share one.
    schemes: ClassVar[tuple[str, ...]]
    # A start address, which the form shows as an example.
    example: ClassVar[str]
    traits: ClassVar[Traits]
    # The form, YAML, the API and the history all follow from these fields.
    settings: ClassVar[Mapping[str, forms.Field]] = {}
    # Changing a setting makes a full crawl due, unless the setting is named here.
    needs_no_full_crawl: ClassVar[Collection[str]] = ()
    # Whether the connector masks its secrets itself, in just the outside text that its reasons
    # quote. Otherwise whole reasons are masked, and a gap in a known sentence may betray a secret.
    masks_its_quotes: ClassVar[bool] = False
    # The settings that few people need, which the form folds away.
    rare_settings: ClassVar[Collection[str]] = ()
    # The seconds between requests that a new source of a paced kind starts with.
    default_delay: ClassVar[float] = DEFAULT_DELAY

    context: Context

    def __init__(self, values: Mapping[str, Any], root: str = "") -> None:
        """`values`: the source's settings and secrets. `root`: the folder above all its starts."""
        defaults = {name: setting.initial for name, setting in self.settings.items()}
        self.values: Mapping[str, Any] = defaults | dict(values)
        self.root = root

    # Addresses. Of these methods, only `start_address` may do I/O.

    @classmethod
    def read_address(cls, typed: str) -> str:
        """The address that a person means, spelled as it is stored. Raises AddressError."""
        return typed_link(typed) if cls.traits.follows_links else typed_with_scheme(typed)

    @classmethod
    def start_address(cls, typed: str) -> str:
        """`read_address` for a start address, which is a folder unless the kind follows links."""
        address = cls.read_address(typed)
        return address if cls.traits.follows_links else address.rstrip("/") + "/"

    @classmethod
    def check_permitted(cls, address: str) -> None:
        """Raises AddressError for a start address that only someone with a shell may add."""

    @classmethod
    def notices(cls) -> list[str]:
        """Sentences that the form shows once a start address of this kind is typed."""
        return []

    def slot(self, address: str) -> str:
        """What is leased to one worker and paced as one. By default, the scheme and the server."""
        return "/".join(address.split("/", 3)[:3])

    def display_address(self, address: str) -> str:
        """The address that people open the document by. Search results and outputs get it."""
        return address

    def stored_address(self, displayed: str) -> str:
        """Undoes `display_address`, so that Explain finds the address of a search result."""
        return displayed

    # Judging. These methods do no I/O.

    def why_left_out(self, address: str, start_addresses: Container[str]) -> str:
        """Why listings omit this address on purpose, or ""."""
        return ""

    def may_come_back(self, address: str, known: Validators) -> bool:
        """Whether a folder that its parent's listing omits may only be offline. If so, it stays."""
        return False

    def suspect(self, before: StoredDocument, result: Result) -> str:
        """Why a changed document or listing shows only that its storage is offline, or ""."""
        return ""

    # Fetching.

    def open(self, context: Context) -> None:
        """Makes clients and sessions. It must not wait for a server: connect in `fetch`."""
        self.context = context

    async def fetch(self, address: str, known: Validators, gate: Gate) -> Fetched:
        """Reads one document or one folder. Any exception counts as `Failed`.

        `known.etag` is the stamp of the last download, or "" if the document must be downloaded.
        """
        raise NotImplementedError

    async def close(self) -> None:
        pass

    # For the traits `has_robots_txt` and `has_login`, and for rendering. None of this is public.

    @property
    def rendering(self) -> RenderingMode:
        return RenderingMode.NEVER

    def renderer(self) -> PageRenderer:
        """Is asked of an open connector whose pages may be rendered."""
        raise NotImplementedError

    @property
    def product_token(self) -> str:
        """The name that robots.txt and robots tags know the crawler by."""
        return "crawladmin"

    @property
    def obeys_robots_txt(self) -> bool:
        return False

    async def read_robots(
        self, origin: str, known: InForce, gate: Gate, now: datetime
    ) -> InForce | Failed:
        return Failed(f"{origin} has no robots.txt, since it is not a web server.")

    @property
    def login_is_in_doubt(self) -> bool:
        """While it is, no new document is fetched, so that no account gets locked."""
        return False

    def take_new_cookies(self) -> dict[str, Any]:
        """The cookies that servers have set since the last call."""
        return {}

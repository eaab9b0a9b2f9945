"""What a kind of content source is. This module is public: docs/connectors.md shows how to use it.

A connector turns an address into bytes or into a listing. It never uses the database.
"""

from collections.abc import AsyncGenerator, Callable, Collection, Container, Hashable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, Protocol

from django import forms

from jobs.connectors.rendering import PageRenderer
from jobs.connectors.results import (
    FOR_EVERYONE,
    InventoryPage,
    denied,
    download,
    for_groups,
    gone,
    listing,
)
from jobs.connectors.trace import Trace
from jobs.policy.access.rules import unreadable
from jobs.policy.addresses.urls import AddressError, typed_link, typed_with_scheme
from jobs.policy.common.connector_traits import Traits
from jobs.policy.common.limits import Limits
from jobs.policy.common.masking import without_secrets
from jobs.policy.content.results import (
    Download,
    Failed,
    Missing,
    NotModified,
    Redirected,
    Result,
    Validators,
)
from jobs.policy.judging.judge import StoredDocument
from jobs.policy.politeness.rate_limit import DEFAULT_DELAY
from jobs.policy.politeness.robots import InForce
from jobs.policy.profile import Profile
from jobs.policy.rendering.record import RenderingMode

__all__ = [
    "FOR_EVERYONE",
    "AddressError",
    "Connector",
    "Context",
    "Failed",
    "Fetched",
    "Gate",
    "InventoryPage",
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

Fetched = Download | Result
"""What `Connector.fetch` returns."""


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

    def upcoming(self, most: int) -> list[str]:
        """The addresses that are next in line, for a kind that can read several in one go."""

    def may_start_over(self, loses_nothing: bool) -> None:
        """While a new start loses nothing, a used-up quota postpones the fetch. Not public."""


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
    # The schemes of its addresses, such as ("notes",). No two kinds share one. With an
    # `address_setting`, stored addresses have the first, and the others are those of the setting.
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
    # The settings that a team's editor may change. Only administrators change the others, so leave
    # out each that decides what is read, with whose rights, or who may find it.
    editor_settings: ClassVar[Collection[str]] = ()
    # The one among those that names the account which it reads as, if any.
    account_setting: ClassVar[str] = ""
    # Whether it reaches a private address only where `Profile.names` allows that. Not public.
    guards_addresses: ClassVar[bool] = False
    # The settings that few people need, which the form folds away.
    rare_settings: ClassVar[Collection[str]] = ()
    # The seconds between requests that a new source of a paced kind starts with.
    default_delay: ClassVar[float] = DEFAULT_DELAY
    # One sentence on what it reads, for the list of kinds.
    summary: ClassVar[str] = ""
    # For a kind that has no start addresses to type: the setting that says where its server is.
    # An address that is pasted as a start address goes there. See `start_for`.
    address_setting: ClassVar[str] = ""
    # The form's words for the default audience, where the usual ones would mislead.
    default_audience: ClassVar[str] = ""
    # The form's button that shows a few documents before anything is saved.
    trial_label: ClassVar[str] = "Try the first pages"

    context: Context

    def __init__(self, values: Mapping[str, Any], root: str = "") -> None:
        """`values`: the source's settings and secrets. `root`: the folder above all its starts."""
        defaults = {name: setting.initial for name, setting in self.settings.items()}
        self.values: Mapping[str, Any] = defaults | dict(values)
        self.root = root

    @classmethod
    def problems_with(cls, values: Mapping[str, Any]) -> dict[str, str]:
        """By setting, why values that are valid each by itself do not go together."""
        return {}

    @classmethod
    def borrows_credentials(cls, values: Mapping[str, Any]) -> bool:
        """Whether it logs in with credentials that are not among its secrets, as the machine's."""
        return False

    # Addresses. Of these methods, only `start_address` and `check_permitted` may do I/O.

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
    def start_for(cls, values: Mapping[str, Any], earlier: str = "") -> str:
        """With an `address_setting`, the one start address that these valid settings give.

        `earlier` is the one that the source has had, if any.
        """
        raise NotImplementedError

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

    def inventory(
        self, start: str, cursor: str, gate: Gate
    ) -> AsyncGenerator[InventoryPage | Failed, None]:
        """With the trait `has_inventory`: yields all documents under a start address, in pages.

        `cursor` is that of the page after which to go on, or "". `fetch` then gets no folders.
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

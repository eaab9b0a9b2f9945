"""The results that fetching one address can have."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from jobs.policy.access.rules import AccessRule
from jobs.policy.addresses.identity import digest
from jobs.policy.content.listing import Listing
from jobs.policy.content.properties import DEFAULT_MAPPINGS, Crawled, Properties, PropertyMapping
from jobs.policy.content.scans import FoundScan
from jobs.policy.rendering.shells import Scripts
from jobs.policy.scope.applications import Sighting
from jobs.policy.scope.file_types import FILE_TYPES

# It rises when a release reads pages so differently that their texts change. That release's
# migration also makes a full crawl due.
EXTRACTION = 1


class Answer(StrEnum):
    """What a document turned out to be when it was last read. A failure does not change it."""

    NONE = "none"
    PAGE = "page"
    NOINDEX = "noindex"
    SITEMAP = "sitemap"
    FEED = "feed"
    FOLDER = "folder"
    REDIRECT = "redirect"
    GONE = "gone"
    DISALLOWED = "disallowed"
    OTHER_TYPE = "other_type"
    OBSTACLE = "obstacle"
    GIVEN_UP = "given_up"
    EXPIRED = "expired"


LISTINGS = (Answer.SITEMAP, Answer.FEED, Answer.FOLDER)
READABLE = (Answer.PAGE, Answer.NOINDEX, *LISTINGS)


class ErrorCause(StrEnum):
    """What a failure is about, for code that must tell failures apart. Documents store it."""

    OTHER = ""
    LOGIN = "login"  # a login is needed, or the source's login does not work
    DENIED = "denied"  # the server works, and this document's permissions keep the crawl out
    UNTRUSTED_CERTIFICATE = "untrusted_certificate"
    GUARDED = "guarded"  # the address guard has refused the connection
    NO_BROWSER = "no_browser"  # the page needs JavaScript, and no browser can be started
    RENDERING = "rendering"  # the page needs JavaScript, and failed in the browser


class Obstacle(StrEnum):
    """What a server may show in place of a page's content."""

    LOGIN_PAGE = "login_page"
    NEEDS_JAVASCRIPT = "needs_javascript"

    @property
    def reason(self) -> str:
        if self == Obstacle.LOGIN_PAGE:
            return "It is a login page."
        return "The page is empty without JavaScript, and the source never renders pages."

    @property
    def error_cause(self) -> ErrorCause:
        return ErrorCause.LOGIN if self == Obstacle.LOGIN_PAGE else ErrorCause.OTHER


@dataclass(frozen=True)
class ExtractOptions:
    """How a source wants its documents read."""

    token: str = "*"
    obey_tags: bool = True
    content_selector: str = ""
    ignore_selector: str = ""
    file_types: frozenset[str] = frozenset(FILE_TYPES)
    mappings: tuple[PropertyMapping, ...] = DEFAULT_MAPPINGS
    property_selectors: tuple[tuple[str, str], ...] = ()
    has_login: bool = False
    follows_links: bool = True
    # Scripts are looked at, and links to routes such as #/guide are kept.
    may_render: bool = False
    # Pages are searched for the signs of known applications.
    recognises: bool = False


@dataclass
class Page:
    """What extraction found in one document.

    `link_text` is the part of `text` that stands in links. `links_left_out` are the links past the
    limit for one page. `is_closed`: the markup has its final closing tag, which a page that was cut
    off lacks. `structure` marks the text's headings, lists, tables and code: see `structure.py`.
    `whole_text` is a web page's text with its menus and other clutter, and is not stored.
    `link_texts` gives, by address, what the links in its content say about other pages.
    `url` is the web address that people open it by, if its source gives one for each document.
    """

    title: str = ""
    text: str = ""
    link_text: str = ""
    properties: Properties = field(default_factory=dict)
    is_closed: bool = False
    structure: str = ""
    extraction: int = EXTRACTION
    url: str | None = None
    is_exact: bool = False  # as its `Content` was
    whole_text: str = ""
    crawled: Crawled = field(default_factory=dict)
    fingerprint: int = 0
    links: list[str] = field(default_factory=list)
    links_left_out: list[str] = field(default_factory=list)
    link_texts: dict[str, list[str]] = field(default_factory=dict)
    has_all_links: bool = True  # if not, it keeps the links that it had as well
    canonical: str | None = None
    refresh: str | None = None
    noindex: bool = False
    nofollow: bool = False
    obstacle: Obstacle | None = None
    is_damaged: bool = False
    note: str = ""
    scripts: Scripts | None = None
    listing: Listing | None = None
    scans: tuple[FoundScan, ...] = ()
    sighting: Sighting | None = None

    @property
    def content_key(self) -> int | None:
        """A hash that is equal for the same title and the same text. None without a text."""
        return digest(f"{self.title}\0{self.text}") if self.text else None

    def answer(self) -> tuple[Answer, str]:
        """What a document that is no listing has turned out to be, with the reason or a note."""
        if self.obstacle:
            return Answer.OBSTACLE, self.obstacle.reason
        if self.noindex:
            return Answer.NOINDEX, "It is marked noindex."
        return Answer.PAGE, self.note


@dataclass(frozen=True)
class Validators:
    """What tells the next fetch whether a document has changed.

    `listed` is the stamp that its folder's listing gave last. `earlier` is the stamp of the last
    download, also in a full crawl, when `etag` is empty.

    The others are the engine's. `rendering` is a stored `Rendering`, and `is_outdated` says that it
    is from before a full crawl. `skipped_part` is the key of the site's part, for a page with
    scripts that was not rendered.
    """

    etag: str = ""
    last_modified: str = ""
    fresh_until: datetime | None = None
    rendering: str | None = None
    is_outdated: bool = False
    skipped_part: int | None = None
    listed: str = field(default="", compare=False)
    earlier: str = field(default="", compare=False)
    checked_at: datetime | None = field(default=None, compare=False)
    due_at: datetime | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Content:
    """The bytes of a document, with what the server said about them.

    `file_type` is the type that the server or the file's ending declares, or "". The names in
    `headers` are in lower case. `unread_size` is the size of a file whose bytes were not fetched,
    since it is too large, of a type that is not read, or for the reason `why_unread`. `name` is
    the file's name, if the address does not end in it. `fields` and `url` are those of `download`.
    `is_exact`: they are a stored value of just that type, and cannot be an error page.
    """

    address: str
    file_type: str
    body: bytes
    content_type: str = ""
    headers: tuple[tuple[str, str], ...] = ()
    unread_size: int | None = None
    why_unread: str = ""
    name: str = ""
    fields: tuple[tuple[str, str], ...] = ()
    url: str = ""
    is_exact: bool = False

    @property
    def size(self) -> int:
        return len(self.body) if self.unread_size is None else self.unread_size

    def header(self, name: str) -> list[str]:
        return [value for key, value in self.headers if key == name]


@dataclass(frozen=True)
class Download:
    """Bytes that have yet to be extracted. `rule` says who may open them."""

    content: Content
    validators: Validators
    milliseconds: int | None = None
    rule: AccessRule | None = None


@dataclass(frozen=True)
class Read:
    """The document was fetched and extracted. `address` is the spelling that answered."""

    address: str
    page: Page
    validators: Validators = Validators()
    size: int | None = None
    milliseconds: int | None = None
    rule: AccessRule | None = None


@dataclass(frozen=True)
class NotModified:
    """The content is as it was. `stamp` and `rule` may be new, as after a change of rights.

    `is_out_of_reach`: it cannot be downloaded, so even a full crawl sends its stored text.
    `problem` is that of a listing.
    """

    fresh_until: datetime | None = None
    stamp: str = ""
    rule: AccessRule | None = None
    is_out_of_reach: bool = False
    problem: str = ""


@dataclass(frozen=True)
class Redirected:
    target: str
    for_good: bool = False
    validators: Validators = Validators()


@dataclass(frozen=True)
class Absent:
    """Evidence that there is nothing to index at the address.

    `file_type`: with OTHER_TYPE, the file's type or media type, if more than its name tells that.
    """

    answer: Answer
    reason: str
    validators: Validators = Validators()
    file_type: str = ""


@dataclass(frozen=True)
class Missing:
    """There is nothing at the address. Only its folder's listing can tell that it was deleted."""

    reason: str = "It cannot be found."


class Breakdown(StrEnum):
    """Why a request got no whole answer."""

    DNS = "dns"
    CONNECTION = "connection"
    SILENCE = "silence"  # the time ran out
    HANG_UP = "hang_up"  # before any answer, as a connection that was kept open may


@dataclass(frozen=True)
class Failed:
    """The document could not be read, which says nothing about whether it still exists.

    `reason` is a sentence for people, and `cause` a value for code.
    `final`: another try would end the same way. `of_host`: the host may be down.
    `hopeless`: every request to the host would end the same way.
    `refused`: the credentials are wrong, so the job pauses, and Resume fetches the document again.
    `links` are followed if the document has never been read.
    """

    reason: str
    final: bool = False
    of_host: bool = False
    hopeless: bool = False
    breakdown: Breakdown | None = None
    refused: bool = False
    cause: ErrorCause = ErrorCause.OTHER
    links: tuple[str, ...] = ()


Result = Read | NotModified | Redirected | Absent | Missing | Failed

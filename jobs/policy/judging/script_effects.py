"""What a rendering means: whether it failed, and whether it added content."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import unquote

from jobs.policy.addresses.identity import digest
from jobs.policy.addresses.urls import origin_of, route_of
from jobs.policy.common.decoding import UTF_8, decode
from jobs.policy.content.results import Read
from jobs.policy.rendering.record import Load, Rendering, RenderOutcome
from jobs.policy.rendering.shells import SCANT, THIN, is_placeholder

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{1,2}|\w+")
_NAME = re.compile(r"[\w-]+")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")  # in JSON
_HASHED_NAME = re.compile(r"[/._-](?=[\w-]*[\dA-Z])[\w-]{8,}(?:\.\w+)?\.m?js(?:$|\?)")
# Fewer new words than this are a clock or a button, unless the page loaded them as data.
_FEWEST_NEW_WORDS = 8
# A text that keeps this share of its length has lost no section to a missing file.
_KEPT_BY_AN_EDIT = 0.9


class FaultKind(Enum):
    BROKEN = auto()  # a server's error, a network error, a limit
    MISSING = auto()  # no such file, or no answer in time. Applications often expect that.
    REFUSED = auto()  # 401 or 403, as for a visitor's profile where nobody is logged in
    REPORTED = auto()  # it cannot have cost any content


class Fault(NamedTuple):
    """A request of the page that got no good answer. `reason` is a sentence that names it."""

    load: Load
    kind: FaultKind
    reason: str


@dataclass(frozen=True)
class Rendered:
    """What the browser made of a page.

    `address` is the one that it showed in the end. `redirect` is another page that a script wanted
    to open. `errors` are those that no script caught. `data` is the start of all that it loaded
    from the site, scripts aside. `accept` tells the connector that the page has not failed.
    """

    markup: bytes
    address: str
    redirect: str = ""
    loads: tuple[Load, ...] = ()
    is_repeatable: bool = True
    faults: tuple[Fault, ...] = ()
    errors: tuple[str, ...] = ()
    data: bytes = b""
    accept: Callable[[], None] = lambda: None

    @property
    def may_pass(self) -> bool:
        """Whether it met a fault that may be over in a moment.

        A missing script with a hash in its name may be one that a new release has just replaced.
        """
        return any(
            kind == FaultKind.BROKEN or (load.is_own and _HASHED_NAME.search(load.address))
            for load, kind, _ in self.faults
        )

    @property
    def error_reasons(self) -> list[str]:
        return [f"A script failed: {error}" for error in self.errors]

    @property
    def has_own_data(self) -> bool:
        return any(load.is_own and not load.is_script and load.digest for load in self.loads)


def why_failed(
    plain: Read, rendered: Rendered, text: str, before: Rendering | None, is_full: bool
) -> str:
    """Why the rendered `text` cannot be trusted, or "". `plain` is the page without its scripts.

    `is_full`: the crawl is a full one, which accepts a smaller loss as meant.
    """
    for fault in rendered.faults:
        if _cost_content(plain, rendered, fault, text):
            return fault.reason
    has_changed = before and before.outcome == RenderOutcome.ADDED and digest(text) != before.text
    if before and has_changed and (why := _why_changed(before, plain, rendered, text, is_full)):
        return why
    if rendered.redirect or not is_placeholder(text):
        return ""
    causes = [fault.reason for fault in rendered.faults if fault.kind != FaultKind.REPORTED]
    causes += rendered.error_reasons
    if text or causes:
        return " ".join(["It shows no content even with its scripts.", *causes[:1]])
    return ""


def _cost_content(plain: Read, rendered: Rendered, fault: Fault, text: str) -> bool:
    """Whether the fault has cost the page its content, judged without an earlier rendering."""
    load, address = fault.load, plain.address
    if not load.is_own or fault.kind == FaultKind.REPORTED:
        return False
    if fault.kind == FaultKind.BROKEN:
        return True
    if len(text) >= THIN:
        return False
    good = [one for one in rendered.loads if one.is_own and one.digest]
    if load.is_script:
        has_a_gap = plain.page.scripts is not None and plain.page.scripts.has_a_gap
        if text == plain.page.text:
            return has_a_gap or (not good and len(text) < SCANT)
        return not good
    data = [one for one in good if not one.is_script]
    if _is_named_after(load, address):
        return not any(_is_named_after(one, address) for one in data)
    if fault.kind != FaultKind.MISSING or len(text) >= SCANT:
        return False
    # Settings and menus may have loaded, and still the text may be the script's own apology.
    words = set(_words(text)) - set(_words(plain.page.text))
    shows_data = len(words & _words_of_data(rendered.data)) > len(words) / 2
    return not (shows_data or any(_is_named_after(one, address) for one in data))


def _why_changed(
    before: Rendering, plain: Read, rendered: Rendered, text: str, is_full: bool
) -> str:
    """The failure that explains why the text is not what it was the last time, or ""."""
    had = {load.address: load for load in before.loads if load.digest}
    own = [load for load in rendered.loads if load.is_own]
    lost_most = len(text) < before.text_length / 2
    doubts_own = lost_most or not is_full
    answers = {(load.address, load.digest) for load in before.loads}
    is_own_as_before = all((load.address, load.digest) in answers for load in own if load.digest)
    # A GraphQL server has one address, at which some queries may always fail.
    failed = {(load.address, load.body) for load in before.loads if not load.digest}
    for fault in rendered.faults:
        load = fault.load
        is_the_cause = doubts_own if load.is_own else lost_most and is_own_as_before
        is_new = load.address in had and (load.address, load.body) not in failed
        if is_new and is_the_cause and not _is_an_edit(before, plain, rendered, fault, text):
            return fault.reason
    # What follows came with status 200, as a maintenance page does.
    has_moved = any(load.is_json and load.address not in had for load in own)
    were_json = {address for address, load in had.items() if load.is_json}
    lost = were_json - {load.address for load in own if load.is_json}
    for load in own if doubts_own and not has_moved else ():
        if load.address in lost:
            return f"{_request_for(load)} no longer gives JSON."
    served = len(plain.page.text)
    lost_what_was_added = len(text) - served < (before.text_length - served) / 2
    has_lost = (lost_most and len(text) < THIN) or (lost_what_was_added and not is_full)
    return _new_trouble(before, rendered) if has_lost else ""


def _is_an_edit(
    before: Rendering, plain: Read, rendered: Rendered, fault: Fault, text: str
) -> bool:
    """Whether other data has changed the text, and the missing data has cost next to none of it.

    A site's own search may load the data of every page, including one that has been deleted.
    """
    if fault.kind != FaultKind.MISSING or fault.load.is_script:
        return False
    if len(text) < max(SCANT, _KEPT_BY_AN_EDIT * before.text_length):
        return False
    answers = {(load.address, load.digest) for load in before.loads}
    had = {address for address, answer in answers if answer}
    data = [load for load in rendered.loads if load.is_own and load.digest and not load.is_script]
    edited = [
        one for one in data if one.address in had and (one.address, one.digest) not in answers
    ]
    if _is_named_after(fault.load, plain.address):
        return any(_is_named_after(load, plain.address) for load in edited)
    return bool(edited)


def _new_trouble(before: Rendering, rendered: Rendered) -> str:
    """What has gone wrong that did not the last time, or "". A release brings new addresses."""
    failed = [load.address for load in before.loads if load.is_own and not load.digest]
    faults = [one for one in rendered.faults if one.load.is_own and one.kind != FaultKind.REPORTED]
    if len(faults) > len(failed):
        return min(faults, key=lambda fault: fault.load.address in failed).reason
    pages = [load for load in rendered.loads if load.is_own and load.is_page]
    if pages and not any(load.is_page for load in before.loads):
        return f"{_request_for(pages[0])} gives a web page in place of data."
    return rendered.error_reasons[-1] if len(rendered.errors) > before.errors else ""


def _request_for(load: Load) -> str:
    return f"Its request for {load.address.partition('?')[0][:200]}"


def _is_named_after(load: Load, address: str) -> bool:
    """Whether the request names the page, as /data/leave.json does for /leave."""
    place = unquote(route_of(address) or address[len(origin_of(address)) :]).lower()
    names = _NAME.findall(re.sub(r"\.(?:html?|aspx?|php|jsp)\b", "", place))
    asked = unquote(load.address[len(origin_of(load.address)) :]) + (load.body or "")
    return bool(names) and names[-1] in _NAME.findall(asked.lower())


def adds_content(plain: str, rendered: str, new_links: Collection[str], data: bytes) -> bool:
    """Whether the rendered page is to be indexed in place of the plain one.

    `new_links` are the links in scope that only the rendered page has.
    """
    before, after = _words(plain), _words(rendered)
    known, kept = set(before), set(after)
    if len(plain) >= THIN and len(after) < len(before) / 2 and len(known - kept) > len(known) / 2:
        return bool(data) and len(rendered) >= THIN  # else a script has wiped the page
    new = kept - known
    if new_links or sum(not word.isdigit() for word in new) >= _FEWEST_NEW_WORDS:
        return True
    if len(plain) < THIN or rendered.count("{{") < plain.count("{{"):  # a template was filled in
        return bool(new)
    return bool(new) and not new.isdisjoint(_words_of_data(data))


def _words_of_data(data: bytes) -> set[str]:
    text = decode(data, UTF_8).text
    return set(_words(_ESCAPE.sub(lambda found: chr(int(found[1] or "20", 16)), text)))


def _words(text: str) -> Sequence[str]:
    return _WORD.findall(text.lower())

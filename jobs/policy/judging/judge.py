"""Deciding whether an answer that came without an error is really a failure.

Status 200 proves nothing: proxies, firewalls and broken applications send their errors with it.
`judge` decides what one answer shows by itself. Some failures show only later, when other documents
have answered too. Those are found by `text_comparison.group_samples`, `is_a_detour` and
`is_a_broken_hub`.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from jobs.policy.addresses.identity import digest
from jobs.policy.common.limits import variable
from jobs.policy.content.results import (
    READABLE,
    Absent,
    Answer,
    ErrorCause,
    Missing,
    Page,
    Read,
    Redirected,
    Result,
    Validators,
)
from jobs.policy.judging.text_comparison import GROUP, TextChange, Version, end_alike, joins
from jobs.policy.scope.file_types import (
    FILE_TYPES,
    IMAGE,
    OFFERED_TYPES,
    TEXT_TYPES,
    type_by_ending,
)

HUB_DOCUMENTS = 10
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
SMALL_SHARE = 1 / 5

# A text that ends this much earlier, within a sentence, was cut off rather than edited.
_CUT_CHARACTERS = 100
_SENTENCE_ENDS = tuple(".!?:…。！？\"'”’»)")
# The parts that may differ between redirects to one place: a parameter with the address to return
# to, and any id or time.
_VARIES = re.compile(
    r"(?i)(?<==)[^&#]*(?:/|%2f)[^&#]*|(?<=[/=])(?=[\w.:-]*\d)[\w:-]{10,}(?=$|[/?&#])"
)


class FailureCause(StrEnum):
    """Why an answer that came without an error counts as a failure."""

    ALIKE = "alike"
    DETOUR = "detour"
    BROKEN_HUB = "broken_hub"
    EMPTY = "empty"
    CUT_OFF = "cut_off"
    DAMAGED = "damaged"
    UNREAD_TYPE = "unread_type"
    WEB_PAGE = "web_page"
    OBSTACLE = "obstacle"
    NO_LISTING = "no_listing"
    UNMOUNTED = "unmounted"
    MISSING = "missing"
    REDIRECTS_IN_A_ROW = "redirects_in_a_row"


# A group with one of these causes stands for one answer, which any document may come to give.
SHARED_ANSWERS = (FailureCause.ALIKE, FailureCause.DETOUR)
# With these causes there is no answer that anyone could accept, so they form no group.
UNGROUPED = (FailureCause.MISSING, FailureCause.REDIRECTS_IN_A_ROW)
# The site's owner may have made these changes on purpose.
_MAY_BE_MEANT = (FailureCause.EMPTY, FailureCause.CUT_OFF, FailureCause.WEB_PAGE)


@dataclass(frozen=True)
class Group:
    """Documents that fail for one cause.

    `sample` is the change of one of them. `target` is where that one redirects to, if it does.
    """

    id: int
    cause: FailureCause
    sample: TextChange
    target: str = ""
    size: int = 0
    accepted: bool = False

    @property
    def reason(self) -> str:
        return group_reason(self.cause, self.sample.after.title, self.target)


class StoredDocument(NamedTuple):
    """A document as it was stored before the answer.

    If it is failing, `group` is its failure group, and `doubted_since` the time when it joined.
    """

    address: str
    answer: Answer = Answer.NONE
    version: Version = Version()
    file_type: str = ""
    was_closed: bool = False
    fingerprint: int | None = None
    points_to: int | None = None
    validators: Validators = Validators()
    is_start: bool = False
    redirects_in_a_row: int = 0
    group: Group | None = None
    doubted_since: datetime | None = None


@dataclass(frozen=True)
class SourceFacts:
    """What the judge needs to know of the whole source.

    `groups`: its failure groups whose cause is in `SHARED_ANSWERS`. `key_of` gives the key that all
    spellings of an address share.
    """

    indexed: int
    groups: Sequence[Group] = ()
    file_types: Collection[str] = tuple(FILE_TYPES)
    most_redirects: int = 20
    key_of: Callable[[str], int] = hash


@dataclass(frozen=True)
class Case:
    """`suspicion`: why the connector thinks that the result shows only storage that is offline."""

    known: StoredDocument
    result: Result
    suspicion: str = ""

    @property
    def is_a_scan(self) -> bool:
        """Whether the answer's text is yet to come from OCR, so that its lack shows nothing.

        An image in place of a page or a file may be a server's placeholder, and is judged as usual.
        """
        if not isinstance(self.result, Read) or not (page := self.result.page).scans:
            return False
        is_image = page.crawled.get("file:type") == [IMAGE]
        return not page.is_damaged and not (is_image and _file_type(self.known) != IMAGE)

    @cached_property
    def change(self) -> TextChange:
        page = self.result.page if isinstance(self.result, Read) else Page()
        after = Version(page.title, page.text, page.link_text)
        return TextChange(self.known.address, self.known.version, after)


@dataclass(frozen=True)
class SuspectedFailure:
    """The answer counts as a failure. `group` is the existing group that it belongs to, if any."""

    cause: FailureCause
    reason: str
    group: Group | None = None
    error_cause: ErrorCause = ErrorCause.OTHER


@dataclass(frozen=True)
class Confirmed:
    """The answer looks like a failure, but counts as real: it has lasted, or was accepted."""

    group: Group


def judge(case: Case, source: SourceFacts, now: datetime) -> SuspectedFailure | Confirmed | None:
    """Judges one answer. None means that nothing speaks against it so far."""
    if (suspicion := _suspect_failure(case, source)) is None:
        return None
    known = case.known
    own = known.group if known.group and known.group.cause == suspicion.cause else None
    if (group := suspicion.group or own) is None:
        return suspicion
    stood = now - known.doubted_since if group == own and known.doubted_since else timedelta()
    patience = patience_with(group, source.indexed)
    if group.accepted or (patience and stood >= patience):
        return Confirmed(group)
    return replace(suspicion, group=group)


def patience_with(group: Group, indexed: int) -> timedelta | None:
    """How long a group's answer must last to count as real. None: until a person accepts it."""
    if group.cause == FailureCause.BROKEN_HUB or (group.cause in _MAY_BE_MEANT and group.size == 1):
        return HOUR
    is_small = group.size < SMALL_SHARE * indexed
    return DAY if is_small and group.cause in (FailureCause.ALIKE, *_MAY_BE_MEANT) else None


def _suspect_failure(case: Case, source: SourceFacts) -> SuspectedFailure | None:
    known = case.known
    if case.suspicion and known.answer in READABLE:
        return SuspectedFailure(FailureCause.UNMOUNTED, case.suspicion)
    was_a_listing = known.answer in (Answer.SITEMAP, Answer.FEED)
    no_listing = SuspectedFailure(
        FailureCause.NO_LISTING, f"It was a {known.answer}, and now is something else."
    )
    match case.result:
        case Read(page=page) if page.listing or page.is_exact:
            return None
        case Read(page=page) if page.obstacle and known.answer in (*READABLE, Answer.REDIRECT):
            return SuspectedFailure(
                FailureCause.OBSTACLE, page.obstacle.reason, error_cause=page.obstacle.error_cause
            )
        case Read() | Absent(Answer.OTHER_TYPE) if was_a_listing:
            return no_listing
        case Read(page=page) if page.noindex:
            return None
        case Read(page=page) if page.fingerprint == known.fingerprint:
            return None
        case Read() if case.is_a_scan:
            return None
        case Read(page=page) if (
            page.crawled.get("file:type") == ["other"]
            and _file_type(known) not in source.file_types
        ):
            return None  # the source no longer reads its type
        case Read() as read:
            return _of_group(_group_with_text(case, source)) or _loss_of_text(known, read)
        case Absent(Answer.OTHER_TYPE, reason) if known.answer == Answer.PAGE:
            # Otherwise it is the source's list of file types that has changed.
            is_wanted = _file_type(known) in source.file_types
            return (
                SuspectedFailure(FailureCause.UNREAD_TYPE, f"It could be read. {reason}")
                if is_wanted
                else None
            )
        case Missing() if known.answer != Answer.GONE or known.is_start:
            reason = case.result.reason
            return SuspectedFailure(FailureCause.MISSING, reason)
        case Redirected() if known.redirects_in_a_row >= (most := source.most_redirects):
            reason = f"More than {most} redirects in a row ({variable('redirects_in_a_row')})."
            return SuspectedFailure(FailureCause.REDIRECTS_IN_A_ROW, reason)
        case Redirected(target, for_good=False):
            return _of_group(_group_with_target(known, target, source))
    return None


def _of_group(group: Group | None) -> SuspectedFailure | None:
    return SuspectedFailure(group.cause, group.reason, group) if group else None


def _group_with_text(case: Case, source: SourceFacts) -> Group | None:
    for group in source.groups:
        if group.cause == FailureCause.ALIKE and joins(case.change, group.sample):
            return group
    own = case.known.group
    is_hub = own and own.cause == FailureCause.BROKEN_HUB and not own.target
    return own if own and is_hub and end_alike(case.change, own.sample) else None


def _group_with_target(known: StoredDocument, target: str, source: SourceFacts) -> Group | None:
    if known.answer == Answer.REDIRECT and known.points_to == source.key_of(target):
        return None
    if (own := known.group) and own.target:
        places = {source.key_of(_place(address)) for address in (own.target, target)}
        if len(places) == 1:
            return own
    return next((group for group in source.groups if group.target == target), None)


def _place(address: str) -> str:
    return _VARIES.sub("", address)


def _file_type(known: StoredDocument) -> str:
    if known.file_type in OFFERED_TYPES:
        return known.file_type
    return type_by_ending(known.address) or "html"  # the source maps the property otherwise


def _loss_of_text(known: StoredDocument, read: Read) -> SuspectedFailure | None:
    before, page = known.version.text, read.page
    if not before:
        return None
    if page.is_damaged and read.size != 0 and len(page.text) < len(before):
        return SuspectedFailure(
            FailureCause.DAMAGED, "It had text, and now is damaged or cannot be read."
        )
    if not page.text:
        return SuspectedFailure(FailureCause.EMPTY, "It had text, and now has none.")
    if page.crawled.get("file:type") == ["zip"]:
        return None  # one that is cut off does not open, so it has only lost its last members
    if _is_cut_off(before, page.text, lost_its_end=known.was_closed and not page.is_closed):
        return SuspectedFailure(FailureCause.CUT_OFF, "Its text now breaks off before its end.")
    if page.crawled.get("file:type") == ["html"] and _file_type(known) not in TEXT_TYPES:
        return SuspectedFailure(
            FailureCause.WEB_PAGE, "It was a file, and now answers with a web page."
        )
    return None


def _is_cut_off(before: str, after: str, lost_its_end: bool) -> bool:
    after = after.rstrip("\ufffd</").rstrip()  # half a character, or half a tag
    if lost_its_end:  # the last word may be half a character reference
        return len(after) < len(before) and before.startswith(re.sub(r"&#?\w*$", "", after))
    if len(before) - len(after) < _CUT_CHARACTERS or not before.startswith(after):
        return False
    rest = before[len(after) :]
    is_a_wrapped_line = rest[1].islower() and before.endswith(_SENTENCE_ENDS)
    return (rest[0] != "\n" or is_a_wrapped_line) and not after.endswith(_SENTENCE_ENDS)


def place_key(address: str, there: Version | None, before: Version) -> int:
    """A key that is equal for redirects that end in one place.

    `there` is the text at `address`, where the redirect ends, if it was read. `before` is the text
    that the redirecting document had.
    """
    if there is None:
        return digest(_place(address))
    has_moved = before.text and not TextChange(address, before, there).may_be_an_error
    return digest(address) if has_moved else there.key(address)


def is_a_detour(newly_redirected: int) -> bool:
    """Whether so many known documents now redirect temporarily to one place that it is a fault."""
    return newly_redirected >= GROUP


def loses_most_links(had: int, lost: int) -> bool:
    return lost > had / 2


def is_a_broken_hub(cut_off: int) -> bool:
    """Whether a page's change would cut off so many documents that it counts as a failure.

    It is asked of a page that lost most of its links along with its title and text, or that now
    redirects temporarily.
    """
    return cut_off >= HUB_DOCUMENTS


def group_reason(cause: FailureCause, title: str, target: str) -> str:
    """The sentence for a cause that shows only when other documents have answered too."""
    page = f"“{title[:100] or 'untitled'}”"
    if cause == FailureCause.ALIKE:
        return (
            f"It answers with the same page ({page}) as other documents, which looks like an "
            "error, login or maintenance page."
        )
    if cause == FailureCause.DETOUR:
        return f"Like other documents, it now redirects for the time being to {target}"
    what = f"a temporary redirect to {target}" if target else f"another page ({page})"
    return f"It answers with {what}, which would cut off the documents below it."

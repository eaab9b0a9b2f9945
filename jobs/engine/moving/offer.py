"""Noticing that a site has moved: a start address redirects elsewhere, and for good."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from jobs.engine.moving import moves
from jobs.models import Document, Job
from jobs.models.document import State
from jobs.policy.addresses.moves import Move, shown_by
from jobs.policy.addresses.urls import is_web
from jobs.policy.content.results import Answer
from jobs.policy.logins.login_pages import looks_like_login
from jobs.store import documents
from jobs.store.trimming import Trimming

_MOST_STARTS = 20
_MOST_WITNESSES = 50
_LONGEST_CHAIN = 5


class MoveOffer(NamedTuple):
    move: Move
    start: str
    target: str


class MoveOutlook(NamedTuple):
    progress: moves.MoveProgress | None
    offer: MoveOffer | None
    awaits_a_crawl: bool


def state_of(job: Job, visible: Trimming) -> MoveOutlook:
    """The move that is under way, or else the one that the job's redirects call for."""
    progress = moves.under_way(job)
    found = None if progress else _offer(job, visible)
    return MoveOutlook(progress, found, moves.awaits_a_crawl(job))


def _offer(job: Job, visible: Trimming) -> MoveOffer | None:
    if not (job.source.traits.follows_links and visible.sees_all_of(job.pk)):
        return None
    known = documents.of_job(job.pk)
    starts = _targets(job, known.filter(is_start=True).order_by("id")[:_MOST_STARTS])
    if not starts:
        return None
    others = _targets(
        job,
        (
            document
            for state in (State.REDIRECT, State.HELD)
            for document in known.filter(state=state).order_by("id")[:_MOST_WITNESSES]
            if not document.is_start
        ),
    )
    shown = Counter(filter(None, (shown_by(*pair) for pair in others.items())))
    for start, target in starts.items():
        # A home page often leads to one page of the new place, so other redirects tell more.
        for move, _ in shown.most_common():
            if move.takes(start) and move.new.holds(target):
                return MoveOffer(move, start, target)
        # Without those, a redirect to a page further down only names the site's home page.
        if (own := shown_by(start, target)) and not own.goes_deeper:
            return MoveOffer(own, start, target)
    return None


def _key_after(document: Document) -> int | None:
    if not document.moved_for_good:
        return None
    return document.new_redirect or (
        document.points_to if document.answer == Answer.REDIRECT else None
    )


def _targets(job: Job, found: Iterable[Document]) -> dict[str, str]:
    """By address, where permanent redirects lead. Those that go round in a circle are left out."""
    keys = {d.address: key for d in found if (key := _key_after(d)) is not None}
    ends: dict[str, str] = {}
    for _ in range(_LONGEST_CHAIN):
        if not keys:
            break
        rows = {d.key: d for d in documents.of_job(job.pk).filter(key__among=keys.values())}
        reached = {address: rows[key] for address, key in keys.items() if key in rows}
        keys = {a: key for a, d in reached.items() if (key := _key_after(d)) is not None}
        ends |= {a: d.address for a, d in reached.items() if a not in keys}
    return {a: end for a, end in ends.items() if is_web(end) and not looks_like_login(end)}

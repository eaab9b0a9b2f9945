"""Settling new redirects in a sweep: accept them, or fail loops and those to login pages."""

from collections.abc import Callable, Sequence

from django.conf import settings

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import freshness, replaced_versions, transitions
from jobs.engine.documents.link_discovery import Outlinks, relink
from jobs.models import Document
from jobs.policy.common.backoff import TRIES
from jobs.policy.content.results import LISTINGS, READABLE, Answer, ErrorCause, Failed
from jobs.policy.logins.login_pages import looks_like_login
from jobs.policy.scope.chains import Chain, follow
from jobs.store import documents, frontier

KeyOf = Callable[[Document], int | None]


def redirect_target(document: Document) -> int | None:
    if not document.in_scope:
        return None
    if document.new_redirect is not None:
        return document.new_redirect
    is_redirect = document.answer == Answer.REDIRECT and not document.failed_crawls
    return document.points_to if is_redirect else None


def chains_from(
    work: UnitOfWork, firsts: Sequence[Document], key_after: KeyOf
) -> Callable[[Document], Chain[Document]]:
    """Returns a function that gives the redirect or canonical chain from one of `firsts`.

    All chains are loaded together, with one query for each step of the longest.
    """
    known: dict[int | None, Document] = {document.key: document for document in firsts}
    ends = firsts
    while keys := {key for end in ends if (key := key_after(end)) is not None and key not in known}:
        ends = work.load(documents.of_job(work.job.pk).filter(key__among=keys))
        known |= {document.key: document for document in ends}
    return lambda first: follow(first, lambda document: known.get(key_after(document)))


def settle_redirects(work: UnitOfWork, redirects: Sequence[Document]) -> None:
    """Accepts each new redirect that ends somewhere sound. Otherwise its document has failed."""
    chain_from = chains_from(work, redirects, redirect_target)
    refused: dict[int, int | None] = {}
    given_up = []
    detours: list[replaced_versions.Detour] = []
    woken: list[Document] = []  # documents that are now due sooner than their host queues know
    for document in redirects:
        chain, key = chain_from(document), document.new_redirect
        if is_unread(chain):
            continue
        if not chain.cycle and _is_outdated(work, end := chain.members[-1], document):
            end.due_at, end.tries = work.now, 0
            woken.append(end)
        elif chain.cycle and document.tries < TRIES - 1:
            _try_again(work, chain)
        elif objection := _objection(document, chain):
            refused[document.pk], document.new_redirect = key, None
            transitions.distrust(document)
            if transitions.failed(work, document, objection):
                given_up.append(Outlinks(document))
            freshness.revoke_check(work, document)
            woken += [document] if work.profile.intervals else []
        else:
            target = chain.members[1].address
            if _is_temporary(chain) and document.answer in (*READABLE, Answer.REDIRECT):
                # It is still in a failure group only if the judge has confirmed the redirect.
                version = replaced_versions.version_of(
                    document, work.now, target=target, confirmed_group=document.failure_group_id
                )
                detours.append(replaced_versions.Detour(version, chain.members[-1]))
            transitions.answered(work, document, Answer.REDIRECT, f"It redirects to {target}")
            document.points_to = key
            freshness.plan(work, document)
    replaced_versions.keep_redirected(detours)
    replaced_versions.restore_links(work, refused)
    frontier.wake_queues(work.job.pk, [document.host_id for document in woken], work.now)
    if given_up:
        relink(work, given_up)


def is_unread(chain: Chain[Document]) -> bool:
    return any(member.due_at and member.in_scope for member in chain.members)


def _is_outdated(work: UnitOfWork, target: Document, redirect: Document) -> bool:
    """Whether the target's last answer is too old to judge the redirect by."""
    crawl = work.crawl
    assert crawl
    since = redirect.checked_at if crawl.is_continuous else crawl.started_at
    return target.in_scope and bool(since and target.checked_at and target.checked_at < since)


def _try_again(work: UnitOfWork, chain: Chain[Document]) -> None:
    """Fetches a redirect loop again, since a site may redirect in a circle to set a cookie."""
    for member in chain.members:
        member.due_at, member.tries = work.now, member.tries + 1
    frontier.wake_queues(work.job.pk, [member.host_id for member in chain.members], work.now)


def _objection(document: Document, chain: Chain[Document]) -> Failed | None:
    end = chain.members[-1]
    if chain.cycle:
        return Failed(f"Redirect loop: it leads back to {chain.cycle[0].address}")
    if redirect_target(end) is not None:
        return Failed(
            f"It redirects to an address past the limit of {settings.LIMITS.documents:,}."
        )
    if document.answer not in (*READABLE, Answer.REDIRECT):
        return None  # no text is at stake, and the target reports its own failure
    if not end.in_scope:
        reason = f"It redirects to what looks like a login page: {end.address}"
        return Failed(reason, cause=ErrorCause.LOGIN) if looks_like_login(end.address) else None
    if end.failed_crawls or end.answer == Answer.OBSTACLE:
        reason = f"It redirects to {end.address}, which failed: {end.error or end.answer_reason}"
        cause = ErrorCause.LOGIN if end.lacks_login else ErrorCause(end.error_cause)
        return Failed(reason, cause=cause)
    if document.answer in LISTINGS and end.answer not in (*LISTINGS, Answer.GONE):
        return Failed(f"It was a {document.answer}, and redirects to something else: {end.address}")
    return None


def _is_temporary(chain: Chain[Document]) -> bool:
    return not all(member.moved_for_good for member in chain.members[:-1])

"""Diagnosing a crawl: start addresses that cannot be read, or why nothing is indexed."""

from collections import Counter
from typing import NamedTuple

from django.db.models import Q

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents.redirects import chains_from, redirect_target
from jobs.models import Document
from jobs.models.document import State
from jobs.policy.content.results import LISTINGS, READABLE, Answer
from jobs.policy.logins.login_pages import looks_like_login
from jobs.policy.scope.crawl_rules import Action
from jobs.store import documents, frontier, keyset

_MOST_EXAMINED = 1000
_MOST_TOLD = 5
_WAS_READ = Q(in_scope=True, answer__in=READABLE, failed_crawls=0)


class Diagnosis(NamedTuple):
    unreadable: bool
    problems: list[str]


def diagnosis(work: UnitOfWork) -> Diagnosis:
    """The crawl's problems. A start address that is still waiting to be read is not one."""
    starts = documents.of_job(work.job.pk).filter(is_start=True)
    unread = work.load(keyset.after(starts.exclude(_WAS_READ), 0)[:_MOST_EXAMINED])
    chain_from = chains_from(work, unread, redirect_target)
    found = [_problem(work, start, chain_from(start).members[-1]) for start in unread]
    problems = [problem for problem in found if problem]
    if len(problems) > _MOST_TOLD:
        problems[_MOST_TOLD:] = ["More start addresses could not be read: see the documents."]
    if work.job.links_partial and work.profile.store_links and (page := with_unstored_links(work)):
        problems.append(
            f"Nothing is removed as unreachable until {page.address} has been read, because its "
            "links were not stored."
        )
    if work.profile.traits.has_inventory and (lost := _listed_but_gone(work)):
        problems.append(
            f"Some documents were listed, and then not found, such as {lost.address}. Unless they "
            "were deleted during the crawl, their ids cannot be looked up as they are listed."
        )
    if start := _dead_end(work):
        problems.append(
            f"The crawl went no further than {start.address}, because that page says “nofollow” to "
            "robots. If the site is your own, switch off “Obey noindex and nofollow” in the "
            "source’s settings."
        )
    if not (problems or work.job.indexed or frontier.due_documents(work.job.pk).exists()):
        problems.append(f"Nothing is indexed. {_commonest_obstacle(work)}")
    return Diagnosis("" not in found and not starts.filter(_WAS_READ).exists(), problems)


def _listed_but_gone(work: UnitOfWork) -> Document | None:
    gone = documents.of_job(work.job.pk).filter(state=State.GONE)
    return gone.exclude(listed_stamp="").order_by("id").first()


def _dead_end(work: UnitOfWork) -> Document | None:
    """A start page that says nofollow, if the crawl has got no further than its start pages."""
    in_scope = documents.of_job(work.job.pk).filter(in_scope=True)
    if work.profile.hop_limits.depth == 0 or not work.profile.traits.follows_links:
        return None
    if in_scope.filter(depth__gt=0, answer__in=[Answer.PAGE, Answer.NONE]).exists():
        return None
    return in_scope.filter(nofollow=True, answer__in=READABLE).order_by("id").first()


def _commonest_obstacle(work: UnitOfWork) -> str:
    """The commonest reason why the job's documents are not indexed.

    Listings and redirects are left out, since they are never indexed anyway.
    """
    work.flush()
    others = documents.of_job(work.job.pk).exclude(answer__in=[*LISTINGS, Answer.REDIRECT])
    found = list(keyset.after(others.filter(in_scope=True), 0)[:_MOST_EXAMINED])
    found = found or list(keyset.after(others, 0)[:_MOST_EXAMINED])
    if not found:
        return "The start addresses lead to no document."
    reasons = {document.address: document.reason(work.profile.hop_limits) for document in found}
    ((reason, _),) = Counter(reasons.values()).most_common(1)
    address = next(address for address in reasons if reasons[address] == reason)
    return f"The commonest reason is that of {address}: {reason}"


def with_unstored_links(work: UnitOfWork) -> Document | None:
    unknown = Q(in_scope=True, answer__in=[*READABLE, Answer.REDIRECT], links_fingerprint=None)
    return documents.of_job(work.job.pk).filter(unknown).first()


def _problem(work: UnitOfWork, start: Document, end: Document) -> str:
    is_well = end.due_at or end.new_redirect or end.answer in (*READABLE, Answer.EXPIRED)
    if end.in_scope and is_well and not end.failed_crawls:
        return ""
    subject = f"The start address {start.address}"
    why = end.reason(work.profile.hop_limits)
    if end is start:
        return f"{subject} could not be read. {why}"
    if end.answer != Answer.OBSTACLE and not end.in_scope and looks_like_login(end.address):
        return f"{subject} redirects to what looks like a login page: {end.address}"
    if end.verdict == Action.EXCLUDE and start.moved_for_good and work.job.indexed:
        return (
            f"{subject} redirects for good to {end.address}, which is out of scope. If the site "
            "has moved, use “This site has moved” on the job’s page, which keeps its documents."
        )
    if end.verdict == Action.EXCLUDE:
        return (
            f"{subject} redirects out of scope. {why} To crawl what it leads to, add this start "
            f"address: {end.address}"
        )
    return f"{subject} redirects to {end.address}, which could not be read. {why}"

"""Recrawl timing: a document's change history, and when it is checked next."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.models import Document, Job, Link, Survey
from jobs.policy.content.results import Answer
from jobs.policy.profile import Profile
from jobs.policy.scheduling import check_budget, recrawl
from jobs.policy.scheduling.change_rates import gaps_in
from jobs.policy.scheduling.check_history import (
    ChangeHistory,
    Check,
    Finding,
    checks_in,
    with_check,
)
from jobs.policy.scheduling.recrawl import Intervals, NextCheck
from jobs.store import links


def history_of(document: Document, job: Job) -> ChangeHistory | None:
    """The document's change history, or None if it has none from after the last reindex."""
    first, last = document.first_checked_at, document.checked_at
    if first is None or last is None or (job.reindexed_at and first < job.reindexed_at):
        return None
    return ChangeHistory(first, last, document.versions)


def recent_checks(document: Document, job: Job) -> list[Check]:
    is_forgotten = document.first_checked_at and not history_of(document, job)
    return [] if is_forgotten else checks_in(document.recent_checks)


def version_of(document: Document) -> object:
    """A value to compare before and after a check, to see whether the document changed."""
    if target := document.new_redirect:
        return Answer.REDIRECT, target
    if document.answer == Answer.REDIRECT:
        return Answer.REDIRECT, document.points_to
    return (
        Answer.PAGE if document.answer == Answer.EXPIRED else document.answer,
        document.fingerprint,
    )


def note_check(work: UnitOfWork, document: Document, finding: Finding) -> Finding:
    """Adds a check to the document's history, and plans the next check.

    Returns the finding, which becomes FIRST for the first successful check.
    """
    if history_of(document, work.job) is None:
        if document.first_checked_at:
            forget(document)
        if finding != Finding.FAILED:
            document.first_checked_at, finding = work.now, Finding.FIRST
    document.versions += finding in (Finding.FIRST, Finding.CHANGED)
    document.recent_checks = with_check(document.recent_checks, Check(work.now, finding))
    plan(work, document)
    return finding


def revoke_check(work: UnitOfWork, document: Document) -> None:
    """Rewrites the last check as failed, since its answer turned out to be an error."""
    *earlier, last = checks_in(document.recent_checks) or [Check(work.now, Finding.FAILED)]
    document.versions -= last.finding in (Finding.FIRST, Finding.CHANGED)
    if not document.versions:
        document.first_checked_at = None
    document.recent_checks = ""
    for check in (*earlier, Check(last.at, Finding.FAILED)):
        document.recent_checks = with_check(document.recent_checks, check)
    plan(work, document)


def forget(document: Document) -> None:
    document.first_checked_at = document.next_check_at = None
    document.versions, document.recent_checks = 0, ""


def has_expired(item: Document, work: UnitOfWork) -> bool:
    """Whether the document is a feed item that is older than a continuous job's expiry."""
    expiry = work.profile.intervals and work.profile.intervals.expiry
    return bool(expiry and item.published_at and item.published_at + expiry <= work.now)


def plan(work: UnitOfWork, document: Document) -> None:
    profile = work.profile
    planned = profile.intervals and next_check(document, work.job, profile.intervals, profile)
    document.next_check_at = planned.at if planned else None


def next_check(document: Document, job: Job, intervals: Intervals, profile: Profile) -> NextCheck:
    if (last := document.checked_at) is None:
        return NextCheck(None, "it has not been fetched yet")
    if document.failed_crawls:
        planned = recrawl.after_failures(document.failed_crawls, intervals, last)
    elif profile.traits.lists_completely and _is_as_listed(document):
        planned = NextCheck(None, "each check of its folder covers it")
    elif (history := history_of(document, job)) is None:
        planned = NextCheck(last, "its history was forgotten")
    elif document.answer == Answer.EXPIRED:
        planned = NextCheck(None, "it has expired")
    else:
        fresh_until = document.fresh_until if profile.trust_dates else None
        bounds = recrawl.cache_bounds(fresh_until, intervals, last)
        if document.answer == Answer.FEED and document.ttl:
            bounds = recrawl.feed_bounds(timedelta(seconds=document.ttl), last)
        planned = recrawl.next_check(
            history, intervals, bounds, _allotted(document, job, intervals)
        )
    # Depth 0 covers the start addresses and the pages that they redirect to.
    return recrawl.reseeded(planned, intervals, last) if document.depth == 0 else planned


def _is_as_listed(document: Document) -> bool:
    """Whether the document's changes would show in its folder's listing."""
    is_settled = bool(document.etag) or document.answer == Answer.GONE
    has_a_stamp = bool(document.listed_stamp) or not document.address.endswith("/")
    return has_a_stamp and is_settled and document.etag == document.listed_stamp


def last_checks(found: Sequence[Document], job: Job) -> dict[int, datetime | None]:
    """When each was last checked, by id. A listing that shows a file unchanged is a check of it.

    A crawl writes nothing for such a file, so the time is taken from its folder.
    """
    times = {document.pk: document.checked_at for document in found}
    if not job.source.traits.lists_completely:
        return times
    listed = _last_listed(found)
    return {pk: at and max(at, listed.get(pk, at)) for pk, at in times.items()}


def _last_listed(found: Sequence[Document]) -> dict[int, datetime]:
    """By id, when a listing last showed each unchanged. That of a folder's stamp counts too."""
    if not (ids := [document.pk for document in found if _is_confirmed_by_listings(document)]):
        return {}
    folders = list(links.parents(ids).filter(answer=Answer.FOLDER))
    times = _last_listed(folders)
    for folder in folders:
        for check in checks_in(folder.recent_checks):
            if check.finding != Finding.FAILED:
                times[folder.pk] = max(check.at, times.get(folder.pk, check.at))
    named = Link.objects.filter(child__among=ids).values_list("child", "parent")
    return {child: times[parent] for child, parent in named if parent in times}


def _is_confirmed_by_listings(document: Document) -> bool:
    is_there = document.in_scope and document.answer != Answer.GONE
    return is_there and not document.error and _is_as_listed(document)


def terms_of(job: Job) -> str:
    return f"{job.checks_a_day} {job.min_interval} {job.max_interval} {job.reindexed_at}"


def survey_of(job: Job) -> Survey | None:
    survey = getattr(job, "survey", None)
    return survey if survey and survey.terms == terms_of(job) else None


def _allotted(document: Document, job: Job, intervals: Intervals) -> check_budget.Allotment | None:
    if not (intervals.checks_a_day and intervals.terms):
        return None
    page = check_budget.SampledPage(document.address, gaps_in(checks_in(document.recent_checks)))
    found = survey_of(job)
    known = check_budget.BudgetPlan(found.price, found.expected) if found else None
    return check_budget.allot(page, intervals.terms, known, job.known, document.key % 2**16 / 2**16)

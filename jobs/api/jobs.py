"""Jobs with their actions, and crawls and removals with their logs."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query
from pydantic import BaseModel, Field

from jobs import tasks
from jobs.api.base import (
    USUAL_LIMIT,
    Cursor,
    Filter,
    Id,
    Limit,
    ResultPage,
    answers,
    each,
    page,
    page_from,
    router,
)
from jobs.config import history
from jobs.engine.diagnostics.job_status import statuses
from jobs.engine.documents import removals
from jobs.engine.lifecycle import control, reindex
from jobs.engine.lifecycle.actions import ACTIONS
from jobs.models import Crawl, Job, Removal
from jobs.models.crawl import CrawlKind, Outcome
from jobs.models.removal import RemovalKind
from jobs.policy.common.job_states import JobState, NotNow
from jobs.policy.common.teams import TeamRole
from jobs.policy.common.text import amount, one_line
from jobs.store import crawl_log, db_clock
from jobs.store.removals import CAUSES, booked
from jobs.store.trimming import Trimming
from jobs.views.access import actor_of, visible_to
from jobs.views.shared import job_or_404, living_jobs

routes = router("Jobs and crawls", to_write=TeamRole.OPERATOR)

Verb = Literal[
    "incremental",
    "full",
    "pause",
    "resume",
    "stop",
    "ignore-windows",
    "reindex",
    "resend",
    "approve-removals",
]
_VERBS: dict[str, tuple[str, Callable[[int, datetime], object]]] = {
    **{name: (action.label, action.run) for name, action in ACTIONS.items()},
    "ignore-windows": ("Ignore the run windows", control.ignore_windows),
    "reindex": ("Reindex all documents", reindex.reindex),
    "resend": ("Resend", reindex.resend),
}


class ShownCrawl(BaseModel):
    id: int
    source: int
    kind: CrawlKind
    cause: str = Field(description="Why it is full.")
    started_at: datetime
    ended_at: datetime | None
    ending: str = Field(description="finished, unreadable, stopped or replaced. Empty: under way.")
    checked: int
    added: int
    changed: int
    unchanged: int
    removed: int
    held: int
    failed: int
    rendered: int = Field(description="Pages that were read in the browser.")
    problems: list[str]


class ShownRemoval(BaseModel):
    id: int
    source: int
    kind: RemovalKind
    who: str
    through: str
    asked_at: datetime
    removed_at: datetime = Field(description="When its last document went.")
    removed: int
    differences: list[list[str]] = Field(description="Each setting, its old and its new value.")


class ShownJob(BaseModel):
    id: int = Field(description="That of its content source.")
    name: str
    state: JobState
    status: str = Field(description="What it is doing, or waits for.")
    until: datetime | None
    ignores_windows: bool = Field(description="Its crawl goes on outside its run windows.")
    indexed: int
    known: int
    held: int
    full_crawl_cause: str
    next_starts: dict[str, datetime]
    crawl: ShownCrawl | None
    last_crawl: ShownCrawl | None


class LogLine(BaseModel):
    id: int
    at: datetime
    outcome: Outcome
    address: str
    reason: str


def _crawl(visible: Trimming, crawl: Crawl, source_id: int) -> ShownCrawl:
    problems = [visible.of_job(crawl.job_id, problem) for problem in crawl.all_problems]
    return ShownCrawl(**vars(crawl) | {"source": source_id, "problems": problems})


def _jobs(visible: Trimming, jobs: list[Job]) -> list[ShownJob]:
    return [
        ShownJob(
            id=job.source_id,
            name=job.source.name,
            state=JobState(job.state),
            status=status.text,
            until=status.until,
            ignores_windows=status.ignores_windows,
            indexed=job.indexed,
            known=job.known,
            held=job.held,
            full_crawl_cause=job.full_crawl_cause,
            next_starts=status.next_starts,
            crawl=_crawl(visible, job.crawl, job.source_id) if job.crawl else None,
            last_crawl=_crawl(visible, job.last_crawl, job.source_id) if job.last_crawl else None,
        )
        for job, status in zip(jobs, statuses(jobs, db_clock.now()), strict=True)
    ]


@routes.get("/jobs", response=answers(ResultPage[ShownJob]))
def list_jobs(request: HttpRequest, cursor: Cursor = "", limit: Limit = USUAL_LIMIT) -> Any:
    return page(living_jobs(), cursor, limit, partial(_jobs, visible_to(request)))


@routes.get("/jobs/{source_id}", response=answers(ShownJob))
def get_job(request: HttpRequest, source_id: Id) -> Any:
    return _jobs(visible_to(request), [job_or_404(source_id)])[0]


@routes.post("/jobs/{source_id}/{action}", response=answers(ShownJob))
def tell_job(request: HttpRequest, source_id: Id, action: Verb, held: int | None = None) -> Any:
    """409 if the job's state does not allow it. `reindex` makes the next crawl full.

    With `approve-removals`, give as `held` the number that you saw. It is 409 if that has changed.
    """
    job, now = job_or_404(source_id), db_clock.now()
    if action == "approve-removals":
        if held not in (None, job.held):
            holds = amount(job.held, "removal")
            raise NotNow(f"The brake holds {holds} now, not {held:,}. None was approved.")
        with transaction.atomic():
            removals.approve(job.pk, CAUSES, job.held_stamp, now)
            history.note(actor_of(request), job.source, "Approve held removals")
    else:
        label, run = _VERBS[action]
        run(job.pk, now)
        history.note(actor_of(request), job.source, label)
    tasks.wake()
    return get_job(request, source_id)


def _crawls() -> Any:
    return Crawl.objects.exclude(job__state=JobState.DELETING).select_related("job")


@routes.get("/crawls", response=answers(ResultPage[ShownCrawl]))
def list_crawls(
    request: HttpRequest, source: Filter = None, cursor: Cursor = "", limit: Limit = USUAL_LIMIT
) -> Any:
    """The newest first."""
    rows = _crawls() if source is None else _crawls().filter(job__source=source)
    show = each(lambda crawl: _crawl(visible_to(request), crawl, crawl.job.source_id))
    return page(rows, cursor, limit, show, newest_first=True)


@routes.get("/crawls/{crawl_id}", response=answers(ShownCrawl))
def get_crawl(request: HttpRequest, crawl_id: Id) -> Any:
    crawl = get_object_or_404(_crawls(), pk=crawl_id)
    return _crawl(visible_to(request), crawl, crawl.job.source_id)


@routes.get("/crawls/{crawl_id}/log", response=answers(ResultPage[LogLine]))
def list_log_entries(
    request: HttpRequest,
    crawl_id: Id,
    outcome: Outcome | None = None,
    q: Annotated[str, Query(description="A part of the address or the reason.")] = "",
    cursor: Cursor = "",
    limit: Limit = USUAL_LIMIT,
) -> Any:
    """What the crawl added, changed, removed, held or failed on. The newest first."""
    crawl = get_object_or_404(_crawls(), pk=crawl_id)
    chosen = crawl_log.LogFilter(visible_to(request), crawl.job_id, crawl.pk)
    return _log(chosen._replace(outcome=outcome or "", part=one_line(q)), cursor, limit)


def _log(chosen: crawl_log.LogFilter, cursor: str, limit: int) -> Any:
    read = partial(crawl_log.newest, chosen)
    return page_from(read, cursor, limit, each(lambda entry: LogLine(**vars(entry))))


def _removal(visible: Trimming, removal: Removal) -> ShownRemoval:
    differences = history.trimmed(visible, removal.job_id, removal.differences)
    shown = {"source": removal.job.source_id, "differences": differences}
    return ShownRemoval(**vars(removal) | shown)


@routes.get("/removals", response=answers(ResultPage[ShownRemoval]))
def list_removals(
    request: HttpRequest, source: Filter = None, cursor: Cursor = "", limit: Limit = USUAL_LIMIT
) -> Any:
    """The edits and approvals that removed documents, which no crawl counts. The newest first."""
    rows = booked() if source is None else booked().filter(job__source=source)
    show = each(partial(_removal, visible_to(request)))
    return page(rows.select_related("job"), cursor, limit, show, newest_first=True)


@routes.get("/removals/{removal_id}/log", response=answers(ResultPage[LogLine]))
def list_removed_documents(
    request: HttpRequest, removal_id: Id, cursor: Cursor = "", limit: Limit = USUAL_LIMIT
) -> Any:
    """What the edit or the approval removed. The newest first."""
    removal = get_object_or_404(booked(), pk=removal_id)
    chosen = crawl_log.LogFilter(visible_to(request), removal.job_id, removal=removal.pk)
    return _log(chosen, cursor, limit)

"""Concerns: the problems that the dashboard lists, some of which raise alerts."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.urls import reverse

from jobs.connectors import kinds
from jobs.engine.core import workers
from jobs.engine.delivery import withheld
from jobs.engine.diagnostics import stalls
from jobs.engine.judging import failure_groups
from jobs.engine.manage import outputs
from jobs.models import (
    AlertChannel,
    Audit,
    Crawl,
    Delivery,
    Directory,
    Embedding,
    HostQueue,
    Job,
    Provider,
    Schedule,
    ScheduleEntry,
)
from jobs.models.audit import AuditPhase
from jobs.models.crawl import CrawlKind
from jobs.policy.common.durations import roughly
from jobs.policy.common.job_states import JobState
from jobs.store.trimming import Trimming

# How long a problem must last before it raises an alert. An ordinary restart takes less.
OUTPUT_GRACE = timedelta(minutes=1)
WORKER_GRACE = timedelta(minutes=2)
SIGN_IN_GRACE = timedelta(minutes=2)
START_GRACE = timedelta(minutes=5)
RECHECK_GRACE = timedelta(minutes=15)
NEED_A_SERVER = ("workers", "clock", "stalled", "late")
_MOST_NAMED = 5


class Concern(NamedTuple):
    """A problem that needs a person. `key` is the kind of problem and its subject's id.

    An alert is raised once `grace` has passed after `since`, and never if `since` is None.
    """

    key: str
    title: str
    text: str
    path: str
    tone: str
    since: datetime | None = None
    grace: timedelta = timedelta()


def concerns(now: datetime, has_server: bool = True) -> list[Concern]:
    """All concerns, the gravest first. Without `has_server`, NEED_A_SERVER's are left out."""
    of_workers, late = (_of_workers(now), _late(now)) if has_server else ((), ())
    found = [*of_workers, *_failed(now), *_of_outputs(now), *_held(now), *late]
    found += [
        *_emptied(now),
        *_unread_permissions(),
        *_unreadable_permissions(),
        *_suspected_failures(),
    ]
    found += [*_lesser(), *_of_channels(), *_of_sign_in()]
    return sorted(found, key=lambda concern: concern.tone != "trouble")


def text_for(visible: Trimming, key: str, text: str) -> str:
    """The text of a concern or an alert. Some quote a crawl's problem, or an output's answer."""
    kind, _, pk = key.partition(" ")
    if kind in ("failed", "empty"):
        return visible.of_job(int(pk), text)
    return visible.of_output(int(pk), text) if kind in ("down", "model") else text


def _jobs() -> QuerySet[Job]:
    jobs = Job.objects.exclude(state=JobState.DELETING).select_related("source", "crawl")
    return jobs.order_by("source__name")


def _of_job(kind: str, job: Job, title: str, text: str, tone: str, at: datetime | None) -> Concern:
    return Concern(f"{kind} {job.pk}", title, text, job.source.get_absolute_url(), tone, at)


def _of_workers(now: datetime) -> Iterator[Concern]:
    if lack := workers.lack(now):
        timing = (lack.since, WORKER_GRACE) if lack.since else (now, timedelta())
        yield Concern("workers", lack.title, lack.text, reverse("workers"), "trouble", *timing)
    if skew := workers.skew(now):
        yield Concern("clock", "A worker’s clock is wrong", skew, reverse("workers"), "trouble")
    if concern := of_stalls(now):
        # A missing worker already raises an alert, so the stalls that it causes raise none.
        yield concern._replace(since=None) if lack else concern


def of_stalls(now: datetime) -> Concern | None:
    """One concern for all stalled jobs, since many stalls usually have one cause."""
    if not (found := stalls.stalled(now)):
        return None
    (first, since), more = found[0], len(found) - _MOST_NAMED
    length = roughly(now - since)
    advice = "See whether the workers are stuck or too few, and look for errors in their log."
    if len(found) == 1:
        told = f"It has had work due for {length}, and none was done. {advice}"
        path = first.source.get_absolute_url()
        return Concern("stalled", f"{first} makes no progress", told, path, "trouble", since)
    names = ", ".join(str(stall.job) for stall in found[:_MOST_NAMED])
    names += f" and {more:,} more" if more > 0 else ""
    told = f"{names} have had work due for up to {length}, and none was done. {advice}"
    title = f"{len(found):,} jobs make no progress"
    return Concern("stalled", title, told, reverse("workers"), "trouble", since)


def _failed(now: datetime) -> Iterator[Concern]:
    """Jobs whose crawl has failed.

    The concern lasts until a crawl reads a start address. Stopping a crawl does not clear it.
    """
    judged = Crawl.objects.filter(job=OuterRef("pk")).exclude(kind=CrawlKind.PARTIAL)
    has_verdict = Q(ending__in=["finished", "unreadable"]) | Q(
        kind="continuous", swept_at__isnull=False
    )
    last = judged.filter(has_verdict).order_by("-id")
    jobs = _jobs().annotate(
        has_failed=Subquery(last.values("unreadable")[:1]),
        why=Subquery(last.values("diagnosis")[:1]),
    )
    for job in jobs.filter(Q(has_failed=True) | ~Q(paused_because="")):
        why = job.paused_because or " ".join(job.why[:1]) or "No start address could be read."
        yield _of_job("failed", job, f"The crawl of {job} has failed", why, "trouble", now)


def _emptied(now: datetime) -> Iterator[Concern]:
    for job in _jobs().filter(was_emptied=True, indexed=0).select_related("last_crawl"):
        crawl = job.crawl if job.continuous and job.crawl else job.last_crawl
        why = " ".join(crawl.diagnosis[:1] if crawl else ()) or "Its last documents were removed."
        yield _of_job("empty", job, f"{job} has no documents left", why, "trouble", now)


def _jobs_with_permissions() -> QuerySet[Job]:
    ruled = [name for name, kind in kinds().items() if kind.traits.has_permissions]
    return _jobs().filter(source__kind__in=ruled)


def _unread_permissions() -> Iterator[Concern]:
    for job in _jobs_with_permissions().exclude(state=JobState.RUNNING):
        if count := withheld.unread(job):
            told = (
                f"The permissions of {count:,} of its documents have not been read, so only "
                "administrators find them. An incremental crawl reads them."
            )
            yield _of_job("unread", job, f"{job} needs a crawl", told, "waiting", None)


def _unreadable_permissions() -> Iterator[Concern]:
    """The reasons may name a restricted folder, so they are left to the job's page."""
    for job in _jobs_with_permissions():
        if count := withheld.unreadable(job):
            told = (
                f"The permissions of at least {count:,} of its documents cannot be read, so only "
                "administrators find them. The job’s page tells an administrator why."
            )
            title = f"Documents of {job} are withheld"
            yield _of_job("unreadable", job, title, told, "waiting", None)


def _suspected_failures() -> Iterator[Concern]:
    for job in _jobs().filter(Exists(failure_groups.suspected().filter(job=OuterRef("pk")))):
        title, told = f"{job} gives answers that look like errors", "Its documents keep their text."
        yield _of_job("doubted", job, title, told, "waiting", None)


def _held(now: datetime) -> Iterator[Concern]:
    for job in _jobs().filter(census__has_key="held").exclude(census__held={}):
        told = f"{job.held:,} of its {job.indexed:,} documents wait for your approval."
        concern = _of_job("held", job, f"Removals from {job} are held", told, "waiting", now)
        yield concern._replace(path=reverse("held", args=[job.source_id]))


def _late(now: datetime) -> Iterator[Concern]:
    overdue = Schedule.objects.filter(job=OuterRef("pk"), next_at__lt=now - START_GRACE)
    missed = Subquery(overdue.order_by("next_at").values("next_at")[:1])
    overtaken = Exists(
        ScheduleEntry.objects.filter(job=OuterRef("pk"), at__gt=OuterRef("crawl__started_at"))
    )
    rechecking = Q(crawl__kind=CrawlKind.CONTINUOUS, state=JobState.RUNNING)
    jobs = _jobs().annotate(missed=missed, overtaken=overtaken)
    for job in jobs.filter(Q(missed__isnull=False) | Q(overtaken=True) | rechecking):
        if job.missed:
            why, since = "A scheduled crawl has not started.", job.missed
        elif job.crawl and not job.crawl.is_continuous:
            why, since = "Its crawl was still unfinished when the next was due.", now
        elif behind := _behind(job, now):
            why, since = f"Its rechecks are {roughly(behind)} behind.", now - behind
        else:
            continue
        yield _of_job("late", job, f"{job} is late", why, "waiting", since)


def _behind(job: Job, now: datetime) -> timedelta | None:
    """How far a continuous job's rechecks are behind, or None if that is within the grace."""
    first = job.census.get("rechecks", {}).get("first") or now.timestamp()
    behind = now - datetime.fromtimestamp(first, UTC)
    is_late = behind > max(RECHECK_GRACE, job.min_interval or RECHECK_GRACE)
    return behind if is_late and job.state == JobState.RUNNING else None


def _of_outputs(now: datetime) -> Iterator[Concern]:
    ended = Audit.objects.filter(output=OuterRef("pk"), phase=AuditPhase.ENDED, error="")
    found = outputs.living().annotate(
        audit_id=Subquery(ended.order_by("-id").values("id")[:1]),
        has_refused=Exists(Delivery.objects.filter(output=OuterRef("pk")).exclude(refusal="")),
    )
    audits = Audit.objects.in_bulk([output.audit_id for output in found if output.audit_id])
    undecided = withheld.held(found)
    with_model = [output.pk for output in found if output.embedding_model]
    failing = {
        e.output_id: e for e in Embedding.objects.filter(output__in=with_model, failures__gt=0)
    }
    for output in found:
        pk, name = output.pk, f"The output {output}"
        if count := undecided.get(pk):
            told = (
                f"Not everyone may find {count:,} of its documents. An administrator must decide: "
                "remove them, or say that its users are filtered by “access”, or that all of them "
                "may read everything."
            )
            title, path = (
                f"{name} holds restricted documents",
                reverse("output_decision", args=[pk]),
            )
            yield Concern(f"undecided {pk}", title, told, path, "trouble", now)
        if since := output.failing_since:
            title, path = f"{name} is down", output.get_absolute_url()
            yield Concern(f"down {pk}", title, output.error, path, "trouble", since, OUTPUT_GRACE)
        if model := failing.get(pk):
            title, path = f"The embedding model of {output} is down", output.get_absolute_url()
            since = model.failing_since
            yield Concern(f"model {pk}", title, model.error, path, "trouble", since, OUTPUT_GRACE)
        if (audit := audits.get(output.audit_id)) and audit.needs_repair:
            told = f"An audit found {audit.faults:,} documents to repair. {audit.cause}"
            title = f"{name} differs from what it should hold"
            yield Concern(f"differs {pk}", title, told, audit.get_absolute_url(), "trouble", now)
        if output.has_refused:
            told, path = "They are set aside, each with its reason.", reverse("refused", args=[pk])
            yield Concern(f"refused {pk}", f"{name} has refused documents", told, path, "waiting")


def _lesser() -> Iterator[Concern]:
    given_up = HostQueue.objects.filter(job=OuterRef("pk"), given_up=True).order_by("id")
    jobs = _jobs().annotate(origin=Subquery(given_up.values("host__origin")[:1]))
    for job in jobs.filter(Q(origin__isnull=False) | ~Q(emptied_outputs=[])):
        if job.origin and job.indexed:
            told = f"The crawl gave up on {job.origin}. What was indexed of it stays."
            yield _of_job("host", job, f"A host of {job} is failing", told, "waiting", None)
        if job.emptied_outputs:
            told = "It was reset. A full crawl or Resend fills it again."
            yield _of_job(
                "reset", job, f"An index lacks the documents of {job}", told, "waiting", None
            )


def _of_sign_in() -> Iterator[Concern]:
    """The cause names servers and accounts, so it is left to the administrators' page."""
    told = "Its accounts cannot sign in, and after 15 minutes they find no restricted documents."
    for service in (Directory.current(), Provider.current()):
        if service and (since := service.failing_since):
            key, title = f"{service._meta.model_name} 1", f"{service} does not answer"
            yield Concern(key, title, told, reverse("sign_in"), "trouble", since, SIGN_IN_GRACE)


def _of_channels() -> Iterator[Concern]:
    for channel in AlertChannel.objects.filter(failures__gt=0):
        title = f"Alerts cannot be sent to {channel}"
        yield Concern(f"channel {channel.pk}", title, channel.error, reverse("alerts"), "waiting")

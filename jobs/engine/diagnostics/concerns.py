"""Concerns: the problems that the dashboard lists, some of which raise alerts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Exists, F, IntegerField, OuterRef, Q, QuerySet, Subquery
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.db.models.lookups import GreaterThan
from django.urls import get_script_prefix, reverse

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
from jobs.policy.access.rules import OPEN
from jobs.policy.common.durations import roughly
from jobs.policy.common.job_states import JobState
from jobs.policy.common.text import amount
from jobs.store.trimming import Trimming

# How long a problem must last before it raises an alert. An ordinary restart takes less.
OUTPUT_GRACE = timedelta(minutes=1)
WORKER_GRACE = timedelta(minutes=2)
SIGN_IN_GRACE = timedelta(minutes=2)
START_GRACE = timedelta(minutes=5)
RECHECK_GRACE = timedelta(minutes=15)
NEED_A_SERVER = ("workers", "clock", "stalled", "late")
_MOST_NAMED, _LEAST_FAILING = 5, 5
_NAME = attrgetter("name")
_HOLDS_REMOVALS = Q(census__has_key="held") & ~Q(census__held={})
_FAILED, _INDEXED = (
    Cast(KT(f"census__states__{s}"), IntegerField()) for s in ("failed", "indexed")
)
_MOSTLY_FAILS = Q(GreaterThan(_FAILED, _LEAST_FAILING - 1), GreaterThan(_FAILED, _INDEXED))
# The title and the label of each kind of concern about one job.
_OF_A_JOB = {
    "failed": ("The crawl of {} has failed", "The crawl has failed"),
    "empty": ("{} has no documents left", "No documents left"),
    "held": ("Removals from {} are held", "Removals held"),
    "late": ("{} is late", "Late"),
    "unread": ("{} needs a crawl", "Permissions not read"),
    "unreadable": ("Documents of {} are withheld", "Documents withheld"),
    "doubted": ("{} gives answers that look like errors", "Answers look like errors"),
    "failing": ("Most documents of {} fail", "Most documents fail"),
    "host": ("A host of {} is failing", "A host is failing"),
    "reset": ("An index lacks the documents of {}", "An index lacks its documents"),
}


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
    # For one that is about a single job: its id, and a few words for its row in the list.
    job_id: int = 0
    label: str = ""


def concerns(now: datetime, has_server: bool = True) -> list[Concern]:
    """All concerns, the gravest first. Without `has_server`, NEED_A_SERVER's are left out."""
    jobs = _OfJobs(now)
    of_workers, late = (_of_workers(now), jobs.late()) if has_server else ((), ())
    found = [*of_workers, *jobs.failed(), *_of_outputs(now), *jobs.held(), *late]
    found += [*jobs.emptied(), *jobs.lesser(), *_of_channels(), *_of_sign_in()]
    return sorted(found, key=lambda concern: concern.tone != "trouble")


def by_job(now: datetime, job_ids: Collection[int] | None = None) -> dict[int, list[Concern]]:
    """The concerns of each job that needs attention, among `job_ids` or among all."""
    jobs, found = _OfJobs(now, job_ids), defaultdict(list)
    for job, _ in stalls.stalled(now, job_ids):
        title, path = f"{job} makes no progress", job.source.get_absolute_url()
        found[job.pk].append(Concern("stalled", title, "", path, "trouble", label="Stalled"))
    for concern in (*jobs.failed(), *jobs.emptied(), *jobs.held(), *jobs.late(), *jobs.lesser()):
        found[concern.job_id].append(concern)
    return dict(found)


def text_for(visible: Trimming, key: str, text: str) -> str:
    """The text of a concern or an alert. Some quote a crawl's problem, or an output's answer."""
    kind, _, pk = key.partition(" ")
    if kind in ("failed", "empty"):
        return visible.of_job(int(pk), text)
    return visible.of_output(int(pk), text) if kind in ("down", "model") else text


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
        title, path = f"{first} makes no progress", first.source.get_absolute_url()
        return Concern("stalled", title, told, path, "trouble", since, job_id=first.pk)
    names = ", ".join(str(stall.job) for stall in found[:_MOST_NAMED])
    names += f" and {more:,} more" if more > 0 else ""
    told = f"{names} have had work due for up to {length}, and none was done. {advice}"
    title = f"{len(found):,} jobs make no progress"
    return Concern("stalled", title, told, reverse("workers"), "trouble", since)


class _OfJobs:
    """The concerns about single jobs. Each query reads a few columns of those that it is about."""

    def __init__(self, now: datetime, job_ids: Collection[int] | None = None) -> None:
        jobs = Job.objects.exclude(state=JobState.DELETING)
        self._now, self._jobs = now, jobs if job_ids is None else jobs.filter(id__among=job_ids)

    @cached_property
    def _with_a_bad_census(self) -> QuerySet[Job]:
        """To read every job's census is slow, so one query does that for all concerns."""
        bad = self._jobs.filter(_HOLDS_REMOVALS | _MOSTLY_FAILS | _may_withhold())
        return Job.objects.filter(id__among=list(bad.values_list("pk", flat=True)))

    def failed(self) -> Iterator[Concern]:
        """Jobs whose crawl has failed.

        The concern lasts until a crawl reads a start address. Stopping a crawl does not clear it.
        """
        judged = Crawl.objects.filter(job=OuterRef("pk")).exclude(kind=CrawlKind.PARTIAL)
        has_verdict = Q(ending__in=["finished", "unreadable"]) | Q(
            kind="continuous", swept_at__isnull=False
        )
        last = judged.filter(has_verdict).order_by("-id")
        jobs = self._jobs.alias(has_failed=Subquery(last.values("unreadable")[:1]))
        jobs = jobs.annotate(why=Subquery(last.values("diagnosis")[:1]))
        for job in _rows(jobs, Q(has_failed=True) | ~Q(paused_because=""), "paused_because", "why"):
            why = job.paused_because or " ".join(job.why[:1]) or "No start address could be read."
            yield _of_job("failed", job, why, "trouble", self._now)

    def emptied(self) -> Iterator[Concern]:
        columns = ("continuous", "crawl", "crawl__diagnosis", "last_crawl__diagnosis")
        for job in _rows(self._jobs, Q(was_emptied=True, indexed=0), *columns):
            told = (
                job.crawl__diagnosis if job.continuous and job.crawl else job.last_crawl__diagnosis
            )
            why = " ".join((told or ())[:1]) or "Its last documents were removed."
            yield _of_job("empty", job, why, "trouble", self._now)

    def held(self) -> Iterator[Concern]:
        for job in _rows(self._with_a_bad_census, _HOLDS_REMOVALS, "census__held", "indexed"):
            if count := sum(job.census__held.values()):
                told = f"{count:,} of its {job.indexed:,} documents wait for your approval."
                yield _of_job("held", job, told, "waiting", self._now)._replace(
                    path=_path("held", job.source_id, get_script_prefix()),
                    label=f"{amount(count, 'removal')} held",
                )

    def late(self) -> Iterator[Concern]:
        now = self._now
        overdue = Schedule.objects.filter(next_at__lt=now - START_GRACE)
        missed = overdue.filter(job=OuterRef("pk")).order_by("next_at").values("next_at")[:1]
        overtaken = Exists(
            ScheduleEntry.objects.filter(job=OuterRef("pk"), at__gt=OuterRef("crawl__started_at"))
        )
        rechecking = Q(crawl__kind=CrawlKind.CONTINUOUS, state=JobState.RUNNING)
        is_behind = Q(census__rechecks__first__lt=(now - RECHECK_GRACE).timestamp())
        may_be_late = Q(pk__in=overdue.values("job")) | Q(overtaken, crawl__isnull=False)
        columns = ("missed", "crawl__kind", "state", "min_interval", "census__rechecks__first")
        jobs = self._jobs.annotate(missed=Subquery(missed))
        for job in _rows(jobs, may_be_late | (rechecking & is_behind), *columns):
            if job.missed:
                why, since = "A scheduled crawl has not started.", job.missed
            elif job.crawl__kind != CrawlKind.CONTINUOUS:
                why, since = "Its crawl was still unfinished when the next was due.", now
            elif behind := _behind(job, now):
                why, since = f"Its rechecks are {roughly(behind)} behind.", now - behind
            else:
                continue
            yield _of_job("late", job, why, "waiting", since)

    def lesser(self) -> Iterator[Concern]:
        yield from self._of_permissions()
        for job in _rows(self._jobs, Q(pk__in=failure_groups.suspected().values("job"))):
            yield _of_job("doubted", job, "Its documents keep their text.", "waiting")
        failing = _MOSTLY_FAILS & ~Q(last_crawl__unreadable=True)
        for job in _rows(self._with_a_bad_census, failing, "census__states__failed"):
            count = job.census__states__failed
            told = f"The last check of {count:,} has failed. What was indexed of them stays."
            yield _of_job("failing", job, told, "waiting")
        given_up = HostQueue.objects.filter(given_up=True)
        origin = given_up.filter(job=OuterRef("pk")).order_by("id").values("host__origin")[:1]
        jobs = self._jobs.annotate(origin=Subquery(origin))
        for job in _rows(jobs, Q(pk__in=given_up.values("job"), indexed__gt=0), "origin"):
            told = f"The crawl gave up on {job.origin}. What was indexed of it stays."
            yield _of_job("host", job, told, "waiting")
        for job in _rows(self._jobs, ~Q(emptied_outputs=[])):
            told = "It was reset. A full crawl or Resend fills it again."
            yield _of_job("reset", job, told, "waiting")

    def _of_permissions(self) -> Iterator[Concern]:
        """The reasons may name a restricted folder, so they are left to the job's page."""
        jobs = self._with_a_bad_census.filter(_may_withhold())
        jobs = jobs.annotate(name=F("source__name")).select_related("source")
        jobs = jobs.only("state", "indexed", "census", "source__kind", "source__audience")
        for job in sorted(jobs, key=_NAME):
            if job.state != JobState.RUNNING and (count := withheld.unread(job)):
                told = (
                    f"The permissions of {count:,} of its documents have not been read, so only "
                    "administrators find them. An incremental crawl reads them."
                )
                yield _of_job("unread", job, told, "waiting")
            if count := withheld.unreadable(job):
                told = (
                    f"The permissions of at least {count:,} of its documents cannot be read, so "
                    "only administrators find them. The job’s page tells an administrator why."
                )
                yield _of_job("unreadable", job, told, "waiting")


def _may_withhold() -> Q:
    ruled = [name for name, kind in kinds().items() if kind.traits.has_permissions]
    # Rules are counted in order, and UNREAD and REFUSED come before OPEN.
    has_some = Q(census__rules__0__0__lt=OPEN) | Q(census__withheld__0__isnull=False)
    is_uncounted = Q(census__rules__isnull=True, indexed__gt=0)
    return Q(source__kind__in=ruled) & (has_some | is_uncounted)


def _rows(jobs: QuerySet[Job], condition: Q, *columns: str) -> Iterable[Any]:
    named = jobs.filter(condition).annotate(name=F("source__name"))
    # To sort in SQL, SQLite would look up every job's source.
    return sorted(named.values_list("pk", "source_id", "name", *columns, named=True), key=_NAME)


def _of_job(kind: str, job: Any, text: str, tone: str, at: datetime | None = None) -> Concern:
    """`job` has `pk`, `source_id` and `name`."""
    (title, label), path = _OF_A_JOB[kind], _path("job", job.source_id, get_script_prefix())
    title = title.format(job.name)
    return Concern(f"{kind} {job.pk}", title, text, path, tone, at, job_id=job.pk, label=label)


@lru_cache(maxsize=4096)
def _path(screen: str, source_id: int, _prefix: str) -> str:
    """Reversing a path takes longer than finding its concern."""
    return reverse(screen, args=[source_id])


def _behind(job: Any, now: datetime) -> timedelta | None:
    """How far a continuous job's rechecks are behind, or None if that is within the grace."""
    behind = now - datetime.fromtimestamp(job.census__rechecks__first or now.timestamp(), UTC)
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
            told = f"An audit found {amount(audit.faults, 'document')} to repair. {audit.cause}"
            title = f"{name} differs from what it should hold"
            yield Concern(f"differs {pk}", title, told, audit.get_absolute_url(), "trouble", now)
        if output.has_refused:
            told, path = "They are set aside, each with its reason.", reverse("refused", args=[pk])
            yield Concern(f"refused {pk}", f"{name} has refused documents", told, path, "waiting")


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

"""Advancing a job between fetches: state changes, chores, hop counts, sweeps and the census."""

import contextlib
import logging
import time
from collections import deque
from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.db import InterfaceError, InternalError, OperationalError
from django.db.models import QuerySet

from jobs.connectors import kind_named
from jobs.engine.core.unit_of_work import UnitOfWork, working_on
from jobs.engine.documents import freshness_estimate, hop_counts
from jobs.engine.lifecycle import control, sweep_timing
from jobs.engine.manage import quotas
from jobs.engine.overview import folder_counting
from jobs.engine.run import chores, sweep, tick
from jobs.models import Chore, Crawl, Job, Propagation
from jobs.models.job import ChoreKind
from jobs.policy.common.job_states import JobState
from jobs.store import census, db_clock, frontier, host_counts, prepared, removals, trends

logger = logging.getLogger(__name__)

# How long one job is advanced before the next job gets its time.
_SLICE_SECONDS = 0.25
# A census of a big job is slow, so the next one waits this many times as long as the last took.
_CENSUS_REST = 40


def advance_all(seconds: float, go_on: Callable[[], bool] = lambda: True) -> bool:
    """Advances the jobs in rotation for about `seconds`. True if work is left."""
    deadline = time.monotonic() + seconds
    line = deque(tick.jobs_to_advance(db_clock.now()))
    while line and go_on():
        job_id = line.popleft()
        try:
            if advance(job_id, min(_SLICE_SECONDS, seconds)):
                line.append(job_id)
        except (OperationalError, InterfaceError, InternalError):
            raise
        except Exception:  # a fault in one job must not hold up those behind it
            logger.exception("The job with the id %s could not be advanced.", job_id)
        if time.monotonic() > deadline:
            break
    return bool(line)


def advance(job_id: int, seconds: float) -> bool:
    """Advances one job for about `seconds`. True if work is left."""
    deadline = time.monotonic() + seconds
    while (more := step(job_id, db_clock.now())) and time.monotonic() < deadline:
        pass
    take_census(job_id, db_clock.now())
    return folder_counting.count(job_id, seconds) or more


def step(job_id: int, now: datetime) -> bool:
    """One bounded step in one transaction. False if the job needs none."""
    try:
        with working_on(job_id, now) as work:
            if has_moved := _step(work):
                work.job.advanced_at = now
            return has_moved
    except Job.DoesNotExist:
        return False


@prepared.instances
def _first_chore(job_id: int) -> QuerySet[Chore]:
    return Chore.objects.filter(job=job_id)[:1]


def _step(work: UnitOfWork) -> bool:
    job = work.job
    if control.settle(work):
        return True
    chore = next(iter(_first_chore(job.pk)), None)
    goes_on = job.state in (JobState.RUNNING, JobState.WAITING)
    if chore and chore.kind == ChoreKind.SWEEP and not goes_on:
        chore.delete()  # resuming the job asks for a new sweep
    elif chore and chore.kind <= ChoreKind.QUEUE:
        chores.step(work, chore)
    elif hop_counts.step(work):
        pass
    elif chore:
        chores.step(work, chore)
    elif job.state != JobState.RUNNING:
        return False
    elif job.crawl and job.crawl.is_continuous:
        return sweep_timing.begin(work)
    elif frontier.has_work(job.pk):
        return False
    else:
        sweep.step(work)
    return True


@prepared.rows
def _last_census(job_id: int) -> QuerySet[Job, Any]:
    job = Job.objects.filter(pk=job_id)
    return job.values_list("census_due_at", "census__addresses", "source__kind")


def take_census(job_id: int, now: datetime) -> None:
    """Counts the job's documents for the screens if that is due, without locking the job."""
    if not (found := _last_census(job_id)):
        quotas.addresses_changed(now)  # the job has just been deleted
        return
    due_at, addresses_before, kind = found[0]
    if due_at is None or due_at > now:
        return
    job = Job.objects.filter(pk=job_id)
    job.update(census_due_at=None)
    started = time.monotonic()
    counts = census.of_documents(job_id)
    if crawl := Crawl.objects.filter(pk__in=job.values("crawl")).first():
        due = frontier.asked_of(crawl).count()
        counts |= {"crawl": crawl.pk, "total": crawl.checked + due, "due": due}
    if continuous := job.filter(continuous=True).first():
        freshness_estimate.take(continuous, now)
        counts["rechecks"] = census.of_rechecks(job_id, now)
    traits = kind_named(kind).traits
    counts["last_checks"] = census.of_last_checks(job_id, traits.lists_completely, now)
    hosts = host_counts.count(job_id, now) if traits.is_paced else {}
    counts["quotas"] = list(quotas.waiting_in(job_id, hosts, now).items())
    counts |= removals.census_of_held(job_id)
    counts["propagation"] = Propagation.objects.filter(job_id=job_id).count()
    counts["rest"] = now.timestamp() + max(0.5, _CENSUS_REST * (time.monotonic() - started))
    with contextlib.suppress(Job.DoesNotExist), working_on(job_id, now) as work:
        host_counts.write(job_id, hosts)
        folder_counting.note_census(work, counts["folders"])
        trends.note(work.job, counts["states"]["failed"], now)
        job.update(census=counts)
    if counts["addresses"] != addresses_before:
        quotas.addresses_changed(now)

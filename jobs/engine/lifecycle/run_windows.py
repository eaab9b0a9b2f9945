"""Holding a job to its run windows, and setting the time at which the tick next looks at it."""

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.policy.common.job_states import Event, JobState, after, allows
from jobs.policy.scheduling.calendar import window_at


def apply(work: UnitOfWork) -> None:
    """Makes the job wait or run as its windows say. Call after changing its state or schedules."""
    job, crawl = work.job, work.unfinished
    times = list(job.schedules.values_list("next_at", flat=True))
    if crawl and job.state in (JobState.RUNNING, JobState.WAITING):
        is_open, changes_at = window_at(job.windows, work.now)
        times.append(changes_at)
        # A continuous crawl never ends, so “Run now” holds only until a window opens.
        if is_open and crawl.is_continuous:
            crawl.ignores_windows = False
        event = Event.OPEN if is_open or crawl.ignores_windows else Event.CLOSE
        if allows(job.state, event):
            job.state = after(JobState(job.state), event).value
            crawl.samples = [[work.now.timestamp(), crawl.checked]]
            job.queues.exclude(suspended_at=None).update(suspended_at=None)
    if job.full_start_waits and job.may_start(full=True):
        times.append(work.now)
    job.clock_due_at = min(filter(None, times), default=None)

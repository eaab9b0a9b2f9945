"""Making an output whole again: reindex all documents, resend, and reset."""

import contextlib
from collections.abc import Collection
from datetime import datetime

from jobs.engine.core.unit_of_work import UnitOfWork, changing
from jobs.engine.lifecycle import control
from jobs.models import Job, Output
from jobs.models.job import ChoreKind
from jobs.policy.common.job_states import NotNow

REINDEXED = "“reindex all documents” was used"
RESET = "the index was reset"


def reindex(job_id: int, now: datetime, start: bool = False) -> None:
    """Makes a full crawl due, which replaces any crawl under way. No output loses a document."""
    with changing(job_id, now) as work:
        work.job.reindexed_at = now
        _need_full_crawl(work, REINDEXED, start)


def resend(job_id: int, now: datetime, output_id: int | None = None) -> None:
    """Delivers the stored text again, to one of the job's outputs or to all."""
    with changing(job_id, now) as work:
        update_outputs(work, send=[one.pk for one in work.outputs if output_id in (None, one.pk)])


def reset(job_id: int, now: datetime, output_id: int, start: bool = False) -> None:
    """Takes the job's documents out of the output. Their text stays in the database."""
    with changing(job_id, now) as work:
        update_outputs(work, withdraw=[output_id])
        work.job.emptied_outputs = sorted({*work.job.emptied_outputs, output_id})
        _need_full_crawl(work, RESET, start)


def for_output(verb: str, output: Output, now: datetime, start: bool = False) -> None:
    """Reindex, resend or reset, for each of its jobs."""
    for job_id in output.jobs.order_by("pk").values_list("pk", flat=True):
        with contextlib.suppress(NotNow, Job.DoesNotExist):
            if verb == "reindex":
                reindex(job_id, now, start)
            elif verb == "resend":
                resend(job_id, now, output.pk)
            else:
                reset(job_id, now, output.pk, start)


def update_outputs(
    work: UnitOfWork,
    send: Collection[int] = (),
    withdraw: Collection[int] = (),
    review: Collection[int] = (),
) -> None:
    """Queues sending the job's documents to some outputs, and withdrawing them from others.

    If an earlier request for the same output is still waiting, this one replaces it. To `review`
    an output is to send or withdraw only the restricted and held documents, as its setting says.
    """
    work.job.emptied_outputs = sorted({*work.job.emptied_outputs} - {*send, *withdraw})
    earlier = work.chore_details(ChoreKind.OUTPUTS)
    work.add_chore(
        ChoreKind.OUTPUTS,
        send=sorted({*earlier.get("send", ()), *send} - {*withdraw}),
        withdraw=sorted({*earlier.get("withdraw", ()), *withdraw} - {*send}),
        review=sorted({*earlier.get("review", ()), *review}),
    )


def _need_full_crawl(work: UnitOfWork, cause: str, start: bool) -> None:
    control.make_full_crawl_due(work, cause)
    if start and work.job.may_start(full=False):
        control.start_crawl(work, "", once=True)

"""What comes before and after a restore, and mending the built-in search."""

import contextlib
from datetime import datetime

from django.contrib.auth.models import User
from django.db.models import Max

from jobs.engine.core import workers
from jobs.engine.core.unit_of_work import changing
from jobs.engine.delivery import audits
from jobs.engine.lifecycle import control, reindex
from jobs.engine.manage import outputs, sources
from jobs.models import ContentSource, Embedding, Host, Job, Output, Worker
from jobs.models.job import ChoreKind
from jobs.models.output import BUILT_IN
from jobs.policy.access import identities
from jobs.policy.access.audience import Audience
from jobs.policy.common.job_states import NotNow
from jobs.store.search import entries, fulltext

RESTORED = "A backup was restored, so the output may hold what is newer than that."


def require_rest(now: datetime) -> None:
    """Raises NotNow if any worker is running."""
    if alive := [row for row in workers.statuses(now) if row.is_alive]:
        raise NotNow(
            f"crawladmin is running (process {alive[0].pid}). Stop it on every machine first. One "
            f"on another machine counts as running for {workers.SILENT_AFTER.seconds} s more."
        )


def after_restoring(now: datetime) -> list[Output]:
    """Frees leases, and asks for permissions and audits. Returns the outputs that have no audit."""
    Worker.objects.all().delete()
    for model in (Host, Output, Embedding):
        model.objects.exclude(lease_until=None).update(lease_until=now)
    _forget_removed_readers(now)
    _read_permissions_again(now)
    unaudited = []
    for output in outputs.living().exclude(kind=BUILT_IN):
        try:
            audits.ask(output, RESTORED, output.repairs, now)
        except NotNow:
            unaudited.append(output)
    return unaudited


def _read_permissions_again(now: datetime) -> None:
    """Those of the backup may let in people who have lost their access since."""
    for source in sources.living().filter(job__indexed__gt=0).select_related("job"):
        if source.audience_in_force.kind == Audience.PERMISSIONS:
            with contextlib.suppress(NotNow), changing(source.job.pk, now) as work:
                work.add_chore(ChoreKind.READ_PERMISSIONS)


def _forget_removed_readers(now: datetime) -> None:
    """A restore into another kind of database may give a removed person's id to a new one."""
    last = User.objects.aggregate(last=Max("pk", default=0))["last"]
    for source in sources.living().filter(audience=Audience.CHOSEN):
        parts = {identity: identities.parts(identity) for identity in source.readers}
        kept = [one for one, (kind, pk) in parts.items() if kind != "person" or int(pk) <= last]
        if kept != source.readers:
            with sources.editing(source, now):
                ContentSource.objects.filter(pk=source.pk).update(readers=kept)


def mend_search(now: datetime) -> list[Job]:
    """Repairs the built-in search, and returns the jobs whose documents it had lost.

    Their stored text is sent again at once, and a full crawl is made due.
    """
    was_broken = fulltext.index().mend()
    built_in, damaged = Output.objects.get(kind=BUILT_IN), []
    lacking = entries.jobs_with_wordless_entries()
    for pk in outputs.jobs_of(built_in).values_list("pk", flat=True):
        with contextlib.suppress(NotNow, Job.DoesNotExist), changing(pk, now) as work:
            was_reset = built_in.pk in work.job.emptied_outputs
            if not was_reset and (was_broken or pk in lacking or entries.has_lost_some(work.job)):
                reindex.update_outputs(work, send=[built_in.pk])
                control.make_full_crawl_due(work, control.DAMAGED)
                damaged.append(work.job)
    return damaged

"""Why documents that are due have not been fetched yet."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.urls import reverse

from jobs.engine.core import rulebook
from jobs.engine.core.status_sentences import Sentence, of_wait
from jobs.engine.diagnostics.job_status import status_of
from jobs.engine.manage import quotas
from jobs.models import Document, Host, HostQueue, Job, Quota
from jobs.models.crawl import CrawlKind
from jobs.policy.common.job_states import JobState


class WaitReason(NamedTuple):
    """Why a document waits. `path` is the screen of what it waits for.

    `at` is a time shown after `text`, and `then` the words that lead up to it.
    """

    text: str
    path: str = ""
    at: datetime | None = None
    then: str = ""


def reasons(job: Job, documents: Sequence[Document], now: datetime) -> list[WaitReason]:
    page, status = job.source.get_absolute_url(), status_of(job, now)
    if job.crawl is None or job.crawl.kind == CrawlKind.PARTIAL:
        return [WaitReason("It waits for the next crawl.", page)] * len(documents)
    if job.state != JobState.RUNNING or status.tone == "trouble":
        return [
            _told(Sentence(f"The job’s status: {status.text}", "", status.then, status.until), page)
        ] * len(documents)
    hosts = Host.objects.only("origin", "paused").in_bulk({d.host_id for d in documents})
    queues = {q.host_id: q for q in HostQueue.objects.filter(job=job, host__among=hosts)}
    index = rulebook.current().quotas
    keys = {
        d.pk: [line.key for line in index.matching(d.address) if line.per_hour is not None]
        for d in documents
    }
    matched = list(Quota.objects.filter(key__among={key for some in keys.values() for key in some}))
    used_up = {s.quota.key: s for s in quotas.usages(matched, now) if not s.is_free}

    def reason(document: Document) -> WaitReason:
        host, queue = hosts[document.host_id], queues.get(document.host_id)
        if host.paused:
            return WaitReason(f"Its host, {host}, is paused.", host.get_absolute_url())
        if full := next((used_up[key] for key in keys[document.pk] if key in used_up), None):
            told = Sentence(f"Waiting for the quota of {full.quota.site}", "", until=full.free_at)
            return _told(told, reverse("quota_edit", args=[full.quota.pk]))
        if queue and queue.waits_for and not queue.waits_in_part:
            return _told(of_wait(queue), host.get_absolute_url())
        if document.tries and document.due_at:
            return WaitReason(
                f"Try {document.tries} has failed.", "", document.due_at, "The next is"
            )
        return WaitReason(f"It is in line for {host}.", host.get_absolute_url())

    return [reason(document) for document in documents]


def _told(sentence: Sentence, path: str) -> WaitReason:
    if sentence.until is None:
        return WaitReason(f"{sentence.text}.", path)
    then = sentence.then.capitalize() or "It goes on"
    return WaitReason(f"{sentence.text}.", path, sentence.until, then)

"""Keeping a document's last good version, and restoring it if the new one was an error page.

A real change must apply at once, so an answer is saved before other documents' answers can show
that it was a failure. The replaced version is kept until the crawl ends or, in a continuous crawl,
until every other document has been checked.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import freshness, permissions, transitions
from jobs.engine.lifecycle import sweep_timing
from jobs.models import Document, FailureGroup, Link, ReplacedVersion
from jobs.models.crawl import Outcome
from jobs.policy.content.results import Answer, Failed, Page
from jobs.policy.judging.judge import HOUR, place_key
from jobs.policy.judging.text_comparison import TextChange, Version
from jobs.policy.scope.hops import LinkKind
from jobs.store import bulk, documents, frontier, graph, link_texts, links, previous_texts

_COLUMNS = [field.attname for field in ReplacedVersion._meta.concrete_fields]
# In a version's content, the key of what its links said.
_PACKED = "packed_link_texts"


def said_by(page: Page | None) -> Version:
    return Version(page.title, page.text, page.link_text) if page else Version()


def version_of(document: Document, now: datetime, **successor: Any) -> ReplacedVersion:
    return ReplacedVersion(
        document_id=document.pk,
        job_id=document.job_id,
        replaced_at=now,
        fingerprint=document.fingerprint,
        answer=document.answer,
        answer_reason=document.answer_reason,
        points_to=document.points_to,
        indexed=document.indexed,
        held=document.held,
        rule_id=document.rule_id,
        **successor,
    )


def keep(versions: Sequence[ReplacedVersion], texts: Mapping[int, Page]) -> None:
    if not versions:
        return
    said = link_texts.on_pages([version.pk for version in versions])
    for version in versions:
        if page := texts.get(version.pk):
            version.content = {name: getattr(page, name) for name in documents.TEXT_COLUMNS}
            version.content[_PACKED] = said.get(version.pk, "")
    ReplacedVersion.objects.filter(document__among=[version.pk for version in versions]).delete()
    rows = [[getattr(version, name) for name in _COLUMNS] for version in versions]
    bulk.insert(ReplacedVersion, _COLUMNS, rows)


class Detour(NamedTuple):
    """A document that has become a temporary redirect, and the last document of its chain."""

    version: ReplacedVersion
    end: Document


def keep_redirected(detours: Sequence[Detour]) -> None:
    texts = documents.read_texts({row.pk for detour in detours for row in detour})
    said = {pk: said_by(page) for pk, page in texts.items()}
    for version, end in detours:
        key = place_key(end.address, said.get(end.pk), said.get(version.pk, Version()))
        version.replaced_by, version.awaits_sweep = key, True
    keep([detour.version for detour in detours], texts)


def of_texts(job_id: int) -> QuerySet[ReplacedVersion]:
    """The versions that a new text replaced, where the document is still a page."""
    return _of_job(job_id).filter(target="", document__answer=Answer.PAGE)


def of_redirects(job_id: int) -> QuerySet[ReplacedVersion]:
    """The versions that a temporary redirect replaced, where the document still redirects."""
    return _of_job(job_id).exclude(target="").filter(document__answer=Answer.REDIRECT)


def _of_job(job_id: int) -> QuerySet[ReplacedVersion]:
    return ReplacedVersion.objects.filter(job_id=job_id, document__in_scope=True)


def open_to_doubt(work: UnitOfWork, ids: Collection[int]) -> set[int]:
    """Those whose new text may yet be judged a failure, since others have not been checked.

    A continuous crawl waits for an hour at most, and sweeps again then.
    """
    crawl = work.crawl
    versions = of_texts(work.job.pk).filter(document__among=ids, confirmed_group=None)
    if not (crawl and (crawl.is_continuous or frontier.has_work(work.job.pk))):
        return set()
    times = dict(versions.values_list("pk", "replaced_at"))
    if not (times and crawl.is_continuous):
        return set(times)
    since = max(sweep_timing.round_start(work, crawl), work.now - HOUR)
    if recent := {pk: at for pk, at in times.items() if at > since}:
        sweep_timing.ask(work, min(recent.values()) + min(HOUR, work.job.intervals.cycle))
    return set(recent)


def changes_of(versions: Sequence[ReplacedVersion]) -> dict[int, TextChange]:
    """By document id, the change from each replaced version to the text stored now."""
    ids = [version.pk for version in versions]
    texts = documents.read_texts([version.pk for version in versions if not version.target])
    addresses = dict(Document.objects.filter(id__among=ids).values_list("id", "address"))
    return {
        v.pk: TextChange(addresses[v.pk], said_by(_page(v)), said_by(texts.get(v.pk)))
        for v in versions
    }


def _page(version: ReplacedVersion) -> Page | None:
    fields = {name: value for name, value in (version.content or {}).items() if name != _PACKED}
    return Page(**fields) if fields else None


def undo(work: UnitOfWork, versions: Sequence[ReplacedVersion], group: FailureGroup) -> None:
    """Restores these versions' texts and links, and counts the documents as failed in `group`."""
    work.flush()
    before = {version.pk: version for version in versions}
    found = work.load(Document.objects.filter(id__among=before))
    restore_links(work, {d.pk: d.points_to for d in found if before[d.pk].target})
    newest = {v.pk: v.newest_link for v in versions if not v.target}
    _take_back(work, newest, links.newer(newest))
    for document in found:
        version = before[document.pk]
        document.answer, document.answer_reason = version.answer, version.answer_reason
        document.fingerprint, document.points_to = version.fingerprint, version.points_to
        document.note_text(_page(version))
        work.note_link_texts(document, (version.content or {}).get(_PACKED, ""))
        if version.indexed and version.content:
            work.index(document)
            document.held = version.held
            if not version.held:
                document.copy_of = None
        elif document.indexed:
            work.unindex(document)
        permissions.narrow(work, document, version.rule_id)
        transitions.distrust(document)
        transitions.failed(work, document, Failed(group.reason), group.pk)
        freshness.revoke_check(work, document)
    previous_texts.take_back(before)
    documents.delete_texts(before)
    documents.write_texts({v.pk: page for v in versions if (page := _page(v))})
    ReplacedVersion.objects.filter(document__among=before).delete()
    # A failed document is rechecked sooner, so its host queue must be woken.
    if work.profile.intervals:
        frontier.wake_queues(work.job.pk, [document.host_id for document in found], work.now)
    group.size += len(found)
    group.save(update_fields=["size"])


def restore_links(work: UnitOfWork, targets: Mapping[int, int | None]) -> None:
    """Restores each document's old links, and cuts its redirect. `targets`: target key by id."""
    if targets:
        redirects = Link.objects.filter(parent__among=targets, kind=LinkKind.REDIRECT)
        rows = redirects.values_list("id", "parent_id", "child__key")
        _take_back(work, targets, [pk for pk, parent, key in rows if targets[parent] == key])


def _take_back(work: UnitOfWork, parent_ids: Collection[int], new_links: Sequence[int]) -> None:
    """Cuts `new_links`, and restores the links that the parents had lost.

    Documents that only the new links led to leave the index at once, without the brake.
    """
    children = list(Link.objects.filter(id__among=new_links).values_list("child", flat=True))
    graph.enqueue(work.job.pk, graph.Step.CHECK, links.cut(new_links))
    links.restore(parent_ids)
    strays = Document.objects.filter(~links.is_linked(), id__among=children, is_start=False)
    for document in work.load(strays.filter(indexed=True, held=False)):
        work.count(document, Outcome.REMOVED, "Only an answer that was a failure led to it.")
        work.unindex(document)

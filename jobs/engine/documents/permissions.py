"""Keeping each document's access rule in step with its source, and withholding refused documents.

A change takes effect at once, and never waits for the brake. The outputs get the stored text again
with the new `access`.
"""

from collections.abc import Collection, Mapping, Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import transitions
from jobs.models import Crawl, Document
from jobs.models.crawl import CrawlKind
from jobs.policy.access.rules import REFUSED, UNREAD, AccessRule
from jobs.policy.content.listing import Entry
from jobs.policy.content.results import READABLE, Answer, ErrorCause
from jobs.store import access_rules, documents, frontier, links


def read(work: UnitOfWork, document: Document, rule: AccessRule | None) -> None:
    """The document has been read, with `rule` if its source gave one."""
    work.restrict(document, rule or UNREAD)


def unchanged(work: UnitOfWork, document: Document, rule: AccessRule | None) -> None:
    if rule or document.rule_id == REFUSED:
        read(work, document, rule)


def restored(work: UnitOfWork, document: Document, earlier_id: int) -> None:
    """The document has its earlier text back, which only those may find who pass both rules."""
    rules = access_rules.by_id({earlier_id, document.rule_id})
    if earlier_id in rules and document.rule_id in rules:
        work.restrict(document, rules[earlier_id] & rules[document.rule_id])
    elif document.rule_id != REFUSED:
        work.restrict(document, REFUSED if earlier_id == REFUSED else UNREAD)


def listed(work: UnitOfWork, entries: Mapping[int, Entry]) -> list[int]:
    """Applies the rules that listings give, by document id. Returns the folders to list again."""
    rows = Document.objects.filter(id__among=entries)
    rows = rows if work.profile.traits.has_permissions else rows.filter(rule_id=REFUSED)
    ids = {pk: entry.rule.id if entry.rule else UNREAD for pk, entry in entries.items()}
    differing = [pk for pk, rule_id in rows.values_list("id", "rule_id") if rule_id != ids[pk]]
    found = work.load(Document.objects.filter(id__among=differing)) if differing else []
    before, folders = access_rules.by_id({document.rule_id for document in found}), []
    for document in found:
        entry = entries[document.pk]
        if document.rule_id == REFUSED and document.error:
            continue  # only a fetch can tell that it opens again
        if document.answer == Answer.FOLDER:
            folders.append(document.pk)
        has_text = document.indexed or document.answer == Answer.PAGE
        if not has_text or (entry.stamp and entry.stamp == document.etag):
            read(work, document, entry.rule)
        elif entry.rule and document.rule_id in before:
            # The stored text may be that of an earlier file, which fewer people could open.
            work.restrict(document, before[document.rule_id] & entry.rule)
    return folders


def withhold(work: UnitOfWork, refused: Sequence[Document]) -> None:
    """Withholds documents that the crawl was refused, with all that lies in such a folder."""
    while refused := [document for document in refused if document.rule_id != REFUSED]:
        folders = [document for document in refused if document.answer == Answer.FOLDER]
        for document in refused:
            work.restrict(document, REFUSED)
        for folder in folders:
            transitions.distrust(folder)  # its next listing releases what it holds
        refused = work.load(links.children([folder.pk for folder in folders])) if folders else []


def ask_neighbours(work: UnitOfWork, host_ids: Collection[int]) -> None:
    """Has a continuous crawl check its start addresses, to learn whether a server refuses all."""
    starts = documents.of_job(work.job.pk).filter(is_start=True, host__among=host_ids, error="")
    starts.filter(due_at=None).update(due_at=work.now, tries=0)
    frontier.wake_queues(work.job.pk, host_ids, work.now)


def refused_alone(work: UnitOfWork, crawl: Crawl) -> QuerySet[Document]:
    """The documents that need a login now, while another on their server still opens."""
    of_job = documents.of_job(work.job.pk)
    opening = of_job.filter(host=OuterRef("host"), answer__in=READABLE, error="", in_scope=True)
    if crawl.is_continuous:
        opening = opening.filter(checked_at__gte=OuterRef("failing_since"))
    elif crawl.kind != CrawlKind.PARTIAL:
        opening = opening.filter(checked_at__gte=crawl.started_at)
    at_stake = Q(indexed=True) | Q(answer=Answer.FOLDER)
    refused = of_job.filter(at_stake, error_cause=ErrorCause.LOGIN).exclude(rule_id=REFUSED)
    return refused.filter(Exists(opening))

"""Keeping each document's access rule in step with its source, and withholding refused documents.

A change takes effect at once, and never waits for the brake. The outputs get the stored text again
with the new `access`.
"""

from collections.abc import Mapping, Sequence

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import transitions
from jobs.models import Crawl, Document
from jobs.models.crawl import CrawlKind
from jobs.models.document import State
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


def refused_alone(work: UnitOfWork, crawl: Crawl) -> QuerySet[Document]:
    """The documents that need a login now, while another on their server still opens."""
    opening = _neighbours(work).filter(host=OuterRef("host"))
    if crawl.is_continuous:
        opening = opening.filter(checked_at__gte=OuterRef("failing_since"))
    elif crawl.kind != CrawlKind.PARTIAL:
        opening = opening.filter(checked_at__gte=crawl.started_at)
    return _needing_a_login(work).filter(Exists(opening))


def ask_neighbours(work: UnitOfWork) -> None:
    """Has a continuous crawl learn at once whether a server refuses everything.

    It checks the server's start addresses, so each new refusal costs few requests.
    """
    work.flush()
    for host_id, at in _needing_a_login(work).values_list("host").annotate(Max("failing_since")):
        starts = _neighbours(work).filter(is_start=True, host=host_id, checked_at__lt=at)
        if starts.filter(due_at=None).update(due_at=work.now, tries=0):
            frontier.wake_queues(work.job.pk, [host_id], work.now)


def _neighbours(work: UnitOfWork) -> QuerySet[Document]:
    return documents.of_job(work.job.pk).filter(answer__in=READABLE, error="", in_scope=True)


def _needing_a_login(work: UnitOfWork) -> QuerySet[Document]:
    failing = documents.of_job(work.job.pk).filter(state__in=[State.FAILED, State.HELD])
    at_stake = Q(indexed=True) | Q(answer=Answer.FOLDER)
    return failing.filter(at_stake, error_cause=ErrorCause.LOGIN).exclude(rule_id=REFUSED)

"""Keeping each document's access rule in step with its source, and withholding refused documents.

A change takes effect at once, and never waits for the brake. The outputs get the stored text again
with the new `access`.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import transitions
from jobs.models import Crawl, Document
from jobs.models.crawl import CrawlKind
from jobs.models.document import State
from jobs.policy.access.rules import REFUSED, UNREAD, AccessRule
from jobs.policy.addresses.urls import parent_of
from jobs.policy.content.listing import Entry
from jobs.policy.content.results import READABLE, Answer, ErrorCause
from jobs.store import access_rules, documents, frontier, links


def read(work: UnitOfWork, document: Document, rule: AccessRule | None, is_its_text: bool) -> None:
    """Applies the rule that the source gives now, if it gives one.

    `is_its_text`: the stored text is, or is about to be, that of the file which has this rule.
    Otherwise it may be an earlier file's, which only those may find who could open both.
    """
    if is_its_text or not (document.indexed or document.answer == Answer.PAGE):
        work.restrict(document, rule or UNREAD)
    elif rule and (before := access_rules.by_id([document.rule_id])):
        work.restrict(document, before[document.rule_id] & rule)


def unchanged(work: UnitOfWork, document: Document, rule: AccessRule | None) -> None:
    if rule or document.rule_id == REFUSED:
        read(work, document, rule, is_its_text=document.answer == Answer.PAGE)


def narrow(work: UnitOfWork, document: Document, rule_id: int) -> None:
    """Leaves the document to those who pass both its own rule and this one."""
    rules = access_rules.by_id({rule_id, document.rule_id})
    if rule_id in rules and document.rule_id in rules:
        work.restrict(document, rules[document.rule_id] & rules[rule_id])
    elif document.rule_id != REFUSED:
        work.restrict(document, REFUSED if rule_id == REFUSED else UNREAD)


def listed(work: UnitOfWork, entries: Mapping[int, Entry]) -> list[int]:
    """Applies the rules that listings give, by document id. Returns the folders to list again."""
    rows = Document.objects.filter(id__among=entries)
    rows = rows if work.profile.traits.has_permissions else rows.filter(rule_id=REFUSED)
    ids = {pk: entry.rule.id if entry.rule else UNREAD for pk, entry in entries.items()}
    differing = [pk for pk, rule_id in rows.values_list("id", "rule_id") if rule_id != ids[pk]]
    found = work.load(documents.with_ids(differing)) if differing else []
    folders = []
    for document in found:
        entry = entries[document.pk]
        if document.rule_id == REFUSED and document.error:
            continue  # only a fetch can tell that it opens again
        if document.answer == Answer.FOLDER:
            folders.append(document.pk)
        is_same_file = bool(entry.stamp) and entry.stamp == document.etag
        read(work, document, entry.rule, is_same_file and document.answer == Answer.PAGE)
    return folders


def distrust_listings(work: UnitOfWork, files: Sequence[Document]) -> None:
    """For files that have got another rule than their folder's last listing gave.

    If the rights went back, that listing would look unchanged, and the files would keep the wrong
    rule. So the next listing is applied in any case, and until then each crawl checks the files.
    """
    if not (files and work.profile.traits.has_permissions):
        return
    for file in files:
        file.listed_stamp = ""
    work.flush()
    ids = [file.pk for file in files]
    while ids:  # a folder that has a stamp is listed only if the folder above it is
        (folders := links.parents(ids).filter(answer=Answer.FOLDER)).update(etag="")
        ids = list(folders.exclude(listed_stamp="").values_list("id", flat=True))


def follow_held(work: UnitOfWork, held: Sequence[Document]) -> None:
    """Narrows the held files that no listing names, since no listing gives their rules either.

    Each takes on the rule of its nearest folder that is still listed. If it has been moved, it
    takes on that of its new place too. The folders of an inventory have no rules to take on.
    """
    if not (held and work.profile.traits.has_permissions) or work.profile.traits.has_inventory:
        return
    key_of = cache(work.profile.scope.identity.key)
    ways = {file.pk: [key_of(folder) for folder in _folders_above(file.address)] for file in held}
    folders = documents.of_job(work.job.pk).filter(in_scope=True, answer=Answer.FOLDER)
    on_a_way = folders.filter(key__among={key for way in ways.values() for key in way})
    rule_ids, narrowed = dict(on_a_way.values_list("key", "rule_id")), []
    elsewhere = _rules_by_content(work, held)
    for file in held:
        way, before = ways[file.pk], file.rule_id
        nearest = next((key for key in way if key in rule_ids), None)
        if nearest is not None and (nearest != way[0] or file.answer == Answer.GONE):
            narrow(work, file, rule_ids[nearest])
            if (moved := elsewhere.get(file.fingerprint)) is not None:
                narrow(work, file, moved)
            narrowed += [file] if file.rule_id != before else []
    distrust_listings(work, narrowed)


def _rules_by_content(work: UnitOfWork, gone: Sequence[Document]) -> dict[int | None, int]:
    """By fingerprint, the rule of the newest present file that has the content of one of these."""
    present = documents.of_job(work.job.pk).filter(in_scope=True, answer=Answer.PAGE)
    equal = present.filter(fingerprint__among={file.fingerprint for file in gone} - {None})
    return dict(equal.order_by("id").values_list("fingerprint", "rule_id"))


def _folders_above(address: str) -> Iterator[str]:
    """The nearest is first."""
    while (folder := parent_of(address)) != address:
        yield (address := folder)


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
    # A page that is not indexed keeps its text too, and may be indexed without another fetch.
    at_stake = Q(indexed=True) | Q(answer__in=[Answer.PAGE, Answer.FOLDER])
    return failing.filter(at_stake, error_cause=ErrorCause.LOGIN).exclude(rule_id=REFUSED)

"""Indexing one of the addresses that give the same page: its original. The others are copies.

Saving a batch only keeps likely copies from the outputs. Each sweep makes the choice, from what is
stored, so the order of fetching does not matter. A copy keeps its text and its links.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from django.db.models import Min, Q

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import removals, replaced_versions
from jobs.engine.documents.canonicals import canonicals_of
from jobs.models import Document, NotFoundProbe, ReplacedVersion
from jobs.models.crawl import Outcome
from jobs.policy.content.results import Answer
from jobs.policy.judging.copies import Candidate, shorter_spellings
from jobs.store import copies, documents, frontier

_MOST_RECHECKED = 200
_MOST_REPLACED = 1000


def admit(work: UnitOfWork, arrivals: Sequence[Document]) -> None:
    """Indexes the pages that a batch has read, except those that a sweep may find to be copies."""
    if not (arrivals and work.profile.traits.follows_links):
        for page in arrivals:
            index_original(work, page)
        return
    doubtful = _with_a_likely_original(work, arrivals) | _maybe_not_found(work, arrivals)
    equal = copies.pages(work.job.pk).filter(content_key__among=_keys(arrivals), copy_of=None)
    originals = {(d.content_key, d.rule_id): d for d in equal.filter(indexed=True)}
    for page in sorted(arrivals, key=lambda d: Candidate(d.address, d.names_itself).rank):
        if original := originals.get((page.content_key, page.rule_id)):
            _mark(page, original)
        elif page not in doubtful:
            index_original(work, page)
            if page.content_key is not None:
                originals[page.content_key, page.rule_id] = page


def _keys(pages: Iterable[Document]) -> set[int]:
    return {page.content_key for page in pages if page.content_key is not None}


def _probes_for(work: UnitOfWork, pages: Iterable[Document]) -> list[NotFoundProbe]:
    hosts = {page.host_id for page in pages}
    return list(NotFoundProbe.objects.filter(job=work.job, host__among=hosts))


def _with_a_likely_original(work: UnitOfWork, pages: Sequence[Document]) -> set[Document]:
    """The pages that name a canonical address in scope, or have a shorter spelling yet to come."""
    key_of = work.profile.scope.identity.key
    shorter = {page: set(map(key_of, shorter_spellings(page.address))) for page in pages}
    keys = {page.points_to for page in pages}.union(*shorter.values()) - {None}
    found = work.load(documents.of_job(work.job.pk).filter(key__among=keys, in_scope=True))
    in_scope, unread = {d.key for d in found}, {d.key for d in found if d.checked_at is None}
    return {page for page in pages if page.points_to in in_scope or shorter[page] & unread}


def _maybe_not_found(work: UnitOfWork, pages: Sequence[Document]) -> set[Document]:
    """The pages that a probe was given too, or that differ from another only in their address."""
    probes = _probes_for(work, pages)
    seen: set[int | None] = {key for probe in probes for key in probe.keys}
    if echoes := {page.echo_key for page in pages} - {None}:
        stored = documents.of_job(work.job.pk).filter(echo_key__among=echoes)
        seen |= {*stored.values_list("echo_key", flat=True).distinct()}
    found = set()
    for page in pages:
        if page.depth != 0 and not seen.isdisjoint(page.text_keys):
            found.add(page)
        if page.echo_key is not None:
            seen.add(page.echo_key)
    return found


def recheck_twins(work: UnitOfWork, left: Collection[tuple[int, bool]]) -> None:
    """Checks the pages that still have a content which one of them has just lost.

    They have most likely changed too, and must not be chosen by their old text. `left` gives each
    content's key, and whether it was the original that lost it.
    """
    if not (left and work.crawl and work.profile.traits.follows_links):
        return
    since = work.now if work.crawl.is_continuous else work.crawl.started_at
    of_originals = {key for key, was_indexed in left if was_indexed}
    twins = copies.pages(work.job.pk).filter(
        Q(content_key__among=of_originals) | Q(copy_of=None),
        content_key__among={key for key, _ in left},
        due_at=None,
        checked_at__lt=since,
    )
    found = [d for d in work.load(twins[:_MOST_RECHECKED]) if d.checked_at != work.now]
    for twin in found:
        twin.due_at, twin.tries = work.now, 0
    frontier.wake_queues(work.job.pk, [twin.host_id for twin in found], work.now)


def choose(work: UnitOfWork, pages: Sequence[Document]) -> None:
    """Indexes each page or marks it as a copy. A copy leaves the index as its original enters."""
    if not (pages and work.profile.traits.follows_links):
        admit(work, [page for page in pages if not page.indexed])
        return
    choice = _Choice(work, pages)
    originals = {page: choice.original_of(page) for page in pages}
    unjudged = replaced_versions.open_to_doubt(work, {d.pk for d in (*pages, *originals.values())})
    leaving: dict[Document, Document] = {}
    for page, original in originals.items():
        if original is not page and not unjudged.isdisjoint((page.pk, original.pk)):
            continue
        if choice.must_wait(page, original):
            continue
        index_original(work, original)
        if original is not page:
            _mark(page, original)
            leaving |= {page: original} if page.indexed and not page.held else {}
    removals.remove_copies(work, _that_were_copies_before(leaving))


def replace(work: UnitOfWork, removed: Sequence[Document]) -> None:
    """Chooses among the copies of documents that were removed outside a sweep.

    One copy of each is enough for that. The next sweep sees to any that are left over.
    """
    work.flush()
    left = copies.pages(work.job.pk).filter(copy_of__among=[document.key for document in removed])
    firsts = left.values("copy_of").annotate(first=Min("id")).values_list("first", flat=True)
    if ids := {*firsts, *left.values_list("id", flat=True)[:_MOST_REPLACED]}:
        choose(work, work.load(Document.objects.filter(id__among=ids).order_by("id")))


class _Choice:
    """All that is needed to choose the originals of some pages."""

    def __init__(self, work: UnitOfWork, pages: Sequence[Document]) -> None:
        job_id = work.job.pk
        self._canonicals = canonicals_of(work, pages)
        ends = [canonical.page for canonical in self._canonicals.values()]
        equal = work.load(copies.candidates(job_id, "content_key", _keys(ends)))
        self._canonicals |= canonicals_of(work, [*equal, *ends])
        self._rivals: dict[int | None, set[Document]] = defaultdict(set)
        self._named = set()
        for page in equal:
            if (end := self._canonicals[page.pk].page).content_key == page.content_key:
                self._rivals[page.content_key].add(end)
                self._named |= {end} - {page}
        formers = documents.of_job(job_id).filter(key__among={p.copy_of for p in pages} - {None})
        self._formers = {former.key: former for former in work.load(formers)}
        probes = _probes_for(work, [*pages, *equal])
        self._of_probes = {key for probe in probes for key in probe.keys}
        self._probed_hosts = {probe.host_id for probe in probes if probe.wanted_at}

    def original_of(self, page: Document) -> Document:
        end = self._canonicals[page.pk].page
        if end.failed_crawls and end.indexed:
            return end
        rivals = [rival for rival in self._rivals[end.content_key] if rival.may_stand_for(end)]
        return min(rivals, key=lambda rival: self._candidate(rival).rank, default=end)

    def _candidate(self, page: Document) -> Candidate:
        return Candidate(
            page.address,
            is_canonical=page.names_itself or page in self._named,
            is_start=page.depth == 0 and page.content_key in self._of_probes,
            is_failing=page.failed_crawls > 0,
            is_indexed=page.indexed,
        )

    def must_wait(self, page: Document, original: Document) -> bool:
        """Whether a fetch that is about to be made may change the choice."""
        if original is page and page.indexed:
            return False
        if any(
            self._canonicals[d.pk].is_unread for d in (page, original) if d.pk in self._canonicals
        ):
            return True
        may_be_probed = page.echo_key is not None or page.content_key in self._of_probes
        if page.host_id in self._probed_hosts and (may_be_probed or original is not page):
            return True
        former = self._formers.get(page.copy_of or 0)
        if former and former.indexable and former.indexed and (former.due_at or page.due_at):
            return True
        return original is not page and original.due_at is not None


def _that_were_copies_before(leaving: dict[Document, Document]) -> list[Document]:
    """Leaves out the pages that have lost their own words, and so become the same as another.

    That may be an outage which the judge could not tell, so they go through the brake.
    """
    ids = {document.pk for pair in leaving.items() for document in pair}
    versions = ReplacedVersion.objects.filter(document__among=ids, answer=Answer.PAGE)
    before = dict(versions.values_list("pk", "fingerprint")) if ids else {}
    return [
        page
        for page, original in leaving.items()
        if page.pk not in before or before[page.pk] == before.get(original.pk)
    ]


def index_original(work: UnitOfWork, page: Document) -> None:
    if page.is_copy:
        page.copy_of, page.answer_reason = None, ""
    if not page.indexed:
        work.index(page)
        if not page.failed_crawls:
            work.count(page, Outcome.ADDED)


def _mark(page: Document, original: Document) -> None:
    page.copy_of = original.key
    if page.content_key == original.content_key and page.points_to != original.key:
        page.answer_reason = f"It is a copy of {original.address}, which is indexed in its place."
    else:
        page.answer_reason = f"Its canonical page, {original.address}, is indexed in its place."

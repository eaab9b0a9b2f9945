"""Finding the "not found" pages that come with status 200: see `policy.judging.not_found`.

A sweep asks for the probes, and a turn fetches them like documents. The next sweep takes the pages
that are the same as a probe's answer for gone. By then they have been judged, so the pages that
fail together in an outage are not among them.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import replaced_versions, transitions
from jobs.models import Document, NotFoundProbe
from jobs.models.crawl import CrawlKind, Outcome
from jobs.policy.addresses.identity import digest
from jobs.policy.addresses.urls import is_web, origin_of, parent_of, route_of, without_route
from jobs.policy.content.results import Answer, Failed, NotModified, Read, Redirected, Result
from jobs.policy.judging import not_found
from jobs.policy.scope.crawl_rules import Action
from jobs.store import copies, documents, frontier

_MOST_FOLDERS_A_HOST = 20


def _probes(work: UnitOfWork) -> QuerySet[NotFoundProbe]:
    return NotFoundProbe.objects.filter(job=work.job)


def ask_about(work: UnitOfWork, pages: Sequence[Document]) -> None:
    """Plans a probe for each of these pages that several addresses of its host give."""
    known = {probe.address: probe for probe in _probes(work)}
    counts = Counter(probe.host_id for probe in known.values())
    for group in _groups(work, pages):
        if not (address := _address_for(work, group)):
            continue
        host_id = group[0].host_id
        if probe := known.get(address):
            _renew(work, probe, max(page.changed_at or work.now for page in group))
        elif counts[host_id] < _MOST_FOLDERS_A_HOST or _is_at_the_top(address):
            counts[host_id] += 1
            known[address] = NotFoundProbe.objects.create(
                job=work.job, host_id=host_id, address=address, wanted_at=work.now
            )


def _groups(work: UnitOfWork, pages: Sequence[Document]) -> Iterable[list[Document]]:
    """The addresses that give one page on one host, unless a probe could change nothing."""
    for column in ("content_key", "echo_key"):
        groups = defaultdict(list)
        keys = {getattr(page, column) for page in pages} - {None}
        found = copies.candidates(work.job.pk, column, keys).filter(failed_crawls=0)
        for page in found.only("address", "host_id", "depth", "changed_at", column).order_by("id"):
            groups[getattr(page, column), page.host_id].append(page)
        for group in groups.values():
            shortest = min(group, key=lambda page: (len(page.address), page.address))
            if len(group) > 1 and shortest.depth != 0 and is_web(shortest.address):
                yield group


def _address_for(work: UnitOfWork, group: Sequence[Document]) -> str | None:
    name = f"no-such-page-{digest(str(work.job.source.uuid)) % 16**12:012x}"
    possible = not_found.probe_addresses([page.address for page in group], name)
    return next((address for address in possible if _is_in_scope(work, address)), None)


def _is_in_scope(work: UnitOfWork, address: str) -> bool:
    return work.profile.scope.judge(address).action != Action.EXCLUDE


def _is_at_the_top(address: str) -> bool:
    return not route_of(address) and parent_of(address) == f"{origin_of(address)}/"


def _is_outdated(work: UnitOfWork, probe: NotFoundProbe, changed_at: datetime | None) -> bool:
    """A crawl of all documents asks once. Others ask again after a change, but not too often."""
    crawl, job, at = work.crawl, work.job, probe.checked_at
    assert crawl
    if probe.wanted_at or at is None:
        return False
    has_changed = changed_at is not None and changed_at > at
    if crawl.is_continuous:
        wait = job.min_interval if has_changed and job.min_interval else job.intervals.cycle
        return at + wait <= work.now
    return at < crawl.started_at and (has_changed or crawl.kind != CrawlKind.PARTIAL)


def _renew(work: UnitOfWork, probe: NotFoundProbe, changed_at: datetime | None = None) -> None:
    if _is_outdated(work, probe, changed_at):
        probe.wanted_at = work.now
        probe.save(update_fields=["wanted_at"])


def send_probes(work: UnitOfWork) -> bool:
    """Has the planned probes fetched, and those that pages are judged by. True if there are any.

    An old probe that found nothing, and that no page has asked for again, is deleted.
    """
    probes, everything = list(_probes(work)), documents.of_job(work.job.pk)
    for probe in probes:
        is_outdated = _is_outdated(work, probe, None)
        if (is_outdated and not probe.keys) or not _is_in_scope(work, probe.address):
            probe.delete()
        elif is_outdated and any(
            everything.filter(has).exists() for has in _having(probe.keys, with_gone=True)
        ):
            _renew(work, probe)
    hosts = [probe.host_id for probe in probes if probe.pk and probe.wanted_at]
    frontier.wake_queues(work.job.pk, hosts, work.now)
    return bool(hosts)


def _having(keys: Collection[int], with_gone: bool = False) -> list[Q]:
    columns = ["content_key", "echo_key", *(["not_found_key"] if with_gone else [])]
    return [Q((f"{column}__among", keys)) for column in columns]


def save_answers(work: UnitOfWork, results: Mapping[int, Result]) -> None:
    """Saves the answers to probes, given by id. A failure leaves the last answer in force."""
    for probe in _probes(work).filter(id__among=results) if results else ():
        result = results[probe.pk]
        probe.wanted_at, probe.checked_at = None, work.now
        if not isinstance(result, Failed | NotModified):
            probe.content_key = probe.echo_key = probe.points_to = probe.rendering = None
        if isinstance(result, Read | Redirected):
            probe.rendering, probe.generation = result.validators.rendering, work.job.generation
        if isinstance(result, Read) and not result.page.obstacle:
            page = result.page
            probe.content_key = page.content_key
            probe.echo_key = not_found.echo_key(page, probe.address)
            if page.canonical:
                probe.points_to = work.profile.scope.identity.key(page.canonical)
        probe.save()


class NotFoundKeys(NamedTuple):
    """`probes`: by host id and key, the probes whose answer is a "not found" page."""

    probes: dict[tuple[int, int], NotFoundProbe]
    in_force: set[int]

    def at_stake(self, job_id: int) -> QuerySet[Document]:
        """The pages that may be gone, and the gone ones whose probe no longer says so."""
        by_content, by_echo = _having({key for _, key in self.probes})
        matching = copies.pages(job_id).filter(by_content | by_echo, failed_crawls=0)
        gone = documents.of_job(job_id).filter(not_found_key__isnull=False)
        return matching | gone.exclude(not_found_key__among=self.in_force)


def findings(work: UnitOfWork) -> NotFoundKeys:
    found = NotFoundKeys({}, set())
    for probe in _probes(work).order_by("address"):
        if probe.keys and not _is_a_real_page(work, probe):
            found.in_force.update(probe.keys)
            if not probe.wanted_at:
                found.probes.update({(probe.host_id, key): probe for key in probe.keys})
    return found


def _is_a_real_page(work: UnitOfWork, probe: NotFoundProbe) -> bool:
    """Whether the answer is a start address's page, or that of the probe's own folder.

    Below the top folder, the page that the answer names as canonical counts too. Many pages ignore
    a route that they do not know, so a route's answer is taken as real until the page without a
    route has been read.
    """
    key_of = work.profile.scope.identity.key
    keys = set(map(key_of, not_found.folder_pages(probe.address)))
    if route_of(probe.address):
        own = documents.of_job(work.job.pk).filter(key=key_of(without_route(probe.address)))
        if not (home := own.filter(answer__in=(Answer.PAGE, Answer.REDIRECT)).first()):
            return True
        if home.points_to is not None:
            keys.add(home.points_to)
    if probe.points_to is not None and not _is_at_the_top(probe.address):
        keys.add(probe.points_to)
    owners = documents.of_job(work.job.pk).filter(Q(depth=0) | Q(key__among=keys))
    return any(owners.filter(has, answer=Answer.PAGE).exists() for has in _having(probe.keys))


def apply(work: UnitOfWork, found: NotFoundKeys, chunk: Sequence[Document]) -> None:
    unjudged = replaced_versions.open_to_doubt(work, [document.pk for document in chunk])
    woken = []
    for document in chunk:
        if document.not_found_key is not None:
            document.not_found_key, document.due_at, document.tries = None, work.now, 0
            transitions.distrust(document)
            woken += [document.host_id] if document.in_scope else []
            continue
        key = next((k for k in document.text_keys if (document.host_id, k) in found.probes), None)
        if key is not None and document.pk not in unjudged:
            reason = (
                "It answers with the site’s “not found” page, though with status 200. The site "
                f"gives the same page for {found.probes[document.host_id, key].address}, which "
                "cannot exist."
            )
            if _was_just_added(work, document):
                work.count(document, Outcome.REMOVED, reason)
                work.unindex(document)
            transitions.answered(work, document, Answer.GONE, reason)
            # Its links stay: an application may answer any address with its first real page.
            document.not_found_key = key
    frontier.wake_queues(work.job.pk, woken, work.now)


def _was_just_added(work: UnitOfWork, page: Document) -> bool:
    """Whether this crawl has indexed the page, which then leaves without the brake."""
    crawl = work.crawl
    assert crawl
    is_new = (page.counted_in_id, page.outcome) == (crawl.pk, Outcome.ADDED)
    return page.indexed and is_new and not crawl.is_continuous

"""Judging and saving a batch of results: documents, texts, links, deliveries, log and counters."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta
from types import MappingProxyType

from django.conf import settings

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import (
    address_variants,
    copies,
    feed_dates,
    freshness,
    listings,
    permissions,
    removals,
    transitions,
)
from jobs.engine.documents.link_discovery import Outlinks, relink
from jobs.engine.judging import not_found_pages
from jobs.engine.judging.batch_judging import BatchJudge
from jobs.engine.lifecycle import control, sweep_timing
from jobs.engine.moving import moves, old_links
from jobs.engine.ocr import intake
from jobs.engine.traps.watch import TrapWatch
from jobs.models import Document
from jobs.models.crawl import Outcome
from jobs.policy.addresses.identity import digest
from jobs.policy.common import progress_rate
from jobs.policy.common.backoff import next_try
from jobs.policy.common.text import amount
from jobs.policy.content.listing import Listing, ListingKind
from jobs.policy.content.properties import Crawled
from jobs.policy.content.results import (
    Absent,
    Answer,
    ErrorCause,
    Failed,
    Missing,
    NotModified,
    Page,
    Read,
    Redirected,
    Result,
)
from jobs.policy.judging.not_found import echo_key
from jobs.policy.scheduling.calendar import DAY
from jobs.policy.scheduling.check_history import Finding
from jobs.policy.scope.crawl_rules import CrawlSetting
from jobs.policy.scope.file_types import short_name
from jobs.policy.scope.hops import LinkKind
from jobs.store import (
    applications,
    crawled_properties,
    documents,
    frontier,
    link_texts,
    previous_texts,
)


def save_results(
    work: UnitOfWork,
    results: Mapping[int, Result],
    is_current: bool = True,
    sitemaps: Mapping[int, Sequence[str] | None] = MappingProxyType({}),
    asked: Mapping[int, str] = MappingProxyType({}),
) -> None:
    """Saves `results`, given by document id, in a fixed number of SQL statements.

    `is_current` says that the job has not been edited since the fetches. `sitemaps` gives, by host
    id, the sitemaps that the host's robots.txt names. `asked` gives the addresses that were
    fetched. A document that has got another spelling since then stays due.
    """
    assert work.crawl
    if moves.under_way(work.job):  # the documents stay due
        return
    results, sitemaps = old_links.redirected(work, results, sitemaps)
    sweep_timing.after_saving(work)
    if not work.crawl.samples:
        work.crawl.samples = progress_rate.sampled([], 0, work.crawl.started_at)
    not_found_pages.save_answers(work, frontier.of_probes(results))
    found = work.load(documents.with_ids(list(results)))
    found = [d for d in found if asked.get(d.pk, d.address) == d.address]
    results = {d.pk: feed_dates.with_feed_date(work, d, results[d.pk]) for d in found}
    if not all(d.is_start and isinstance(results[d.pk], NotModified) for d in found):
        work.job.settled_revision = None
    batch = _Batch(work, BatchJudge(work, found, results))
    for document in found:
        result = results[document.pk]
        has_lost_its_text = document.answer in (Answer.NONE, Answer.EXPIRED)
        was_asked_again = not is_current and frontier.is_at_once(document.due_at)
        if not (was_asked_again or (has_lost_its_text and isinstance(result, NotModified))):
            batch.take(document, result)
            if document.depth == 0:
                batch.name_sitemaps(document, sitemaps.get(document.host_id))
            work.crawl.checked += document.due_at is None
    batch.write()
    pages = (result.page for result in results.values() if isinstance(result, Read))
    applications.note(work.job.pk, (p.sighting for p in pages if p.sighting), work.profile.scope)
    work.crawl.busy_seconds += max(work.now.timestamp() - work.crawl.samples[-1][0], 0)
    work.crawl.samples = progress_rate.sampled(work.crawl.samples, work.crawl.checked, work.now)
    work.recount()


def _is_still_not_found(document: Document, read: Read) -> bool:
    key, page = document.not_found_key, read.page
    return key is not None and key in (page.content_key, echo_key(page, read.address))


class _Batch:
    def __init__(self, work: UnitOfWork, judge: BatchJudge) -> None:
        self.work = work
        self.judge = judge
        self.traps = TrapWatch(work)
        self.outlinks: list[Outlinks] = []
        self.texts: dict[int, Page] = {}
        self.link_texts: dict[Document, Mapping[str, list[str]]] = {}
        self.scanned: list[tuple[Document, Page]] = []
        self.arrivals: list[Document] = []
        self.contents_left: set[tuple[int, bool]] = set()
        self.retried_hosts: set[int] = set()
        self.findings: Counter[Finding] = Counter()
        self.listings: dict[int, Listing] = {}
        self.missing: list[Document] = []
        self.crawled: list[Crawled] = []
        self.of_robots: list[Outlinks] = []
        self.has_a_start = False
        self.denied: list[Document] = []
        self.with_new_rules: list[Document] = []

    def name_sitemaps(self, start: Document, sitemaps: Sequence[str] | None) -> None:
        """Links a start page to the sitemaps in its robots.txt. None: that was not read."""
        self.has_a_start = True
        profile = self.work.profile
        if profile.hop_limits.depth is not None or not profile.obey_robots_txt:
            sitemaps = ()
        if (
            sitemaps is not None
            and (start.is_start or not start.is_sitemap)
            and profile.traits.has_robots_txt
        ):
            self.of_robots.append(Outlinks(start, sitemaps, LinkKind.ROBOTS))

    def take(self, document: Document, result: Result) -> None:
        if isinstance(result, Failed) and result.refused:
            self._pause(document, result.reason)
            return
        if document.due_at is None:  # a recheck
            document.tries = 0
        document.due_at, document.checked_at = None, self.work.now
        version = freshness.version_of(document)
        if isinstance(result, Missing) and not document.tries:
            self.missing.append(document)
        result = self.judge.failure(document, result) or result
        self._apply(document, result)
        if document.due_at is None:
            same = version == freshness.version_of(document)
            finding = Finding.UNCHANGED if same else Finding.CHANGED
            finding = Finding.FAILED if isinstance(result, Failed) else finding
            self.findings[freshness.note_check(self.work, document, finding)] += 1

    def _pause(self, document: Document, reason: str) -> None:
        """Refused credentials say nothing about the document, so it waits for Resume.

        It goes to the end of the queue, since another document may prove that the login works.
        """
        control.pause_because(self.work, reason)
        document.due_at, document.tries = self.work.now, 0
        self.retried_hosts.add(document.host_id)

    def _apply(self, document: Document, result: Result) -> None:
        was, rule_before = document.answer, document.rule_id
        had = document.content_key if was == Answer.PAGE else None
        was_original = not document.is_copy
        if isinstance(result, Read):
            has_text = not result.page.listing and result.page.answer()[0] == Answer.PAGE
            permissions.read(self.work, document, result.rule, is_its_text=has_text)
            document.size = result.size
            if result.milliseconds is not None:
                document.milliseconds = result.milliseconds
        match result:
            case _ if freshness.has_expired(document, self.work):
                removals.expire(self.work, [document], self.work.job.expiry or timedelta())
            case Read(page=Page(listing=Listing() as listing)) as read:
                self._listed(document, read, listing)
            case Read() as read if _is_still_not_found(document, read):
                document.generation = self.work.job.generation
                transitions.recovered(document)
                transitions.keep_validators(document, read.validators)
                self.traps.note(document, read.page)
                self._link(
                    Outlinks(document, read.page.links, left_out=read.page.links_left_out), True
                )
            case Read() as read:
                self._read(document, read)
            case NotModified(fresh_until, stamp, rule, is_out_of_reach, problem):
                document.fresh_until, document.etag = fresh_until, stamp or document.etag
                permissions.unchanged(self.work, document, rule)
                transitions.recovered(document)
                resend = is_out_of_reach and document.generation != self.work.job.generation
                if resend:
                    document.generation = self.work.job.generation
                self._place(document, changed=False, resend=resend)
                if problem:
                    self.work.report(problem)
            case Redirected(target, for_good, validators):
                document.moved_for_good = for_good
                transitions.keep_validators(document, validators)
                self._redirected(document, target)
            case Absent(answer) if address_variants.try_the_other(self.work, document, answer):
                self.retried_hosts.add(document.host_id)
            case Absent(answer, reason, validators, file_type):
                transitions.answered(self.work, document, answer, reason)
                if answer == Answer.OTHER_TYPE:
                    document.skipped_type = short_name(file_type, document.address)
                transitions.keep_validators(document, validators)
                self._link(Outlinks(document), known=False)
            case Missing():
                self._link(Outlinks(document), known=False)
                self.listings[document.pk] = Listing(ListingKind.FOLDER, [])
            case Failed() as failure:
                self._failed(document, failure)
        if had is not None and (document.answer != was or document.content_key != had):
            self.contents_left.add((had, was_original))
        if document.rule_id != rule_before and document.answer != Answer.FOLDER:
            self.with_new_rules.append(document)
        if was == Answer.SITEMAP and (document.answer != was or document.new_redirect):
            self.listings[document.pk] = Listing(ListingKind.SITEMAP, [])

    def write(self) -> None:
        work = self.work
        self.judge.keep_replaced_versions()
        pages = self.texts | intake.take_in(work, self.scanned, self.texts)
        previous_texts.keep(self.judge.stored_texts, pages, work.now)
        documents.write_texts(pages)
        ids = self.traps.relink(self.outlinks)
        for page, texts in self.link_texts.items():
            work.note_link_texts(page, link_texts.packed(texts, ids, page.pk))
        if self.has_a_start:
            self.traps.look_again()
        if work.profile.scope.setting == CrawlSetting.FEED:
            listings.date_redirected_items(self.outlinks, ids)
        if self.of_robots:
            relink(work, self.of_robots)
        if self.crawled:
            crawled_properties.note(work.job.pk, self.crawled)
        copies.admit(work, self.arrivals)
        copies.recheck_twins(work, self.contents_left)
        frontier.wake_queues(work.job.pk, self.retried_hosts, work.now)
        permissions.withhold(work, self.denied)
        self.judge.review()
        permissions.distrust_listings(work, self.with_new_rules)
        listings.pass_on_feed_dates(work, self.outlinks, ids)
        if self.listings or self.missing or self.has_a_start:
            work.flush()
            listings.apply(work, self.listings, ids)
            if self.missing:
                listings.list_folders_of(work, self.missing)
            if self.has_a_start and work.job.may_start_at_feeds:
                listings.choose_setting(work)
        if work.profile.intervals:
            work.tally("unchanged", self.findings[Finding.UNCHANGED], DAY)
            work.tally("changed", self.findings[Finding.CHANGED], DAY)

    def _listed(self, document: Document, read: Read, listing: Listing) -> None:
        answer, kind, told = listings.KINDS[listing.kind]
        if read.page.fingerprint != document.fingerprint:
            document.fingerprint, document.changed_at = read.page.fingerprint, self.work.now
        count = listing.size or len(listing.entries)
        told = f"{told} of {amount(count, 'entry', 'entries')}."
        reason = " ".join(filter(None, (told, listing.note, listing.problem)))
        transitions.answered(self.work, document, answer, reason)
        if listing.problem:
            self.work.report(listing.problem)
        transitions.keep_validators(document, read.validators)
        document.ttl = min(int(listing.ttl.total_seconds()), 2**31 - 1) if listing.ttl else None
        addresses = [entry.address for entry in listing.entries]
        self._link(Outlinks(document, addresses, kind, listing.complete), known=False)
        self.listings[document.pk] = listing

    def _read(self, document: Document, read: Read) -> None:
        page, identity = read.page, self.work.profile.scope.identity
        current = document.generation == self.work.job.generation
        changed = page.fingerprint != document.fingerprint
        was_page = document.answer == Answer.PAGE
        respelled = read.address != document.address and len(read.address) <= len(document.address)
        self.traps.note(document, page)
        if changed:
            document.fingerprint, document.changed_at = page.fingerprint, self.work.now
        if respelled:
            document.address = read.address

        answer, reason = page.answer()
        if page.obstacle:
            document.obstacle = page.obstacle.value
        if answer == Answer.PAGE and document.is_copy:
            reason = document.answer_reason
        transitions.answered(self.work, document, answer, reason)
        if answer == Answer.PAGE and page.scans:
            self.scanned.append((document, page))
        elif answer == Answer.PAGE:
            document.note_text(page, self.work.profile.traits.follows_links)
        if answer == Answer.PAGE and (changed or not was_page):
            self.texts[document.pk] = page
        canonical = identity.key(page.canonical) if page.canonical else document.key
        document.points_to = canonical if canonical != document.key else None
        document.names_itself = bool(page.canonical) and canonical == document.key
        document.nofollow = page.nofollow
        transitions.keep_validators(document, read.validators)
        self.crawled.append(page.crawled)
        # A suspect that has changed may now vouch for the addresses that it links to.
        known = current and not (changed and document.family)
        known = known and (was_page or answer != Answer.PAGE)
        links = Outlinks(
            document, page.links, LinkKind.LINK, page.has_all_links, page.links_left_out
        )
        self._link(links, known, None if page.obstacle else page.link_texts)
        self._place(document, changed, resend=respelled or not (current and was_page))

    def _place(self, document: Document, changed: bool, resend: bool) -> None:
        """Queues a new or changed page for the outputs. Removals are left to a sweep."""
        if document.indexed:
            if document.answer == Answer.PAGE and (changed or resend):
                self.work.index(document)
            if document.indexable:
                document.held = document.held and document.is_copy
                self.work.count(document, Outcome.CHANGED if changed else Outcome.UNCHANGED)
        elif document.indexable and not document.is_copy:
            self.arrivals.append(document)

    def _redirected(self, document: Document, target: str) -> None:
        key = self.work.profile.scope.identity.key(target)
        if document.answer == Answer.REDIRECT and document.points_to == key:
            transitions.answered(self.work, document, Answer.REDIRECT, document.answer_reason)
            document.points_to = key
        else:
            document.new_redirect = key
        self._link(Outlinks(document, [target], LinkKind.REDIRECT), known=False)

    def _failed(self, document: Document, failure: Failed) -> None:
        document.tries += 1
        if failure.cause == ErrorCause.DENIED:
            self.denied.append(document)
        if failure.links and document.answer == Answer.NONE:
            self._link(Outlinks(document, failure.links), known=True)
        if not failure.final:
            document.due_at = next_try(document.tries, settings.RETRY_WAIT_SECONDS, self.work.now)
        if document.due_at:
            self.retried_hosts.add(document.host_id)
        elif transitions.failed(self.work, document, failure, self.judge.group_id(document)):
            self._link(Outlinks(document), known=False)

    def _link(
        self, outlinks: Outlinks, known: bool, texts: Mapping[str, list[str]] | None = None
    ) -> None:
        """Queues the links for saving. With `known`, an unchanged fingerprint skips them.

        Without `texts`, the stored ones count for as long as the page is indexed.
        """
        document, addresses, kind, is_complete, left_out = outlinks
        rest = "" if is_complete else " …"
        fingerprint = digest(f"{kind} {' '.join([*addresses, *left_out])}{rest}{texts or ''}")
        if not (known and fingerprint == document.links_fingerprint):
            document.links_fingerprint = fingerprint if self.work.profile.store_links else None
            self.outlinks.append(outlinks)
            if texts is not None:
                self.link_texts[document] = texts

"""Applying sitemaps, feeds and folder listings: their dates, changed files and missing files.

This module updates rows in bulk, so flush the batch's own documents before calling it.
"""

import uuid
from collections.abc import Mapping, Sequence

from django.db.models import Q

from jobs.connectors import connector_of
from jobs.engine.core.profiles import read_profile
from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import feed_dates, freshness, permissions, removals, shards, transitions
from jobs.engine.documents.link_discovery import Outlinks
from jobs.models import ContentSource, Document, Link
from jobs.models.job import ChoreKind
from jobs.policy.content.listing import Entry, Listing, ListingKind
from jobs.policy.content.results import READABLE, Answer, Validators
from jobs.policy.scope.crawl_rules import CrawlSetting
from jobs.policy.scope.hops import LinkKind
from jobs.store import bulk, documents, frontier, graph, links

KINDS = {
    ListingKind.SITEMAP: (Answer.SITEMAP, LinkKind.LINK, "It is a sitemap"),
    ListingKind.SITEMAP_INDEX: (Answer.SITEMAP, LinkKind.SITEMAP, "It is a sitemap index"),
    ListingKind.FEED: (Answer.FEED, LinkKind.ITEM, "It is a feed"),
    ListingKind.FOLDER: (Answer.FOLDER, LinkKind.LINK, "It is a folder"),
    ListingKind.SHARDS: (Answer.FOLDER, LinkKind.SHARD, "It is a folder"),
}
NOT_IN_ITS_FOLDER = "It is no longer in its folder."


def apply(work: UnitOfWork, listings: Mapping[int, Listing], ids: Mapping[str, int]) -> None:
    """Applies listings, given by document id. Pass a listing that has gone as an empty one."""
    if work.profile.traits.has_inventory:
        shards.follow(work, listings, ids)
    for kind in {listing.kind for listing in listings.values()}:
        of_kind = {pk: listing for pk, listing in listings.items() if listing.kind == kind}
        entries = {
            ids[entry.address]: entry
            for listing in of_kind.values()
            for entry in listing.entries
            if entry.address in ids
        }
        whole = [pk for pk, listing in of_kind.items() if listing.complete]
        if kind in (ListingKind.FOLDER, ListingKind.SHARDS):
            relisted = permissions.listed(work, entries)
            work.flush()
            _make_due(work, relisted)
            _apply_stamps(work, entries)
            _mark_missing(
                work, set(links.children(whole).values_list("id", flat=True)) - entries.keys()
            )
            continue
        _apply_dates(work, entries)
        if kind == ListingKind.FEED:
            _date_items(work, entries)
            _make_due(work, feed_dates.note(work, feed_dates.earliest(of_kind.values(), ids)))
        else:
            stop_trusting(work, whole, but={pk for pk, e in entries.items() if e.changed_at})


def _apply_dates(work: UnitOfWork, entries: Mapping[int, Entry]) -> None:
    dates = {pk: entry.changed_at for pk, entry in entries.items() if entry.changed_at}
    rows = Document.objects.filter(id__among=dates).values_list(
        "id", "listed_at", "checked_at", "answer"
    )
    moved, due, crawl = [], [], work.crawl
    for pk, listed_at, checked_at, answer in rows:
        if dates[pk] == listed_at:
            continue
        moved.append((dates[pk], pk))
        if crawl and checked_at and answer != Answer.EXPIRED:
            is_newer = dates[pk] > min(listed_at or checked_at, checked_at)
            if is_newer if crawl.is_continuous else checked_at < crawl.started_at:
                due.append(pk)
    bulk.update(Document, ["listed_at"], moved)
    _make_due(work, due)


def stop_trusting(work: UnitOfWork, sitemap_ids: Sequence[int], but: set[int]) -> None:
    """Forgets the dates that these sitemaps no longer give, so that no check is skipped."""
    dated = links.children(sitemap_ids).filter(listed_at__isnull=False, published_at=None)
    if not (ids := set(dated.values_list("id", flat=True)) - but):
        return
    undated = Document.objects.filter(id__among=ids)
    undated.update(listed_at=None)
    if (crawl := work.unfinished) and not crawl.is_continuous:
        _make_due(
            work, list(undated.filter(checked_at__lt=crawl.started_at).values_list("id", flat=True))
        )


def _date_items(work: UnitOfWork, entries: Mapping[int, Entry]) -> None:
    """Dates feed items, and applies the expiry. An undated item counts from its first listing."""
    items = work.load(Document.objects.filter(id__among=entries))
    for item in items:
        given = entries[item.pk].published_at
        item.published_at = given if given and given <= work.now else item.published_at or work.now
    back = [
        i.pk for i in items if i.answer == Answer.EXPIRED and not freshness.has_expired(i, work)
    ]
    if work.profile.intervals and (expiry := work.job.expiry):
        old = [i for i in items if i.answer == Answer.NONE and freshness.has_expired(i, work)]
        removals.expire(work, old, expiry)
    work.flush()
    _make_due(work, back)


def date_redirected_items(pages: Sequence[Outlinks], ids: Mapping[str, int]) -> None:
    """Gives a feed item's date to the page that it redirects to, so that the page expires too."""
    dates = {
        ids[addresses[0]]: parent.published_at
        for parent, addresses, kind, *_ in pages
        if kind == LinkKind.REDIRECT and parent.published_at and addresses[0] in ids
    }
    undated = Document.objects.filter(id__among=dates, published_at=None).exclude(depth=0)
    rows = [(dates[pk], pk) for pk in undated.values_list("id", flat=True)] if dates else []
    bulk.update(Document, ["published_at"], rows)


def pass_on_feed_dates(work: UnitOfWork, pages: Sequence[Outlinks], ids: Mapping[str, int]) -> None:
    """Gives an item's date to the page that it redirects to."""
    dates = {
        ids[addresses[0]]: parent.feed_date
        for parent, addresses, kind, *_ in pages
        if kind == LinkKind.REDIRECT and parent.feed_date and addresses[0] in ids
    }
    if dates:
        work.flush()
        _make_due(work, feed_dates.note(work, dates, are_redirected=True))


def _apply_stamps(work: UnitOfWork, entries: Mapping[int, Entry]) -> None:
    rows = Document.objects.filter(id__among=entries).values_list(
        "id", "listed_stamp", "etag", "answer", "due_at"
    )
    changed, due, back = [], [], []
    for pk, listed_stamp, etag, answer, due_at in rows:
        stamp = entries[pk].stamp
        changed += [(stamp, pk)] if stamp != listed_stamp else []
        if not due_at and (answer == Answer.GONE or stamp not in ("", etag)):
            due.append(pk)
        back += [pk] if answer == Answer.GONE else []
    bulk.update(Document, ["listed_stamp"], changed)
    if back:  # its removal is off, even if its fetch fails
        still_indexed = Document.objects.filter(id__among=back, indexed=True)
        still_indexed.update(answer=Answer.PAGE, answer_reason="")
    _make_due(work, due)


def _mark_missing(work: UnitOfWork, ids: set[int]) -> None:
    """Marks as gone the documents that a complete listing no longer names.

    A missing subfolder is also made due, so that its files are found to be gone as well.
    """
    if not ids:
        return
    connector, offline, folders = connector_of(work.profile), set(), []
    for document in work.load(Document.objects.filter(id__among=ids).exclude(answer=Answer.GONE)):
        left_out = connector.why_left_out(document.address, work.profile.start_addresses)
        if not left_out and connector.may_come_back(document.address, _validators(document)):
            offline.add(document.pk)
            continue
        transitions.answered(work, document, Answer.GONE, left_out or NOT_IN_ITS_FOLDER)
        transitions.distrust(document)
        document.listed_stamp, document.due_at, document.next_check_at = "", None, None
        if document.address.endswith("/"):
            folders.append(document.pk)
    _keep_linked(offline)
    work.flush()
    _make_due(work, folders)


def _keep_linked(offline: set[int]) -> None:
    """Keeps folders that may only be offline, such as a mount point that an automounter deleted.

    Such a folder fails until its failure allowance runs out. Its parent's validator is cleared, so
    that the parent is listed again in every crawl.
    """
    if offline:
        to_them = Link.objects.filter(child__among=offline)
        to_them.update(lost_at=None)
        Document.objects.filter(pk__in=to_them.values("parent")).update(etag="")


def _validators(document: Document) -> Validators:
    return Validators(document.etag, document.last_modified)


def list_folders_of(work: UnitOfWork, missing: Sequence[Document]) -> None:
    folders = links.parents([document.pk for document in missing]).filter(failed_crawls=0)
    _make_due(work, list(folders.values_list("id", flat=True)))


def _make_due(work: UnitOfWork, ids: Sequence[int]) -> None:
    if ids:
        chosen = Document.objects.filter(id__among=ids)
        chosen.filter(due_at=None).update(due_at=work.now, tries=0)
        hosts = chosen.filter(in_scope=True).values_list("host", flat=True).distinct()
        frontier.wake_queues(work.job.pk, hosts, work.now)


def choose_setting(work: UnitOfWork) -> None:
    """Switches the crawl setting to "feed" once all start addresses turn out to be feeds."""
    job = work.job
    starts = documents.of_job(job.pk).filter(
        Q(is_start=True) | Q(is_sitemap=False), depth=0, in_scope=True
    )
    answers = set(starts.values_list("answer", flat=True).distinct())
    unread = Q(answer=Answer.NONE, new_redirect=None)
    if answers.intersection(READABLE) - {Answer.FEED}:
        job.may_start_at_feeds = False
    elif Answer.FEED in answers and not starts.filter(unread).exists():
        job.may_start_at_feeds = False
        usual = [CrawlSetting.SERVER, CrawlSetting.FOLDER]
        source = ContentSource.objects.filter(pk=job.source_id, crawl_setting__in=usual)
        if source.update(crawl_setting=CrawlSetting.FEED):
            job.revision, work.profile = uuid.uuid4(), read_profile(job)
            work.add_chore(ChoreKind.RESCOPE)
            named = Link.objects.filter(parent__in=starts, kind=LinkKind.ROBOTS)
            graph.enqueue(
                job.pk, graph.Step.CHECK, links.cut(list(named.values_list("id", flat=True)))
            )

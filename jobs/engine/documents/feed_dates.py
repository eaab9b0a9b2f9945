"""Bringing the date of a feed's item to the properties of the item's page."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from django.db.models import Count

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import transitions
from jobs.models import Document, Link
from jobs.policy.addresses.identity import digest
from jobs.policy.content.dates import WrittenDate
from jobs.policy.content.listing import Listing
from jobs.policy.content.properties import managed
from jobs.policy.content.results import Answer, Read, Result
from jobs.policy.scope.hops import LinkKind

_PROPERTY = "feed:date"
# Some feeds date every item with the time of the request.
_JUST_NOW = timedelta(days=1)


def earliest(feeds: Iterable[Listing], ids: Mapping[str, int]) -> dict[int, datetime]:
    """By document id, the earliest date that one of the feeds gives."""
    dated = [
        (entry.published_at, ids[entry.address])
        for feed in feeds
        for entry in feed.entries
        if entry.published_at and entry.address in ids
    ]
    return {pk: date for date, pk in sorted(dated, reverse=True)}


def note(
    work: UnitOfWork, dates: Mapping[int, datetime], are_redirected: bool = False
) -> list[int]:
    """Stores the dates that a feed gives, by document id. Returns the documents to fetch again.

    A date moves later only if that is plainly a correction, so that no date keeps changing.
    Several items may redirect to one page, which then keeps the earliest date.
    """
    items = [
        item
        for item in work.load(Document.objects.filter(id__among=dates))
        if item.feed_date != dates[item.pk]
    ]
    later = {item.pk for item in items if item.feed_date and item.feed_date < dates[item.pk]}
    unsure = {pk for pk in later if abs(dates[pk] - work.now) < _JUST_NOW}
    unsure |= later if are_redirected else _in_several_feeds(later)
    outdated = []
    for item in items:
        if item.pk not in unsure:
            item.feed_date = dates[item.pk]
            if item.answer in (Answer.PAGE, Answer.REDIRECT) or item.new_redirect:
                transitions.distrust(item)
                outdated.append(item.pk)
    work.flush()
    return outdated


def _in_several_feeds(ids: set[int]) -> set[int]:
    if not ids:
        return set()
    listed = Link.objects.filter(child__among=ids, kind=LinkKind.ITEM).values("child")
    return set(listed.annotate(n=Count("id")).filter(n__gt=1).values_list("child", flat=True))


def with_feed_date(work: UnitOfWork, document: Document, result: Result) -> Result:
    """The result with the item's date among its properties. If used, it joins the fingerprint."""
    if not (document.feed_date and isinstance(result, Read)) or result.page.listing:
        return result
    page, moment = result.page, document.feed_date
    crawled = page.crawled | {_PROPERTY: [WrittenDate(moment.date(), moment).iso]}
    mappings = [m for m in work.profile.reading.mappings if _PROPERTY in m.crawled]
    given, _ = managed(crawled, [mapping for mapping in mappings if mapping.name != "title"])
    page = replace(page, crawled=crawled, properties=page.properties | given)
    if page.properties != result.page.properties:
        page.fingerprint = digest(f"{page.fingerprint} {sorted(given.items())}")
    return replace(result, page=page)

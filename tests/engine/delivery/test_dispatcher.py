from django.utils import timezone

from jobs.engine.delivery.dispatcher import deliver
from jobs.models import Delivery, Output, SearchEntry
from jobs.store import deliveries, leases
from jobs.store.search import entries
from tests.site import chain, error, html


def fetched(crawler):
    """Runs a crawl's fetching, and leaves its deliveries waiting."""
    crawler.start()
    crawler.fetch_until(lambda: False)


def test_a_sender_that_wakes_late_overwrites_no_newer_version(crawler_of):
    crawler = crawler_of(chain(2))
    fetched(crawler)
    stale = list(deliveries.pending(Output.objects.get(), 10))
    crawler.settle()
    crawler.crawl({"/": html("newer", "/1"), "/1": error(404)})
    entries.apply(stale)
    deliveries.confirm(stale)
    assert list(SearchEntry.objects.values_list("title", flat=True)) == ["newer"]


def test_a_change_during_a_send_stays_pending(crawler_of):
    fetched(crawler_of(chain(1)))
    items = list(deliveries.pending(Output.objects.get(), 10))
    deliveries.withdraw([items[0].key])
    deliveries.confirm(items)
    assert Delivery.objects.get().pending


def test_an_output_has_one_sender(crawler_of):
    fetched(crawler_of(chain(1)))
    leases.take(Output, [Output.objects.get().pk], "other", timezone.now())
    deliver(60)
    assert not SearchEntry.objects.exists()

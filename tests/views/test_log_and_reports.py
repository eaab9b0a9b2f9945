from django.utils import timezone

from jobs.engine.core import workers
from jobs.engine.system import retention
from jobs.models import Crawl, HistoryEntry, LogEntry
from tests.crawler import set_quotas
from tests.site import error, fan, html

BROKEN = {"/1": error(500), "/2": error(403), "/3": error(403)}


def test_the_log_is_filtered_and_leads_with_the_commonest_error(crawled, visit, serve_site):
    crawled(fan(1))
    crawler = crawled(fan(5) | BROKEN)
    crawl = crawler.crawl({"/4": html("edited"), "/5": error(404)})
    assert visit("/log/").text("#errors dd") == "4 2"
    for query, rows in [
        (f"/log/?host={crawler.site.origin[7:]}&outcome=added", 3),
        (f"/log/?source={crawler.source.pk}&q=403+Forbidden", 4),
        ("/log/?outcome=added", 5),
        (f"/crawls/{crawl.pk}/", 5),
        (f"/crawls/{crawl.pk}/?outcome=removed", 1),
    ]:
        assert len(visit(query).tree.css("#log tbody tr")) == rows, query


def test_a_row_of_the_log_is_retried_or_excluded(crawled, visit):
    crawler = crawled(fan(4) | BROKEN)
    entries = {entry.address[-1]: entry.pk for entry in LogEntry.objects.all()}
    crawler.site.pages["/1"] = html("mended")
    visit("/documents/retry/", entry=entries["1"])
    crawler.work()
    assert crawler.index() == {"/", "/1", "/4"}
    assert "takes 1 document out" in visit("/documents/exclude/", entry=entries["4"]).text()
    visit("/documents/exclude/", entry=entries["4"], confirmed=1)
    crawler.settle()
    assert crawler.index() == {"/", "/1"}
    crawler.crawl()
    assert crawler.index() == {"/", "/1"}


def test_the_reports(crawler_of, visit):
    crawler = crawler_of(
        {"/": html("home", "/large", "/a/a/a/a"), "/large": html("x" * 9000, "/2")}
    )
    set_quotas(f"{crawler.site.origin}#2")
    crawler.start()
    crawler.work()

    def first_row(name):
        screen = visit(f"/sources/{crawler.source.pk}/reports/{name}/")
        return screen.text("tbody tr:first-child").removeprefix(crawler.site.origin)

    assert first_row("largest").startswith("/large 17.")
    assert first_row("traps").startswith("/a/a/a/a Suspected trap")
    assert first_row("waiting").startswith("/2 Waiting for the quota of")


def test_old_rows_go_in_chunks_and_the_last_crawls_stay(crawled, clock, visit, monkeypatch):
    monkeypatch.setattr(retention, "CHUNK", 4)
    crawler = crawled(fan(9))
    crawler.crawl()
    visit("/system/retention/", log_days=2, history_days=3, search_days=90)
    clock.skip(days=4)
    last = crawler.crawl({"/1": html("edited")})
    assert (retention.prune(0, timezone.now()), LogEntry.objects.count()) == (True, 7)
    assert not retention.prune(60, timezone.now())
    assert LogEntry.objects.get().outcome == "changed"
    assert list(Crawl.objects.all()) == [last, crawler.first]


def test_the_log_may_be_kept_longer_than_the_history(crawled, clock, visit):
    crawler = crawled(fan(2))
    logged = crawler.crawl({"/1": html("edited")})
    crawler.crawl()
    last = crawler.crawl()
    visit("/system/retention/", log_days=90, history_days=10, search_days=90)
    clock.skip(days=89)
    retention.prune(60, timezone.now())
    assert (LogEntry.objects.count(), HistoryEntry.objects.count()) == (4, 0)
    assert list(Crawl.objects.all()) == [last, logged, crawler.first], "the log links to them"
    clock.skip(days=2)
    retention.prune(60, timezone.now())
    assert (LogEntry.objects.count(), list(Crawl.objects.all())) == (0, [last, crawler.first])


def test_the_lack_of_a_worker_or_a_tick_is_said_everywhere(crawler_of, visit, clock):
    crawler = crawler_of(fan(1))
    crawler.start()
    clock.skip(minutes=1)
    assert "Waiting for a worker" in visit(f"/sources/{crawler.source.pk}/").text("#now")
    assert visit("/").text("#attention li a") == "No worker is alive"
    started = timezone.now()
    workers.report(started, name="one", queues=list(workers.QUEUES), started_at=started)
    assert (visit("/log/").text("#no-worker"), visit("/").text("#attention h2")) == (
        "",
        "Nothing needs attention",
    )
    assert "Waiting for a free worker" in visit(f"/sources/{crawler.source.pk}/").text("#now")
    clock.skip(minutes=1)
    workers.report(timezone.now())
    assert "No tick has been seen" in visit("/log/").text("#no-worker")
    assert "Alive, and idle" in visit("/system/").text("#workers")

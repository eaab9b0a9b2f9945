import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.engine.lifecycle import check_now
from jobs.engine.manage import crawl_estimates, quotas
from jobs.engine.run import tick
from jobs.engine.run.advance import take_census
from jobs.models import Quota
from jobs.policy.politeness.quotas import line_for
from tests.crawler import Crawler, counts, set_quotas
from tests.site import Answer, error, fan, html, moved, own_page

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def capped(crawler_of):
    """A job that has done all that its quotas allow. Each line follows the site's origin."""

    def start(pages, *lines, **options):
        crawler = crawler_of(pages, **options)
        set_quotas(*(crawler.site.origin + line for line in lines))
        crawler.start()
        crawler.work()
        return crawler

    return start


def usage(site_part=""):
    return quotas.usages([Quota.objects.get(site__contains=site_part)], timezone.now())[0]


def sections():
    paths = [f"/{section}/{n}" for section in ("slow", "fast") for n in range(30)]
    return {"/": html("home", *paths), **{path: html(path) for path in paths}}


def test_any_60_minutes_hold_the_quota_and_the_job_says_until_when(capped, clock):
    crawler = capped(fan(11), "#5")
    assert len(crawler.site.asked()) == 5
    assert len(crawler.site.requests) == 6, "robots.txt is free"
    assert crawler.status.text == f"Waiting for the quota of {crawler.site.origin[7:]}"
    assert timedelta(minutes=59) < crawler.status.until - timezone.now() <= timedelta(hours=1)
    assert not tick.wake_ups(timezone.now()).turn

    made = []
    for minutes in (59, 2, 58, 3):
        clock.skip(minutes=minutes)
        crawler.work()
        made.append(len(crawler.site.asked()))

    assert made == [5, 10, 10, 12]
    assert counts(crawler.job.last_crawl) == {"added": 12}


def test_the_hour_slides(capped, clock):
    crawler = capped(fan(20), "#2")
    clock.skip(minutes=40)
    set_quotas(f"{crawler.site.origin}#5")
    crawler.work()
    assert len(crawler.site.asked()) == 5, "an edit keeps the hour's count"

    clock.skip(minutes=21)
    crawler.work()

    assert len(crawler.site.asked()) == 7


def test_jobs_and_hosts_share_a_quota_and_other_sites_go_on(db, serve_site):
    first, second, free = (serve_site(fan(9)) for _ in range(3))
    set_quotas(f"regex::({first.server_port}|{second.server_port})/#12")
    crawlers = [Crawler(site) for site in (first, first, second, free)]
    for crawler in crawlers:
        crawler.start()
        crawler.work()
    assert (len(first.asked()), len(second.asked()), len(free.asked())) == (12, 0, 10)


def test_a_part_of_a_site_at_its_quota_does_not_hold_up_the_rest(capped, clock):
    crawler = capped(sections(), "/slow/#4", "#1000", delay=0.001)
    assert sum("slow" in path for path in crawler.site.asked()) == 4
    assert len(crawler.index()) == 35
    assert crawler.status.text.endswith("/slow/")
    clock.skip(minutes=1)
    take_census(crawler.job_id, timezone.now())
    assert usage("slow")[1:4] == (4, 26, False)
    assert quotas.usages([Quota.objects.get(per_hour=1000)], timezone.now())[0].used == 35

    check_now.check_document(crawler.document("/fast/3"), timezone.now())
    crawler.work()
    assert crawler.site.asked()[35:] == ["/fast/3"]

    clock.skip(hours=1)
    crawler.work()
    assert sum("slow" in path for path in crawler.site.asked()) == 8


def test_rechecks_go_on_beside_a_part_that_is_at_its_quota(continuous):
    crawler = continuous({"/": html("home", "/slow/1", "/slow/2"), "*": own_page})
    set_quotas(f"{crawler.site.origin}/slow/#0")
    assert crawler.after(hours=1) == ["/"]
    assert crawler.after(hours=1) == ["/"]
    set_quotas()
    assert crawler.after() == ["/slow/1", "/slow/2"]


def test_retries_redirects_and_hang_ups_are_all_charged(capped):
    def wants_a_cookie(request):
        has_it = request.headers["Cookie"]
        return html("in") if has_it else moved("/cookie", **{"Set-Cookie": "a=1"})

    pages = {"/error": error(500), "/moved": moved("/"), "/cookie": wants_a_cookie}
    pages |= {"/mute": Answer(status=0)}
    crawler = capped({"/": html("home", *pages), **pages}, "#1000")
    assert crawler.job.state == "idle"
    assert usage().used == len(crawler.site.asked()) == 1 + 3 + 1 + 2 + 6


def test_a_document_that_needs_two_requests_gets_through_a_quota_of_one(capped, clock):
    def wants_a_cookie(request):
        return html("in") if request.headers["Cookie"] else moved("/", **{"Set-Cookie": "a=1"})

    crawler = capped({"/": wants_a_cookie}, "#1")
    assert crawler.site.asked() == ["/"]
    clock.skip(minutes=61)
    crawler.work()
    assert crawler.index() == {"/"}


def test_a_quota_that_is_added_reaches_a_turn_under_way(crawler_of):
    crawler = crawler_of(fan(200), delay=0.02)
    crawler.start()
    before = []

    def cap_it_midway():
        if len(crawler.site.asked()) > 2 and not before:
            set_quotas(f"{crawler.site.origin}#3")
            before.append(len(crawler.site.asked()))

    crawler.fetch_until(cap_it_midway)

    assert usage().used == 3
    assert len(crawler.site.asked()) - before[0] in (3, 4), "one may have been on the wire"


def test_the_count_outlives_rewriting_and_retyping_a_line(capped):
    crawler = capped(fan(9), "#3")
    set_quotas()
    set_quotas(f"{crawler.site.origin}#3")
    quotas.save(line_for("127.0.0.1", 4), timezone.now(), instead_of=Quota.objects.get())
    crawler.work()
    assert len(crawler.site.asked()) == usage().used == 4


def test_a_quota_of_nothing_makes_addresses_wait_until_it_is_lifted(capped):
    crawler = capped(fan(2), "#0")
    assert (crawler.site.asked(), crawler.status.until) == ([], None)
    assert crawler.status.text.endswith("which allows no fetches")
    quotas.delete(Quota.objects.get(), timezone.now())
    crawler.work()
    assert len(crawler.index()) == 3


def test_a_disallowed_site_is_not_asked_leaves_the_index_and_returns(crawled):
    crawler = crawled(fan(3))
    set_quotas(f"{crawler.site.origin}/2")
    assert counts(crawler.crawl()) == {"unchanged": 3, "removed": 1}
    assert "/2" not in crawler.site.asked()
    assert crawler.reason("/2") == f"The list of quota sites disallows {crawler.site.origin[7:]}/2."

    set_quotas(crawler.site.origin)
    assert crawler.crawl(full=True).unreadable
    assert crawler.site.requests == []

    set_quotas()
    crawler.crawl()
    assert crawler.index() == {"/", "/1", "/2", "/3"}


def test_matches_are_counted_in_steps_and_anew_after_an_edit(crawled, monkeypatch):
    monkeypatch.setattr(quotas, "_ADDRESSES_A_STEP", 25)
    crawler = crawled(sections())
    lines = [f"{crawler.site.origin}#1", "*/slow/*", "other.test#1"]
    set_quotas(*lines[:2])
    assert quotas.count_matches(0)
    set_quotas(*lines)
    assert tick.wake_ups(timezone.now()).count_matches

    assert not quotas.count_matches(60)

    assert [quota.matches for quota in Quota.objects.all()] == [61, 30, 0]
    assert not tick.wake_ups(timezone.now()).count_matches


def test_a_crawls_length_is_judged_by_its_quota(crawled):
    crawler = crawled(fan(20))
    set_quotas(f"{crawler.site.origin}#5")
    estimate = crawl_estimates.estimate(crawler.job, "full")
    assert estimate.length == timedelta(hours=4)
    assert "21 addresses, 5 an hour under the quota of" in estimate.basis


def test_documents_that_each_need_two_requests_get_through_a_small_quota(capped, clock):
    pages = {f"/{n}": moved(f"/{n}?utm_id=1") for n in range(4)}
    crawler = capped({**pages, "*": own_page}, "#4", starts=list(pages))
    clock.skip(minutes=61)
    crawler.work()
    assert counts(crawler.job.last_crawl) == {"added": 4}


def test_a_line_that_is_rewritten_in_the_list_keeps_its_count(capped):
    crawler = capped(fan(9), "#3")
    set_quotas("127.0.0.1#3")
    crawler.work()
    assert len(crawler.site.asked()) == 3


def test_an_edit_elsewhere_lets_a_charged_download_finish(crawler_of):
    has_begun, may_end = threading.Event(), threading.Event()

    def slow(_request):
        has_begun.set()
        may_end.wait(30)
        return html("slow")

    crawler = crawler_of({"/": slow})
    set_quotas(line := f"{crawler.site.origin}#1")
    crawler.start()
    steps = [lambda: set_quotas(line, "other.test#1"), lambda: None, may_end.set]

    crawler.fetch_until(lambda: has_begun.is_set() and steps and steps.pop(0)() and False)

    assert crawler.job.indexed == 1


def test_lifting_a_quota_wakes_a_host_that_was_failing(capped, clock):
    crawler = capped({**fan(30), **{f"/{n}": error(500) for n in range(1, 31)}}, "#11")
    clock.skip(minutes=1)
    crawler.work()
    assert crawler.status.text.startswith("Waiting for the quota")
    crawler.site.pages |= fan(30)

    set_quotas()
    crawler.work()

    assert len(crawler.index()) == 31

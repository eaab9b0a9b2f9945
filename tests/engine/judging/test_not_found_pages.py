"""A "not found" page that comes with status 200 is gone, and no real page is taken for one."""

import uuid

import pytest

from jobs.models import Document, NotFoundProbe
from jobs.models.document import State
from tests.crawler import counts, set_quotas
from tests.site import Answer, article, error, html, library, robots

SORRY = html("not to be found")
DEAD = ["/docs/old", "/docs/older"]
PAGES = library(3) | {"/": article(0, *library(3), *DEAD)}
ALIVE = set(library(3))


def quoting(request):
    return Answer(f"<title>Sorry</title><p>There is no {request.path} on this server.")


def stamped(request):
    return Answer(f"<title>Sorry</title><p>There is no such page. Request {uuid.uuid4()}.")


def in_docs(request):
    return SORRY if request.path.startswith("/docs/") else error(404)


def probes(crawler):
    return [path for path in crawler.site.asked() if path not in crawler.site.pages.keys() | DEAD]


@pytest.mark.parametrize("unknown", [SORRY, quoting, stamped, in_docs])
def test_one_request_shows_them_to_be_gone(crawled, unknown):
    crawler = crawled(PAGES | {"*": unknown})
    (probe,) = probes(crawler)
    assert (crawler.index(), counts(crawler.first)) == (ALIVE, {"added": 4})
    assert {crawler.document(path).state for path in DEAD} == {State.GONE}
    assert crawler.address(probe) in crawler.reason(DEAD[0])
    assert crawler.job.known == Document.objects.count() == crawler.first.checked == 6
    assert (counts(crawler.crawl(full=True)), probes(crawler)) == ({"unchanged": 4}, [probe])


@pytest.mark.slow
def test_a_page_turns_into_it_and_back(source):
    crawler = source(PAGES | {"*": quoting})
    crawler.again({"/1": quoting})
    crawler.again(hours=2)
    assert crawler.index() == ALIVE - {"/1"}
    crawler.again({"/1": article(1), DEAD[0]: article(7)})
    assert crawler.index() == ALIVE | {DEAD[0]}


@pytest.mark.slow
def test_pages_that_turn_into_it_together_have_failed(source):
    crawler = source(PAGES | {"*": SORRY})
    crawler.again(dict.fromkeys(ALIVE - {"/"}, SORRY))
    assert (crawler.index(), crawler.groups()) == (ALIVE, [("alike", 3)])


@pytest.mark.slow
def test_a_continuous_job_waits_for_the_judge(continuous):
    crawler = continuous(PAGES | {"*": SORRY})
    for path in ("/1", "/2", "/3"):
        Document.objects.filter(pk=crawler.document(path).pk).update(due_at=crawler.job.advanced_at)
        crawler.job.queues.update(due_at=crawler.job.advanced_at)
        assert path in crawler.after({path: SORRY}, minutes=1)
    assert (crawler.index(), crawler.groups()) == (ALIVE, [("alike", 3)])


@pytest.mark.slow
def test_they_return_when_unknown_addresses_get_a_real_404(source):
    crawler = source(PAGES | {"*": SORRY})
    crawler.again({"*": error(404), **dict.fromkeys(DEAD, SORRY)})
    crawler.again()
    assert crawler.index() == ALIVE | {DEAD[0]}


@pytest.mark.slow
def test_a_failing_probe_changes_nothing(crawled):
    crawler = crawled(PAGES | {"*": SORRY})
    crawl = crawler.crawl({"*": error(500), **dict.fromkeys(DEAD, SORRY)})
    assert (crawler.index(), counts(crawl), len(probes(crawler))) == (ALIVE, {"unchanged": 4}, 1)


@pytest.mark.slow
def test_the_start_page_for_any_address_makes_copies_of_it(crawled):
    crawler = crawled({"*": html("welcome", "/x", "/y")}, start="/welcome")
    assert crawler.index() == {"/welcome"}
    assert crawler.document("/x").copy_of == crawler.document("/welcome").key


@pytest.mark.slow
@pytest.mark.parametrize(
    "paths",
    [["/topic/12/a", "/topic/12/b"], ["/app/", "/app/a", "/app/b"], ["/a.php/b", "/a.php/c"]],
)
def test_a_real_page_that_ignores_the_end_of_its_address_stays(crawled, paths):
    folder = paths[-1].rpartition("/")[0]
    anything = lambda request: article(1) if request.path.startswith(folder) else error(404)  # noqa: E731
    assert crawled({"/": html("home", *paths), "*": anything}).index() == {"/", paths[0]}


@pytest.mark.slow
def test_an_outage_in_the_first_crawl_leaves_no_trace(source):
    crawler = source({"/": PAGES["/"], "*": html("down")})
    assert crawler.index() == {"/"}
    crawler.again(PAGES | {"*": error(404)})
    assert crawler.index() == ALIVE


@pytest.mark.slow
def test_the_probe_obeys_robots_txt_and_the_scope(crawled):
    rules = robots("User-agent: *\nAllow: /docs/old\nDisallow: /docs/")
    assert not probes(crawled(PAGES | {"*": SORRY, "/robots.txt": rules}))
    pages = {"/docs/": html("docs", "/docs/old", "/docs/old/"), "*": SORRY}
    crawler = crawled(pages, start="/docs/", crawl_setting="folder", name="folder")
    assert crawler.index() == {"/docs/"}
    assert all(path.startswith("/docs/") for path in crawler.site.asked())


@pytest.mark.slow
@pytest.mark.parametrize(("part", "fetches"), [("", 6), ("/docs/", 2)])
def test_the_probe_waits_for_a_quota(crawler_of, clock, part, fetches):
    crawler = crawler_of(PAGES | {"*": SORRY})
    set_quotas(f"{crawler.address(part)}#{fetches}")
    crawler.start()
    crawler.work()
    assert (probes(crawler), NotFoundProbe.objects.count()) == ([], 1)
    assert crawler.job.crawl
    clock.skip(minutes=62)
    crawler.work()
    assert (len(probes(crawler)), crawler.job.crawl, crawler.index()) == (1, None, ALIVE)

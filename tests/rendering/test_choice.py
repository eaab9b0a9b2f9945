"""Which pages are given to the browser, and what happens where there is none."""

import pytest

from jobs.policy.content.results import ErrorCause
from tests.crawler import counts
from tests.rendering.apps import application, data, script, served, shell
from tests.site import Answer, html, prose

APP = application(leave="Thirty days a year")
FILLS = """fetch(`/data${location.pathname}.json`).then(r => r.json())
    .then(d => document.querySelector("main").append(d.body), () => {})"""


def library(count, folder="docs", **options):
    return {f"/{folder}/{n}": served(n + len(folder) * 1000, **options) for n in range(count)}


@pytest.mark.slow
def test_pages_whose_scripts_add_nothing_are_rendered_as_a_sample(crawled):
    docs = library(70)
    news = library(4, "newsroom", extra='<div id="app"></div><script src="/site.js"></script>')
    site = script('globalThis.app?.append("A paragraph that only the script of this site has got")')
    crawler = crawled({"/": html("home", *docs, *news), **docs, **news, "/site.js": site})
    assert crawler.first.rendered == 5 + len(news)
    assert all(crawler.text(path).endswith("has got") for path in news)
    assert len(crawler.site.asked()) == 1 + len(docs) + len(news) + 1
    assert crawler.crawl().rendered == 0


@pytest.mark.slow
def test_a_sample_that_adds_content_has_the_skipped_pages_rendered(crawled):
    docs = library(6)
    pages = {"/": html("home", *list(docs)[:3]), **docs, "/site.js": script(FILLS)}
    pages |= {f"/data/docs/{n}.json": data(f"Loaded {n}") for n in (2, 3, 4, 5)}
    crawler = crawled(pages, connections=1)
    assert "Loaded" not in crawler.text("/docs/2")
    crawler.crawl({"/": html("home", *docs)})
    assert [crawler.text(f"/docs/{n}")[-8:] for n in (2, 3, 5)] == [
        f"Loaded {n}" for n in (2, 3, 5)
    ]


@pytest.mark.slow
def test_always_renders_every_page_that_has_scripts(crawled):
    docs = library(5)
    pages = {"/": html("home", *docs), **docs, "/site.js": script("")}
    assert crawled(pages, rendering="always").first.rendered == 5


def test_no_browser_is_needed_for_pages_whose_scripts_cannot_add_anything(crawled, settings):
    settings.BROWSER = "/bin/false"
    pages = {
        "/data": served(1, '<script type="application/ld+json">{}</script>'),
        "/tracked": served(2, '<script src="https://www.googletagmanager.com/gtag/js"></script>'),
        "/setting": served(3, "<script>var language = 'en'</script>"),
    }
    crawler = crawled({"/": html("home", *pages), **pages})
    assert counts(crawler.first) == {"added": 4}
    assert [crawler.document(path).rendering for path in pages] == [None] * 3


def test_never_leaves_shells_and_routes_out(crawled):
    pages = APP | {"/": html("start", "/home", "/plain#/route"), "/plain": served(1)}
    crawler = crawled(pages, rendering="never")
    assert (counts(crawler.first), crawler.index()) == ({"added": 2}, {"/", "/plain"})
    assert "JavaScript" in crawler.reason("/home")


@pytest.mark.parametrize("browser", ["none", "/no/such/chromium"])
def test_without_a_browser_only_shells_fail(crawled, settings, browser):
    settings.BROWSER = browser
    menu = Answer('<nav><a href="/plain">Plain</a></nav><div id="root"></div><script>x</script>')
    short = Answer('<p>Closed today.<script src="/site.js"></script>')
    pages = {"/": html("start", "/home", "/menu", "/short"), "/menu": menu, "/short": short}
    crawler = crawled(APP | pages | {"/plain": served(1)})
    assert counts(crawler.first) == {"added": 3, "failed": 2}
    assert crawler.text("/plain") == prose(1)
    assert crawler.document("/home").error_cause == ErrorCause.NO_BROWSER
    assert "CRAWLADMIN_BROWSER" in crawler.reason("/home")
    crawler.crawl()
    assert sorted(crawler.site.asked(304)) == ["/", "/plain", "/short"]


@pytest.mark.slow
def test_a_browser_that_comes_or_goes_needs_no_full_crawl(crawled, settings):
    settings.BROWSER = "none"
    pages = {"/": html("start", "/app", "/docs/1"), "/app": shell('app.append("Made")')}
    pages |= {"/docs/1": served(1), "/site.js": script(FILLS), "/data/docs/1.json": data("Loaded")}
    crawler = crawled(pages)
    settings.BROWSER = ""
    assert counts(crawler.crawl()) == {"added": 1, "changed": 1, "unchanged": 1}
    settings.BROWSER = "none"
    assert counts(crawler.crawl(full=True)) == {"failed": 1, "unchanged": 2}
    assert (crawler.text("/app"), crawler.text("/docs/1")[-6:]) == ("Made", "Loaded")

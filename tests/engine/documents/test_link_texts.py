"""The texts of the links to a page follow the site, and reach the built-in search alone."""

import random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from jobs.engine.core.unit_of_work import working_on
from jobs.engine.documents import permissions
from jobs.engine.manage import sources
from jobs.models import Delivery, IncomingTexts, LinkTextCount, OutgoingTexts, Output
from jobs.store import link_texts
from jobs.store.visibility import Visibility
from tests.crawler import counts
from tests.readers import STRANGER, searched
from tests.site import Answer, error, moved, prose, word

NOINDEX, NOFOLLOW = (f'<meta name="robots" content="{tag}">' for tag in ("noindex", "nofollow"))


def page(seed, *links, head="", menu=()):
    """Each of `links` is a path and its text. The `menu` keeps other pages in the crawl."""
    said = " and ".join(f'<a href="{path}">{text}</a>' for path, text in links)
    nav = "".join(f'<a href="{path}">Menu entry</a>' for path in menu)
    return Answer(f"<title>Title {word(seed)}</title>{head}<nav>{nav}</nav><p>{prose(seed)} {said}")


SITE = {
    "/": page(0, ("/t", "leave form"), menu=["/a", "/b", "/t", "/u"]),
    "/a": page(1, ("/t", "time off")),
    "/b": page(2, ("/t", "Time off"), ("/t#part", "Time off"), ("/b", "itself")),
    "/t": page(3),
    "/u": page(4),
}


def texts(crawler, path="/t"):
    pk = crawler.document(path).pk
    return link_texts.of([pk]).get(pk, [])


def found(text):
    hits = searched(text, Visibility(STRANGER), needs_every_word=True).hits
    return {f"/{hit.address.rpartition('/')[2]}" for hit in hits}


def versions():
    return {(d.output.kind, d.document_id): d.version for d in Delivery.objects.all()}


def sent_since(before):
    return {sent for sent, version in versions().items() if version != before.get(sent)}


def test_only_the_built_in_search_hears_of_new_words(crawled, tmp_path):
    crawler = crawled(SITE)
    assert texts(crawler) == ["Time off", "leave form"]
    assert texts(crawler, "/b") == []
    other = Output.objects.create(name="Files", kind="folder", settings={"path": str(tmp_path)})
    crawler.job.outputs.add(other)
    crawler.crawl(full=True)
    t, u = (crawler.document(path).pk for path in ("/t", "/u"))

    before = versions()
    assert ("folder", t) in before
    assert counts(crawler.crawl({"/a": page(1, ("/u", "time off"))})) == {"unchanged": 5}
    assert (texts(crawler), texts(crawler, "/u")) == (["Time off", "leave form"], ["time off"])
    assert sent_since(before) == {("search", u)}
    assert found("time off") == {"/a", "/b", "/t", "/u"}

    before = versions()
    crawler.crawl({"/a": page(1, ("/u", "time off"), ("/u", f"{word(4)}."))})
    assert len(texts(crawler, "/u")) == 2
    assert {pk for _, pk in sent_since(before)} == {crawler.document("/a").pk}


def test_a_refused_pages_words_go_before_any_sweep_or_delivery(crawled):
    crawler = crawled(SITE | {"/a": page(1, ("/t", "redundancies"), ("/u", f"title {word(4)}"))})
    crawler.crawl({"/a": error(403)})
    assert found("redundancies") == set()
    crawler.crawl({"/a": page(1, ("/t", "redundancies"), ("/u", f"title {word(4)}"))})
    assert found("redundancies") == {"/a", "/t"}
    with working_on(crawler.job_id, timezone.now()) as work:
        permissions.withhold(work, work.load([crawler.document("/a")]))
    assert (found("redundancies"), found("title")) == (set(), {"/", "/b", "/u"})
    crawler.settle()
    assert (found("redundancies"), found("title")) == (set(), {"/", "/b", "/t", "/u"})


def test_a_page_that_an_edit_removes_takes_its_words_along(crawled):
    crawler = crawled(SITE)
    crawler.edit(rules=[("exclude", "*/b")], staying=4)
    crawler.settle()
    assert texts(crawler) == ["leave form", "time off"]


def test_error_pages_that_are_taken_back_leave_the_texts(crawled):
    pages = {f"/{n}": page(10 + n, ("/t", word(n))) for n in range(6)}
    crawler = crawled({"/": page(0, menu=pages), "/t": page(3), **pages})
    outage = Answer('<title>Oops</title><p>Come again soon, or ask <a href="/t">the desk</a>.')
    assert crawler.crawl(dict.fromkeys(pages, outage)).failed == 6
    assert texts(crawler) == sorted(map(word, range(6)))


def test_a_continuous_crawl_settles_them(continuous):
    crawler = continuous(SITE)
    crawler.after({"/a": page(1, ("/u", "canteen"))}, days=40)
    assert found("canteen") == {"/a", "/u"}


@pytest.mark.only_on("sqlite")
def test_a_batch_reads_only_the_counts_of_its_own_documents(db):
    with CaptureQueriesContext(connection) as queries:
        link_texts.refresh(1, [2, 3])
    plan = connection.connection.execute(f"EXPLAIN QUERY PLAN {queries[0]['sql']}")
    steps = [step for *_, step in plan if "jobs_linktextcount" in step]
    assert [step.rpartition(" ")[2] for step in steps] == ["target_id=?)", "heir_id=?)"]


def test_a_deleted_source_leaves_none(crawled):
    crawler = crawled(SITE)
    tables = (OutgoingTexts, LinkTextCount, IncomingTexts)
    assert all(table.objects.exists() for table in tables)
    sources.delete(crawler.source, timezone.now())
    crawler.settle()
    assert not any(table.objects.exists() for table in tables)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "store_links"), [(1, True), (3, False)])
def test_random_edits_end_as_a_plain_count_would(crawled, seed, store_links):
    rng, paths = random.Random(seed), [f"/{n}" for n in range(7)]
    kinds, links, onward = dict.fromkeys(paths, "page"), {path: [] for path in paths}, {}

    def answer(path):
        head = {"noindex": NOINDEX, "nofollow": NOFOLLOW}.get(kinds[path], "")
        own = page(100 + paths.index(path), *links[path], head=head)
        others = {"gone": error(404), "refused": error(403), "copy": page(50)}
        return moved(onward[path], 301) if kinds[path] == "moved" else others.get(kinds[path], own)

    def indexed_for(path):
        return {"moved": lambda: indexed_for(onward[path]), "copy": lambda: "/o"}.get(
            kinds.get(path), lambda: path
        )()

    fixed = {"/": page(0, menu=[*paths, "/o", "/p"]), "/o": page(50), "/p": page(51)}
    fixed["/o"].body += '<link rel="canonical" href="/o">'
    options = {} if store_links else {"store_links": False, "hop_mode": "keep_forever"}
    crawler = crawled(fixed | {path: answer(path) for path in paths}, **options)
    for _ in range(12):
        for path in rng.sample(paths, 3):
            odd = ["moved", "copy"] * 2 if path in paths[:3] else ["refused", "nofollow"]
            kinds[path] = rng.choice(["page"] * 4 + ["noindex", "gone", *odd])
            onward[path] = rng.choice(["/p", "/o"])
            others = [other for other in paths if other != path]
            links[path] = [(rng.choice(others), word(rng.randrange(5))) for _ in range(3)]
        crawler.crawl({path: answer(path) for path in paths}, allow_removals=True)
        said = {
            (indexed_for(target), text)
            for path in paths
            if kinds[path] == "page"
            for target, text in links[path]
        }
        for path in crawler.index():
            assert set(texts(crawler, path)) == {text for to, text in said if to == path}
        assert not LinkTextCount.objects.filter(pages__lte=0).exists()

"""Addresses that give the same page are one document, whatever happens to them."""

import random
from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.engine.lifecycle import check_now
from jobs.engine.run import sweep_chunks
from jobs.models import Document, LogEntry
from tests.crawler import Crawler, counts
from tests.readers import STRANGER, found_by
from tests.site import Answer, article, error, html, moved, prose

GUIDE = ["/guide/index.html", "/guide/", "/guide"]
PAGES = {"/": html("home", *GUIDE), **dict.fromkeys(GUIDE, article(1))}


def naming(target):
    return f'<link rel="canonical" href="{target}">'


def logged(outcome):
    return {e.address.split("/", 3)[3] for e in LogEntry.objects.filter(outcome=outcome)}


@pytest.mark.slow
def test_the_choice_follows_the_site(source):
    crawler = source(PAGES)
    assert (crawler.index(), logged("added")) == ({"/", "/guide"}, {"", "guide"})
    assert crawler.document("/guide/").copy_of == crawler.document("/guide").key
    crawler.again({"/guide": error(404)})
    assert crawler.index() == {"/", "/guide/"}
    crawler.again({"/guide/": article(2)})
    assert crawler.index() == {"/", "/guide/", "/guide/index.html"}
    crawler.again(PAGES)
    crawler.again(hours=2)
    assert crawler.index() == {"/", "/guide"}


@pytest.mark.slow
def test_a_longer_spelling_waits_for_the_shorter(crawled):
    crawler = crawled({"/": html("home", "/a/"), "/a/": html("same", "/a"), "/a": html("same")})
    assert (crawler.index(), logged("added")) == ({"/", "/a"}, {"", "a"})


def test_a_copys_links_are_followed(crawled):
    pages = {"/": html("home", "/a", "/long"), "/a": html("same"), "/long": html("same", "/b")}
    assert crawled(pages | {"/b": html("b")}).index() == {"/", "/a", "/b"}


@pytest.mark.slow
def test_only_the_same_title_and_a_text_make_a_copy(crawled):
    pages = {f"/{n}": Answer(f"<title>Room {n}</title><p>Free.") for n in "ab"}
    pages |= {f"/{n}": Answer("<title>Empty</title>") for n in "cd"}
    assert crawled({"/": html("home", *pages), **pages}).index() == {"/", *pages}


@pytest.mark.slow
@pytest.mark.parametrize("naming_it", ["/guide", "/guide/index.html"])
def test_the_canonical_address_goes_before_the_shortest(crawled, naming_it):
    crawler = crawled(PAGES | {naming_it: article(1, head=naming("/guide/index.html"))})
    assert crawler.index() == {"/", "/guide/index.html"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("names", "followed", "choice"),
    [("cb bd", "", "d"), ("cb bd", "d", "b"), ("cb bd", "b", "d"), ("ce ed de", "", "d")],
)
def test_a_chain_of_canonical_addresses_ends_at_its_last_page(crawled, names, followed, choice):
    def version(name, head=""):
        return Answer(f"{article(1, head=head).body}<p>Version {name}")

    pages = {"/d": version("d")}
    pages |= {f"/{own}": version(own, naming(f"/{other}")) for own, other in names.split()}
    rules = [("follow", f"*/{name}$") for name in followed]
    assert crawled(pages, start="/c", rules=rules).index() == {f"/{choice}"}


def test_a_canonical_address_holds_only_while_its_page_says_much_the_same(crawled):
    printed = Answer(f"<title>Print</title>{naming('/a')}<p>{prose(1)} Printed today.")
    pages = {"/a": article(1), "/p": printed, "/a?page=2": article(2, head=naming("/a"))}
    crawler = crawled({"/": html("home", *pages), **pages})
    assert crawler.index() == {"/", "/a", "/a?page=2"}
    crawler.crawl({"/a": article(2)})
    assert crawler.index() == {"/", "/a", "/p"}


def test_a_failing_original_stays_and_a_refused_one_stands_for_no_open_page(crawled):
    crawler = crawled(PAGES)
    crawler.crawl({"/guide": error(500)})
    assert crawler.index() == {"/", "/guide"}
    crawler.crawl({"/guide": error(403), "/guide/index.html": error(403)})
    assert found_by(STRANGER, crawler) == {"/", "/guide/"}
    assert crawler.index() == {"/", "/guide", "/guide/"}
    crawler.crawl(PAGES)
    assert found_by(STRANGER, crawler) == crawler.index() == {"/", "/guide"}


@pytest.mark.slow
def test_excluding_the_original_brings_a_copy_in_without_a_crawl(crawled):
    crawler = crawled(PAGES)
    crawler.edit(rules=[("exclude", crawler.address("/guide$"))], staying=1)
    crawler.settle()
    assert crawler.index() == {"/", "/guide/"}


@pytest.mark.slow
def test_copies_that_change_together_never_reach_the_index(continuous):
    crawler = continuous(PAGES, min_interval=timedelta(days=1))
    for seed, path in enumerate(GUIDE[1:], 2):
        crawler.site.pages.update(dict.fromkeys(GUIDE, article(seed)))
        check_now.check_documents(crawler.job_id, [crawler.document(path).pk], timezone.now())
        crawler.after(seconds=10)
        assert {crawler.text(one) for one in GUIDE} == {prose(seed)}
    assert (crawler.index(), logged("added")) == ({"/", "/guide"}, {"", "guide"})


@pytest.mark.slow
def test_copies_from_before_an_upgrade_leave_without_the_brake(crawled, monkeypatch):
    pages = {f"/{n}": article(1) for n in range(1, 41)}
    with monkeypatch.context() as before:
        before.setattr(Document, "note_text", lambda *_: None)
        crawler = crawled({"/": html("home", *pages), **pages})
    assert crawler.job.indexed == 41
    assert counts(crawler.crawl(full=True)) == {"unchanged": 2, "removed": 39}
    assert counts(crawler.crawl({"/": html("home")})) == {"unchanged": 1, "removed": 1}


@pytest.mark.slow
def test_pages_that_lose_their_words_and_become_copies_meet_the_brake(crawled):
    rooms = {f"/{n}": Answer(f"<title>Room</title><p>Seats free: {n}") for n in range(30)}
    crawler = crawled({"/": html("home", *rooms), **rooms})
    crawl = crawler.crawl(dict.fromkeys(rooms, Answer("<title>Room</title><p>No database")))
    assert (crawl.held, crawl.removed) == (29, 0)
    crawler.crawl(rooms)
    assert (crawler.job.held, crawler.index()) == (0, {"/", *rooms})


@pytest.mark.slow
def test_any_history_ends_like_a_fresh_crawl(source, monkeypatch):
    monkeypatch.setattr(sweep_chunks, "CHUNK", 2)
    chance = random.Random(0)
    paths = ["/a", "/b", "/a/", "/cc", "/a?x=1", "/d/e", "/d/index.html"]

    def any_answer():
        other = chance.choice(paths)
        canonical = naming(other) if chance.random() < 0.4 else ""
        page = article(chance.randint(1, 2), head=canonical)
        longer = Answer(f"{page.body}<p>Printed.")
        return chance.choice([page, page, page, longer, error(404), moved("/", 301)])

    def home():
        return html("home", *chance.sample(paths, len(paths) - 1))

    crawler = source({"/": home(), **{path: any_answer() for path in paths}})
    for step in range(4):
        crawler.again({"/": home(), **{path: any_answer() for path in chance.sample(paths, 2)}})
        crawler.again(hours=2)
        fresh = Crawler(crawler.site, name=f"fresh {step}")
        fresh.crawl()
        assert crawler.index() == fresh.index()

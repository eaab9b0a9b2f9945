"""Documents that arrive empty, damaged, cut off or of another type."""

import base64
from types import SimpleNamespace

import pytest

from jobs.sample.files import docx, pdf
from tests.crawler import Crawler, counts
from tests.engine.judging.answers import texts, typed
from tests.site import Answer, article, html, library, prose

pytestmark = pytest.mark.slow

LOSSES = {
    "empty": Answer(""),
    "unread_type": typed('{"error": "no upstream"}', "application/json"),
    "cut_off": Answer(article(1).body[:100]),
}


@pytest.mark.parametrize("cause", LOSSES)
def test_a_page_that_loses_its_text_has_failed_and_is_read_whole_next_time(source, cause):
    crawler, good = source(library(2)), texts()
    for _ in range(2):
        crawler.again({"/1": LOSSES[cause]})
        assert (texts(), crawler.groups()) == (good, [(cause, 1)])
    assert "/1" in crawler.site.asked(200)
    crawler.again(library(2))
    assert (texts(), crawler.groups()) == (good, [])


@pytest.mark.parametrize(("paths", "text"), [(["/1"], ""), (["/1", "/2"], prose(1))])
def test_only_a_lone_document_is_really_empty_after_an_hour(source, paths, text):
    crawler = source(library(2))
    crawler.again(dict.fromkeys(paths, Answer("")))
    crawler.again(hours=1)
    assert crawler.text("/1") == text


FILES = {"pdf": pdf("Report", [prose(n) for n in range(99)]), "docx": docx("Report", [prose(1)])}
DAMAGES = {
    "empty": lambda body: b"",
    "half": lambda body: body[: len(body) // 2],
    "zeros": lambda body: bytes(len(body)),
    "page": lambda body: b"<html><title>Blocked</title>The firewall has blocked this download.",
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_file_that_arrives_damaged_keeps_its_text(crawled, damage):
    def served(change):
        return {f"/a.{n}": typed(change(FILES[n]), "application/octet-stream") for n in FILES}

    crawler, good = crawled({"/": html("home", *served(bytes)), **served(bytes)}), texts()
    assert counts(crawler.crawl(served(DAMAGES[damage]))) == {"unchanged": 1, "failed": 2}
    assert texts() == good


def test_a_new_file_that_cannot_be_read_is_indexed_by_its_name(crawled):
    crawler = crawled(
        {"/": html("home", "/a.pdf"), "/a.pdf": typed(b"%PDF-1.4", "application/pdf")}
    )
    assert crawler.index() == {"/", "/a.pdf"}


def test_a_type_that_is_taken_off_the_sources_list_goes(crawled):
    crawler = crawled({"/": html("home", "/a"), "/a": typed(FILES["pdf"], "application/pdf")})
    crawler.edit(file_types=["html"])
    crawler.crawl(full=True)
    assert crawler.index() == {"/"}


MAIL = b"Subject: Hi\nContent-Type: text/plain\nContent-Transfer-Encoding: base64\n\n"
MAIL += base64.encodebytes(prose(1, 200).encode())
WRAPPED = f"{prose(1)[:-1]} and\n{prose(2).lower()}\n".encode()
PAGE = f"<title>A</title><p>{prose(1)[:-1]} <b>bold</b> {prose(2)}".encode()
HALVES = {
    "a.eml": (MAIL, 72 + 77 * 10 + 1),
    "a.txt": (WRAPPED, WRAPPED.index(b"\n")),
    "a.html": (PAGE, PAGE.index(b"</b>") + 1),
}


@pytest.mark.parametrize("name", HALVES)
def test_a_half_written_file_keeps_its_text(db, tmp_path, name):
    body, at = HALVES[name]
    (tmp_path / name).write_bytes(body)
    crawler = Crawler(SimpleNamespace(origin=tmp_path.as_uri(), pages={}, requests=[]))
    crawler.crawl()
    good = crawler.text(f"/{name}")
    (tmp_path / name).write_bytes(body[:at])
    crawler.crawl()
    assert crawler.text(f"/{name}")[-40:] == good[-40:]


@pytest.mark.parametrize(("ending", "failed"), [("", 1), ("</body></html>", 0)])
def test_a_page_that_ends_early_was_cut_off_if_it_has_lost_its_closing_tag(crawled, ending, failed):
    crawler = crawled({"/": Answer(f"<body><p>{prose(1)}<p>{prose(2)}</body></html>")})
    assert crawler.crawl({"/": Answer(f"<body><p>{prose(1)}{ending}")}).failed == failed

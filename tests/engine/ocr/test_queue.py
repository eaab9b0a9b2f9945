"""The OCR queue, with a stand-in for Tesseract."""

from contextlib import closing
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.contrib.auth.models import User
from django.urls import reverse
from django.utils import timezone

from jobs.engine.lifecycle import control
from jobs.engine.manage import sources
from jobs.engine.ocr.recogniser import Recogniser
from jobs.engine.run import advance
from jobs.models import Delivery, Scan, ScanBody, ScanUse
from jobs.policy.common.job_states import Event
from jobs.policy.content.structure import sections
from jobs.store import documents, leases
from tests.crawler import counts, within
from tests.engine.ocr.conftest import recognise, served, site_of
from tests.pdfs import encoded, pdf, picture, scanned, sheet, shown
from tests.readers import count_of, searched
from tests.screen import Screen
from tests.site import error, html

pytestmark = pytest.mark.usefixtures("tesseract")
slow = pytest.mark.slow
A, B, C = (scanned(words) for words in "abc")


def hits(words):
    return count_of(words)


def finish_one(recogniser):
    go_on = within(30)
    while go_on() and not recogniser.has_finished_one:
        recogniser.step(0.1)


def test_a_scan_is_found_by_name_and_then_by_its_text_in_page_order(crawled, tesseract):
    mixed = pdf(sheet(scan="a"), sheet(shown("Typed")), sheet(shown("Stamp", at=(9, 3)), "b"))
    crawler = crawled(site_of(lease=mixed))
    assert (hits("lease"), hits("recognised"), tesseract.calls) == (1, 0, [])
    recognise(crawler)
    document = crawler.document("/lease.pdf")
    page = documents.read_texts([document.pk])[document.pk]
    starts = {s["page"]: page.text[s["start"] :][:5] for s in sections(page.text, page.structure)}
    assert starts == {1: "Recog", 2: "Typed", 3: "Stamp"}
    assert (hits("recognised"), page.text.count("Recognised")) == (1, 2)
    assert document.content_key == page.content_key
    assert min(tesseract.calls) > 0
    assert not ScanBody.objects.exists()


def test_the_same_bytes_are_recognised_once_and_never_count_as_a_change(crawled, tesseract):
    crawler = crawled(site_of(a=A))
    recognise(crawler)
    text, key = crawler.text("/a.pdf"), crawler.document("/a.pdf").content_key
    sent = set(Delivery.objects.values_list("key", "version"))
    crawler.site.pages["/a.pdf"].headers["X-Note"] = "a new ETag"
    assert counts(crawler.crawl()) == {"unchanged": 2}
    assert set(Delivery.objects.values_list("key", "version")) == sent
    assert counts(crawler.crawl(full=True)) == {"unchanged": 2}
    assert (crawler.text("/a.pdf"), crawler.document("/a.pdf").content_key) == (text, key)

    crawler.crawl(site_of(moved=A) | {"/a.pdf": error(404)})
    other = crawled(site_of(copy=A), name="other")
    assert crawler.text("/moved.pdf") == other.text("/copy.pdf") == text
    recognise(crawler)
    assert len(tesseract.calls) == 1


@slow
def test_changed_scans_lose_their_old_text_and_are_no_failures(crawled):
    def three(edition):
        return site_of(**{n: scanned(n + edition, stamp="Scanned at the library") for n in "abc"})

    crawler = crawled(three("1"))
    assert len({crawler.document(f"/{n}.pdf").content_key for n in "abc"}) == 3
    recognise(crawler)
    before = crawler.text("/a.pdf")
    assert counts(crawler.crawl(three("2") | {"/c.pdf": served(C)})) == {
        "changed": 3,
        "unchanged": 1,
    }
    assert (hits("recognised"), crawler.groups()) == (0, [])
    recognise(crawler)
    assert (hits("recognised"), Scan.objects.count()) == (3, 3)
    assert crawler.text("/a.pdf") != before


@slow
def test_a_result_for_old_bytes_leaves_newer_text_alone(crawled):
    crawler = crawled(site_of(a=A))
    crawled(site_of(copy=A), name="other")
    with closing(Recogniser()) as recogniser:
        recogniser.step()
        crawler.start()
        crawler.site.pages["/a.pdf"] = served(pdf(sheet(shown("Typed now"))))
        crawler.fetch_until(lambda: False)
        finish_one(recogniser)
    assert crawler.text("/a.pdf") == "Typed now"


@slow
def test_a_scan_that_an_error_page_replaced_for_a_while_keeps_its_text(crawled, tesseract):
    crawler = crawled(site_of(a=A))
    recognise(crawler)
    text = crawler.text("/a.pdf")
    for answer in (html("Down for repairs"), served(A[:900]), served(A)):
        crawler.crawl({"/a.pdf": answer})
        assert crawler.text("/a.pdf") == text
    assert (Scan.objects.count(), len(tesseract.calls)) == (1, 1)


def test_bytes_go_with_the_last_document_that_has_them(crawled):
    crawler, other = crawled(site_of(a=A, b=B, c=C)), crawled(site_of(b=B), name="other")
    crawler.crawl({"/a.pdf": error(404), "/b.pdf": error(404)})
    assert ScanBody.objects.count() == 2
    crawler.edit(rules=[("exclude", "*/c.pdf")], staying=1)
    crawler.settle()
    assert [bytes(body.data) for body in ScanBody.objects.all()] == [B]
    sources.delete(other.source, timezone.now())
    advance.advance(other.job_id, 60)
    assert not any(model.objects.exists() for model in (Scan, ScanBody, ScanUse))


def test_without_tesseract_scans_are_counted_and_fetched_again_later(crawled, tesseract, client):
    tesseract.program.unlink()
    crawler = crawled(site_of(a=A, typed=pdf(sheet(shown("Typed")))))
    assert recognise(crawler).obstacle()
    assert not ScanBody.objects.exists()
    client.force_login(User.objects.create_superuser("ada"))
    job_page = crawler.source.get_absolute_url()
    link = Screen(client.get(job_page)).tree.css_first("#scans a").attrs["href"]
    assert Screen(client.get(link)).text("tbody .address .muted") == crawler.address("/a.pdf")

    tesseract.install()
    crawler.site.requests.clear()
    recognise(crawler)
    assert (crawler.site.asked(), hits("recognised")) == (["/a.pdf"], 1)
    assert not Screen(client.get(job_page)).tree.css("#scans")
    explained = client.get(reverse("explain"), {"address": crawler.address("/a.pdf")})
    assert "OCR" in Screen(explained).text()


@slow
def test_a_full_queue_is_refilled_and_a_failed_fetch_is_not_repeated(crawled, limit):
    limit(ocr_queue_mb=0.0001)
    crawler = crawled(site_of(a=A, b=B, c=C, d=scanned("d")))
    assert ScanBody.objects.count() == 1
    lost = ScanUse.objects.filter(scan__body=None).earliest("id").document.address
    path = lost.removeprefix(crawler.site.origin)
    working, crawler.site.pages[path] = crawler.site.pages[path], error(403)
    recognise(crawler)
    assert hits("recognised") == 3
    crawler.crawl({path: working})
    recognise(crawler)
    assert hits("recognised") == 4


@slow
def test_a_stopped_job_is_not_started_for_its_scans(crawled, tesseract):
    tesseract.program.unlink()
    crawler = crawled(site_of(a=A))
    crawler.start()
    control.send(crawler.job_id, Event.STOP, timezone.now())
    tesseract.install()
    crawler.site.requests.clear()
    recognise(crawler)
    assert crawler.site.asked() == []


@slow
def test_a_bad_page_fails_alone_and_is_tried_again_under_other_limits(crawled, tesseract, limit):
    limit(ocr_page_seconds=1, ocr_pages=3)
    tesseract.on_call(2, "while :; do :; done")
    crawler = crawled(site_of(a=scanned(*"wxyz")))
    recognise(crawler)
    assert crawler.job.census["scans"]["failed"] == 1
    crawler.crawl(full=True)
    recognise(crawler)
    assert (crawler.text("/a.pdf").count("Recognised"), len(tesseract.calls)) == (2, 3)
    limit(ocr_pages=4)
    crawler.crawl(full=True)
    recognise(crawler)
    assert (crawler.text("/a.pdf").count("Recognised"), len(tesseract.calls)) == (4, 5)
    assert crawler.job.census["scans"] == {"waiting": 0, "failed": 0, "recognised": 1}


@slow
@pytest.mark.parametrize("fault", ["broken", "language"])
def test_a_tesseract_that_does_not_work_fails_no_scan(crawled, tesseract, settings, fault):
    crawler = crawled(site_of(a=A))
    if fault == "broken":
        tesseract.install("exit 1", blank=1)
    else:
        settings.OCR_LANGUAGES = ("deu",)
    assert recognise(crawler).obstacle()
    tesseract.install()
    settings.OCR_LANGUAGES = ()
    recognise(crawler)
    assert hits("recognised") == 1


@slow
def test_a_killed_process_goes_on_at_the_page_that_it_had_reached(crawled, tesseract):
    tesseract.on_call(2, "kill -9 $PPID")
    crawler = crawled(site_of(a=scanned(*"xyz")))
    recognise(crawler)
    assert (crawler.text("/a.pdf").count("Recognised"), len(tesseract.calls)) == (3, 4)


@slow
def test_a_leased_scan_is_left_alone_until_its_lease_ends(crawled, clock):
    crawler = crawled(site_of(a=A))
    with closing(Recogniser()) as first, closing(Recogniser()) as second:
        assert first.step()
        assert not second.step()
        clock.skip(seconds=leases.LENGTH.total_seconds() + 1)
        finish_one(second)
        finish_one(first)
    assert crawler.text("/a.pdf").count("Recognised") == 1


@slow
def test_images_are_read_only_if_the_source_asks(crawled):
    image = served(encoded(picture("a"), "PNG"), "image/png")
    crawler = crawled({"/": html("home", "/a.png", "/get"), "/a.png": image, "/get": image})
    assert crawler.index() == {"/"}
    crawler.edit(file_types=[*crawler.source.file_types, "image"])
    crawler.crawl()
    recognise(crawler)
    assert [hit.elsewhere.total for hit in searched("recognised").hits] == [1]
    assert counts(crawler.crawl({"/": image}))["failed"] == 1


@slow
def test_a_members_text_stands_under_its_name_and_is_sent_once(crawled, tesseract):
    with ZipFile(file := BytesIO(), "w") as archive:
        for name, body in {"in/a.pdf": A, "note.txt": "Typed", "z.pdf": B}.items():
            archive.writestr(name, body)
    pages = {"/all.zip": served(file.getvalue(), "application/zip")}
    crawler = crawled(pages, start="/all.zip")
    with closing(Recogniser()) as recogniser:
        finish_one(recogniser)
    assert "Recognised" not in crawler.text("/all.zip")
    recognise(crawler)
    words = [line.split()[0] for line in crawler.text("/all.zip").split("\n")]
    assert words == ["in/a.pdf", "Recognised", "note.txt", "Typed", "z.pdf", "Recognised"]
    other = crawled(pages, start="/all.zip", name="other")
    assert (other.text("/all.zip"), len(tesseract.calls)) == (crawler.text("/all.zip"), 2)

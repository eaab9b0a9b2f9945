"""Every list finds addresses as people type them, shows them decoded, and hides no row."""

import csv
import io
from urllib.parse import quote

import pytest
from django.utils import timezone

from jobs.admin import base as admin_base
from jobs.models import Delivery, Document, Host, LogEntry, Output
from jobs.views import csv_export
from jobs.views.crawls import reports
from tests.crawler import set_quotas
from tests.site import error, fan, html, own_page

NAMES = ["Annual report", "Übersicht", "Mu\u0308ller", "日本", "Straße", "100%", "2020"]
PATHS = {name: f"/{quote(name)}" for name in NAMES}


@pytest.fixture
def site(crawled):
    return crawled({"/": html("home", *PATHS.values()), "*": own_page})


def rows_of(client, path):
    text = b"".join(client.get(path).streaming_content).decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text)))[1:]


def test_a_part_is_found_however_it_is_typed(site, api):
    def found(typed):
        items = api("GET", f"/sources/{site.source.pk}/documents?q={quote(typed)}")["items"]
        return [item["address"].removeprefix(site.site.origin) for item in items]

    for name, spellings in {
        "Annual report": ["annual REPORT", "l%20r"],
        "Übersicht": ["übersicht", "U\u0308BER", "%c3%9cber", "%C3%BCber", "%9Cb"],
        "Mu\u0308ller": ["MÜLLER", "M%C3%BCller"],
        "日本": ["日本", "本", f"{site.site.origin}/日"],
        "Straße": ["STRASSE", "aße"],
        "100%": ["100%", "0%25"],
        "2020": ["/20"],
    }.items():
        for typed in spellings:
            assert found(typed) == [PATHS[name]], typed
    for typed in ("c3", "e6", "%00", "%2F", "(", "[a-z]", ".*", "\\d", "ü" * 1500, "a " * 1000):
        assert found(typed) == [], typed


def test_every_list_has_that_filter_and_shows_the_address_decoded(site, visit, api, admin_client):
    exact, source = site.address(PATHS["Übersicht"]), f"/sources/{site.source.pk}"
    Delivery.objects.update(refusal="No.")
    refused = f"/outputs/{Output.objects.get().pk}/refused/"
    for path in (f"{source}/documents/", "/log/", f"{source}/reports/largest/", refused):
        screen = visit(f"{path}?q=über")
        assert len(screen.tree.css("tbody tr")) == 1, path
        assert site.address("/Übersicht") in screen.text("tbody"), path
        assert [exact in row for row in rows_of(admin_client, f"{path}?q=über&format=csv")] == [
            True
        ]
    for model in ("document", "logentry", "link", "delivery"):
        screen = visit(f"/admin/jobs/{model}/?q=über")
        assert len(screen.tree.css("#result_list tbody tr")) == 1, model
        assert site.address("/Übersicht") in screen.text("#result_list"), model
    entries = api("GET", f"/crawls/{site.first.pk}/log?q={quote('über')}")["items"]
    assert [entry["address"] for entry in entries] == [exact]
    page = visit(site.document(PATHS["Übersicht"]).get_absolute_url())
    assert "%C3" not in page.text().partition("Stored text")[0]
    assert page.tree.css_first("p.address a").attrs["href"] == exact


def test_a_new_source_is_named_as_its_address_reads(crawler_of):
    assert crawler_of({}, start=PATHS["Übersicht"]).source.name.endswith("/Übersicht")


def test_check_now_takes_what_the_filter_shows(site, visit):
    site.site.requests.clear()
    visit(f"/sources/{site.source.pk}/documents/?q=日本", check=1)
    site.work()
    assert site.site.asked() == [PATHS["日本"]]


def logged(crawler, *origins):
    for origin in origins:
        LogEntry.objects.create(
            crawl=crawler.first,
            job=crawler.job,
            host=Host.objects.create(origin=origin),
            at=timezone.now(),
            outcome="added",
            address=f"{origin}/%C3%A4",
        )


def test_an_international_name_is_found_in_either_spelling(crawled, visit):
    logged(crawled(fan(0)), "http://xn--bcher-kva.test:81", "http://bucher.test")
    parts = ["BÜCH", "bu\u0308cher.test", "cher.test:81/ä", "http://bücher.test:81/", "xn--bch"]
    for query in (*(f"q={part}" for part in parts), "host=Bücher.test", "host=xn--bcher-kva.test"):
        assert visit(f"/log/?{query}").text("#log tbody th") == "http://bücher.test:81/ä", query
    set_quotas("bücher.test#5", "other.test#5")
    assert visit("/quotas/?q=BÜCHER").text("tbody th") == "bücher.test"


def test_the_log_s_host_needs_no_scheme_or_port(crawled, visit):
    origins = ["http://a.test", "https://a.test", "http://a.test:81", "http://[::1]:82"]
    logged(crawled(fan(0)), *origins, "http://data.test", "http://a.test.test")
    for typed, wanted in {
        "A.test": origins[:3],
        "a.test:81": origins[2:3],
        "a.test:443": origins[1:2],
        "http://a.test": origins[:1],
        "[::1]": origins[3:],
        "b.test": [],
    }.items():
        shown = visit(f"/log/?host={typed}").text("#log tbody th").replace("/ä", "").split()
        assert shown[::-1] == wanted, typed


def test_a_report_s_csv_is_whole(crawled, visit, admin_client, monkeypatch):
    monkeypatch.setattr(csv_export, "CHUNK", 3)
    monkeypatch.setattr(reports, "_MOST_RANKED", 4)
    pages = {f"/{n}": html(f"leaf {n}", "/gone") for n in range(8)}
    crawler = crawled({"/": html("home", *pages, "/lost"), **pages, "*": error(404)})
    path = f"/sources/{crawler.source.pk}/reports"
    links = [(row[0], row[3]) for row in rows_of(admin_client, f"{path}/broken-links/?format=csv")]
    wanted = [("/lost", "/"), *(("/gone", page) for page in pages)]
    assert sorted(links) == sorted(tuple(map(crawler.address, link)) for link in wanted)

    largest = rows_of(admin_client, f"{path}/largest/?format=csv")
    sized = Document.objects.exclude(size=None).order_by("-size", "-id")
    assert [row[0] for row in largest] == [document.address for document in sized]
    assert len(largest) > 8
    assert "These are the first 4." in visit(f"{path}/largest/").text()


def test_a_list_without_pages_tells_what_it_leaves_out(crawled, visit, monkeypatch):
    crawler = crawled(fan(3))
    for _ in range(10):
        crawler.job.schedule_log.create(at=timezone.now(), text="A crawl was skipped.")
    assert "And 2 more before these." in visit(crawler.source.get_absolute_url()).text()
    monkeypatch.setattr(admin_base, "_MOST_COUNTED", 3)
    assert "Only the first 3 are listed" in visit("/admin/jobs/document/").text("body")


def test_a_page_past_the_end_shows_rows(crawled, visit):
    crawler = crawled(fan(12))
    for page in (2, 3, 10**30):
        screen = visit(f"/search/?q=leaf&page={page}")
        assert (len(screen.tree.css(".hit")), screen.text(".pager")) == (2, "Previous page")
        assert screen.tree.css_first(".pager a").attrs["href"].endswith("page=1")
    source, home = f"/sources/{crawler.source.pk}", crawler.document("/").get_absolute_url()
    for path, past, rows in [
        (f"{source}/documents/", "after=99999999", "tbody tr"),
        ("/log/", "after=0", "#log tbody tr"),
        ("/hosts/", "after=99999999", "tbody tr"),
        (home, "out=99999999", "#out li a"),
    ]:
        assert len(visit(f"{path}?{past}").tree.css(rows)) == len(visit(path).tree.css(rows)) > 0

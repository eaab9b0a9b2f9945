"""What a row's columns make of its document, and who may find it."""

import pytest
from django.utils import timezone

from jobs.connectors.database import readers, session
from jobs.engine.core.profiles import profile_of
from jobs.engine.diagnostics.explain import explain
from jobs.engine.diagnostics.trial_fetch import fetch_now
from jobs.models import SearchEntry
from jobs.policy.access import identities
from jobs.policy.access.identities import Reader
from jobs.store.visibility import Visibility
from tests.connectors.contract import Source
from tests.connectors.database.conftest import ON_A_SERVER
from tests.crawler import counts
from tests.extract.containers.builders import archive
from tests.site import prose

pytestmark = pytest.mark.django_db


def found_by(source, *held):
    visibility = Visibility(Reader(frozenset(held)))
    entries = SearchEntry.objects.filter(job_id=source.job_id)
    return sorted(e.title for e in entries if visibility.allows(e.job_id, e.rule_id))


def test_columns_give_the_title_the_address_and_properties(place):
    query = """
        SELECT name AS "ID", 'Tea <b>' AS "Title", body AS html, changed AS date, 12.5 AS price,
        'https://me:pw@shop.example/ä?n=1' AS url, 'Ann' AS author, NULL AS colour FROM articles
    """
    source = Source(place.select(query), {"1": "<h1>Leaves</h1><p>Green &amp; <i>black</i>."})
    source.crawl()
    content, url = source.document("1").content, "https://shop.example/%C3%A4?n=1"
    assert (content.title, content.text) == ("Tea <b>", "Leaves\nGreen & black.")
    assert content.properties["author"] == "Ann"
    assert content.properties["date"].startswith("2024-01-01")
    assert SearchEntry.objects.get().address == url
    assert [one.is_indexed for one in explain(url, None, timezone.now())] == [True]
    crawled = fetch_now(profile_of(source.job), source.address("1")).page.crawled
    assert crawled["field:price"] == ["12.5"] and not {"field:colour", "field:html"} & set(crawled)


def test_text_stays_text_and_only_a_web_address_is_linked(sqlite):
    query = "SELECT name id, NULL title, body text, 'javascript:alert(1)' url FROM articles"
    source = Source(
        sqlite.select(query), {"a.pdf": "<html><b>bold</b> é", ".NET": "%PDF-1.4 is old."}
    )
    source.crawl()
    assert (source.text("a.pdf"), source.text(".NET")) == (
        "<html><b>bold</b> é",
        "%PDF-1.4 is old.",
    )
    assert SearchEntry.objects.get(title="a.pdf").address == source.address("a.pdf")
    assert "Its url is not used" in source.reason("a.pdf")


def test_a_changed_url_reaches_search(sqlite):
    query = "SELECT name id, name title, 'Words.' text, body url FROM articles"
    (source := Source(sqlite.select(query), {"a": "https://shop.example/old"})).crawl()
    sqlite.put("a", "https://shop.example/new")
    source.crawl()
    assert SearchEntry.objects.get().address == "https://shop.example/new"


def test_files_are_read_by_their_bytes_and_names(place, limit):
    limit(body_mb=0.01)
    place.run(f"CREATE TABLE files (id INT, title TEXT, file {place.bytes_type})")
    files = {
        "Bundle": archive({"a.txt": b"Packed words."}),
        "Notes.md": "# Grüße\n\nMarked *down*.".encode("utf-16"),
        "Large.pdf": b"word " * 5000,
        "Nothing": None,
    }
    for number, (title, body) in enumerate(files.items()):
        place.run("INSERT INTO files VALUES (?, ?, ?)", number, title, body)
    source = Source(place.select("SELECT * FROM files"), {})
    assert counts(source.crawl()) == {"added": 4}
    assert "Packed words." in source.text("0")
    assert source.text("1") == "Grüße\nMarked down."
    assert "larger than" in source.reason("2") and source.document("2").size == 25_000
    source.crawl()
    assert place.downloads == []


def test_one_query_reads_many_rows(sqlite, monkeypatch):
    sqlite.fill(300)
    real, begun = session.Session.begin, []
    monkeypatch.setattr(session.Session, "begin", lambda own: begun.append(real(own)))
    assert Source(sqlite, {}).crawl().added == 300
    assert len(begun) < 20


@pytest.mark.parametrize("place", [pytest.param("postgresql", marks=ON_A_SERVER)], indirect=True)
def test_one_bad_row_fails_alone(place):
    place.fill(20)
    place.run("UPDATE articles SET body = CASE name WHEN '7.txt' THEN 'seven' ELSE '1' END")
    place.select("SELECT name id, name title, body::int AS text, changed changed_at FROM articles")
    source = Source(place, {})
    assert counts(source.crawl()) == {"added": 19, "failed": 1}
    assert "seven" in source.document("7.txt").error


def test_readers_decide_and_a_change_of_them_needs_no_new_time(place):
    query = "SELECT name id, name title, 'Words.' AS text, changed changed_at, body readers"
    rows = {"hr": "HR, person:Ann", "all": "everyone", "none": "", "newest": "group:it"}
    (source := Source(place.select(f"{query} FROM articles"), rows)).crawl()
    assert found_by(source) == ["all"]
    assert found_by(source, "group:hr") == found_by(source, "name:ann") == ["all", "hr"]
    place.run("UPDATE articles SET body = 'it' WHERE name IN ('hr', 'all')")
    source.crawl()
    assert found_by(source, "group:hr") == []
    assert found_by(source, "group:it") == ["all", "hr", "newest"]
    assert place.downloads == []


@pytest.mark.parametrize("place", [pytest.param("postgresql", marks=ON_A_SERVER)], indirect=True)
@pytest.mark.parametrize("array", ["ARRAY[body, 'x']", "jsonb_build_array(body)"])
def test_readers_may_be_an_array(place, array):
    query = f"SELECT name id, name title, name AS text, changed changed_at, {array} readers"
    rows = {"a": "Sales, EMEA", "b": "Sales, EMEA"}
    (source := Source(place.select(f"{query} FROM articles"), rows)).crawl()
    assert (found_by(source, "group:sales, emea"), found_by(source, "group:sales")) == (
        ["a", "b"],
        [],
    )


def test_without_readers_only_administrators_find_it_until_one_chooses(sqlite):
    (source := Source(sqlite, {"a": prose(1)})).crawl()
    assert found_by(source, *identities.OF_EVERY_ACCOUNT) == []
    source.edit(audience="everyone")
    assert found_by(source) == ["a"]


@pytest.mark.parametrize(
    "given",
    ["hr; group:IT", "{hr,it}", "hr\r\nit\n", '["HR", "it", null]', ["hr", "group: it"], b"hr,it"],
)
def test_spellings_of_readers(given):
    assert readers.rule_for(given) == readers.rule_for("hr,it")
    assert readers.rule_for(given).admits({"group:it"})


@pytest.mark.parametrize(
    "given",
    [None, " , ", "[]", '["hr"', '{"hr": false}', "everyone,!hr", "deny:hr,it", True],
)
def test_readers_that_are_not_understood_admit_nobody(given):
    assert readers.rule_for(given).problem


def test_a_dn_is_one_reader():
    rule = readers.rule_for("it; group:CN=Finance,DC=corp")
    assert rule.admits({"group:cn=finance,dc=corp"}) and not rule.admits({"group:dc=corp"})


def test_a_row_cannot_name_an_identity_of_another_kind():
    assert not readers.rule_for("person:1").admits({identities.person(1)})
    assert readers.rule_for("unix:*").problem
    assert not readers.rule_for("group:everyone").admits(())

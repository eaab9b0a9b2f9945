"""Which rows a crawl reads and removes, on each kind of database."""

import pytest

from jobs.engine.fetch.inventories import inventory
from jobs.models import Document
from tests.connectors.contract import Source
from tests.connectors.database.conftest import SERVERS
from tests.connectors.database.tables import QUERY
from tests.crawler import counts
from tests.site import prose

pytestmark = pytest.mark.django_db

ROWS = {"a.txt": prose(1), "b.txt": prose(2), "c.txt": prose(3)}


def crawled(place):
    (source := Source(place, ROWS)).crawl()
    return source


def set_text(place, name, text):
    place.run("UPDATE articles SET body = ? WHERE name = ?", text, name)


def test_a_row_that_is_committed_late_is_read_and_no_other(place):
    source = crawled(place)
    place.put("late.txt", prose(4), changed="2020-01-01 00:00:00")
    place.put("a.txt", prose(5), changed="2020-01-01 00:00:00")
    source.crawl()
    assert source.texts() == ROWS | {"late.txt": prose(4), "a.txt": prose(5)}
    assert sorted(place.downloads) == ["a.txt", "late.txt"]


def test_a_row_that_changes_again_within_the_newest_time_is_read(place):
    place.put("future.txt", prose(9), changed="9999-12-31 00:00:00")
    source = crawled(place)
    set_text(place, "c.txt", prose(4))
    source.crawl()
    assert (source.texts()["c.txt"], place.downloads) == (prose(4), ["c.txt"])
    set_text(place, "c.txt", prose(5))
    place.put("newer.txt", prose(6))
    source.crawl()
    assert source.texts()["c.txt"] == prose(5)
    source.crawl()
    assert place.downloads == []


@pytest.mark.parametrize(
    ("own", "other"),
    [
        ("date('now')", "date('now', '+1 day')"),
        ("'02/01/2027'", "'31/12/2026'"),
        ("1700000000", "253402300799"),
    ],
)
def test_a_time_that_only_sorts_later_hides_no_change(sqlite, own, other):
    sqlite.select(QUERY.replace("changed AS", f"iif(name = 'a.txt', {own}, {other}) AS"))
    source = crawled(sqlite)
    set_text(sqlite, "a.txt", prose(4))
    source.crawl()
    assert source.texts()["a.txt"] == prose(4)


@pytest.mark.parametrize("place", SERVERS[1:], indirect=True)
def test_a_zero_date_is_listed_once(place):
    place.run("ALTER TABLE articles MODIFY changed DATETIME NOT NULL")
    place.put("zero.txt", prose(4), changed="0000-00-00 00:00:00")
    crawl = Source(place, ROWS).crawl()
    assert (crawl.added, crawl.problems) == (4, [])


def test_rows_that_are_redacted_lose_their_text_at_once(sqlite):
    source = crawled(sqlite)
    for text in ("[removed]", None):
        sqlite.run("UPDATE articles SET body = ?, changed = ?", text, sqlite.later())
        assert counts(source.crawl()) == {"changed": 3}
        assert set(source.texts().values()) == {text or ""}


def test_a_held_row_that_is_listed_again_stays_even_if_it_fails(sqlite):
    sqlite.fill(10)
    (source := Source(sqlite, {})).crawl()
    sqlite.run("DELETE FROM articles")
    assert source.crawl().held == 10
    sqlite.fill(10)
    sqlite.fill(1)
    assert counts(source.crawl(allow_removals=True)) == {"unchanged": 9, "failed": 1}
    assert len(source.texts()) == 10


def test_an_id_that_cannot_be_looked_up_is_reported(sqlite):
    sqlite.run("INSERT INTO articles VALUES (CAST(x'636166e9' AS TEXT), 'Words.', NULL)")
    crawl = Source(sqlite, ROWS).crawl()
    assert crawl.added == 3 and "listed, and then not found" in crawl.diagnosis[0]


@pytest.mark.parametrize("time", ["", ", NULLIF(changed, changed) AS changed_at"])
def test_without_a_time_the_content_is_compared(place, time):
    source = crawled(
        place.select(f"SELECT name AS id, 'x' AS title, body AS text{time} FROM articles")
    )
    set_text(place, "a.txt", prose(4))
    assert counts(source.crawl()) == {"changed": 1, "unchanged": 2}
    assert (source.texts()["a.txt"], place.downloads) == (prose(4), ["a.txt"])


def test_doubled_and_empty_ids_are_reported_in_every_crawl_and_lose_nothing(place):
    source = crawled(place)
    for name in ("a.txt", None, " "):
        place.run("INSERT INTO articles VALUES (?, 'Other.', '2020-01-01 00:00:00')", name)
    for _ in range(2):
        crawl = source.crawl()
        assert "their id is empty: 2." in " ".join(crawl.problems)
        assert "several rows with this id" in source.document("a.txt").error
        assert (crawl.failed, source.texts()) == (1, ROWS)
    place.run("DELETE FROM articles WHERE body = 'Other.'")
    crawl = source.crawl()
    assert (counts(crawl), crawl.problems) == ({"unchanged": 3}, [])


def test_odd_ids_are_rows_of_their_own(place):
    ids = [
        "a",
        "A",
        "a ",
        "a/",
        "/a",
        "a//b",
        "a/../b",
        "..",
        "0x1f",
        "007",
        "7",
        "it's %s :x",
        "ä",
    ]
    for number, name in enumerate(ids):
        place.run("INSERT INTO articles VALUES (?, ?, ?)", name, prose(number), place.later())
    crawl = Source(place, {}).crawl()
    assert counts(crawl) == {"added": len(ids)}
    found = {d.content.text: d.content.title for d in Document.objects.filter(indexed=True)}
    assert found == {prose(number): name.strip() for number, name in enumerate(ids)}


def test_ids_and_times_of_other_types(place):
    place.run(f"CREATE TABLE typed (n BIGINT, b {place.bytes_type}, d DECIMAL(5, 2))")
    for number in (1, 2**62 + 1):
        place.run("INSERT INTO typed VALUES (?, ?, ?)", number, b"\xff\0%d" % number, number % 3)
    for column in ("n", "n + 1", "b", "d"):
        place.select(f"SELECT {column} AS id, n AS changed_at, 't' AS title, n AS text FROM typed")
        source = Source(place, {})
        assert counts(source.crawl()) == {"added": 2}, column


def test_a_query_that_fails_removes_nothing(place):
    source = crawled(place)
    place.run("ALTER TABLE articles RENAME COLUMN body TO content")
    crawl = source.crawl(full=True)
    assert "The query failed" in crawl.diagnosis[0] and "body" in crawl.diagnosis[0]
    assert source.texts() == ROWS


def test_the_query_may_hold_what_drivers_take_for_parameters(place):
    query = f"-- all :rows\n{QUERY} WHERE body NOT LIKE '%s%:x ? 100%' /* ; */ ; -- the end"
    assert crawled(place.select(query)).texts() == ROWS


_ENDLESS = {
    "sqlite": "(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n)",
    "postgresql": "length(pg_sleep(600)::text)",
    "mariadb": "SLEEP(600)",
}
_RUNNING = {
    "postgresql": "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
    "mariadb": "SELECT 1 FROM information_schema.processlist WHERE state = 'User sleep'",
}


def test_a_query_is_ended_at_the_time_limit(place, limit):
    source, product = crawled(place), place.url.partition(":")[0]
    limit(fetch_seconds=0.5)
    place.run(f"CREATE VIEW slow AS SELECT * FROM articles WHERE {_ENDLESS[product]} >= 0")
    source.edit(query=QUERY.replace("articles", "slow"))
    source.job.queues.all().delete()
    crawl = source.crawl()
    assert "no answer in 0.5 s (CRAWLADMIN_MAX_FETCH_SECONDS)" in crawl.diagnosis[0]
    assert source.texts() == ROWS
    assert product == "sqlite" or not place.run(_RUNNING[product])


_WRITERS = {
    "postgresql": "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql "
    "AS 'DELETE FROM others RETURNING 1'",
    "mariadb": "CREATE FUNCTION wipe() RETURNS INT BEGIN DELETE FROM others; RETURN 1; END",
}


@pytest.mark.parametrize("place", SERVERS, indirect=True)
class TestOnAServer:
    def test_the_query_cannot_write(self, place):
        place.run("CREATE TABLE others AS SELECT 1 AS n")
        place.run(_WRITERS[place.url.partition(":")[0]])
        source = Source(place.select(f"{QUERY} WHERE wipe() = 1"), ROWS)
        assert "read only" in source.crawl().diagnosis[0].lower().replace("-", " ")
        breakout = "SELECT '\\' AS id) q; COMMIT; DELETE FROM others; SELECT * FROM (SELECT 1"
        source.edit(query=breakout)
        assert source.crawl().unreadable
        assert place.run("SELECT n FROM others") == [(1,)]

    def test_a_server_without_tls_is_not_read_if_tls_is_required(self, place):
        place.settings["url"] += "?sslmode=require"
        crawl = Source(place, ROWS).crawl()
        assert "SSL" in crawl.diagnosis[0] and not crawl.added

    def test_a_wrong_password_pauses_the_job_and_is_not_shown(self, place):
        source = crawled(place)
        source.edit(password="not-the-password")
        source.crawl()
        assert "refused the login" in source.job.paused_because
        assert "not-the-password" not in source.job.paused_because
        assert source.texts() == ROWS

    def test_a_result_that_is_cut_off_removes_nothing(self, place, monkeypatch):
        from jobs.connectors.database import rows, scan

        source, real = crawled(place), rows.texts_of
        place.run(
            "INSERT INTO articles SELECT concat(repeat('x', 150), a.n, '-', b.n), '', '2020-01-01' "
            "FROM ({0}) a, ({0}) b".format(" UNION ".join(f"SELECT {n} n" for n in range(300)))
        )
        place.put("a.txt", ROWS["a.txt"])
        place.put("b.txt", ROWS["b.txt"])

        def crashing(values):
            monkeypatch.setattr(rows, "texts_of", real)
            place.go_down()
            return real(values)

        monkeypatch.setattr(scan, "BRIEF_ROWS", 10)
        monkeypatch.setattr(rows, "texts_of", crashing)
        crawl = source.crawl()
        place.come_back()
        assert crawl.unreadable and source.job.known == len(ROWS) + 1
        assert source.texts() == ROWS


def test_a_crawl_says_so_when_it_has_more_problems_than_it_shows(sqlite, monkeypatch):
    monkeypatch.setattr(inventory, "MOST_ENTRIES", 40)
    for _ in range(2):
        sqlite.fill(120)
    problems = Source(sqlite, {}).crawl().problems
    assert len(problems) == 11 and "more problems" in problems[-1]

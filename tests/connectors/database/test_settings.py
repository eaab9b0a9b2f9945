"""Adding a database through YAML, the API and `crawl`, and what is refused."""

import io
import os
import socket

import pytest
import trustme
from django.core.exceptions import ValidationError
from django.core.management import call_command

from jobs.connectors import kind_name_for
from jobs.connectors.database import drivers
from jobs.connectors.database.connector import DatabaseConnector
from jobs.connectors.database.location import location_of
from jobs.connectors.database.query import table_of, without_ending
from jobs.models import ContentSource, Job
from tests.connectors.contract import Source
from tests.connectors.database.conftest import ON_A_SERVER
from tests.connectors.database.tables import QUERY
from tests.crawler import counts
from tests.site import prose

URL, SQL = DatabaseConnector.settings["url"], DatabaseConnector.settings["query"]
ON_A_HOST = {"url": "postgresql://me@db.example/shop", "query": QUERY, "password": "a-secret"}


def said(*arguments):
    call_command(*arguments, stdout=(out := io.StringIO()), stderr=io.StringIO())
    return out.getvalue()


@pytest.mark.parametrize(
    ("typed", "start"),
    [
        (" postgres://me@DB.example/shop ", "db.example:5432/shop"),
        (
            "postgresql+psycopg2://a%40b@[::1]:6432/my%20shop?sslmode=require",
            "[::1]:6432/my%20shop",
        ),
        ("jdbc:mariadb://db/shop?user=me", "db:3306/shop"),
        ("mssql+pymssql://CORP\\me@db/shop", "db:1433/shop"),
        ("sqlite:////srv/a b.db", "sqlite/srv/a%20b.db"),
        ("sqlite:///srv/x/../a.db", "sqlite/srv/a.db"),
    ],
)
def test_urls_as_people_have_them(typed, start):
    assert kind_name_for(typed) == "database"
    values = {"url": URL.clean(typed), "query": QUERY}
    assert DatabaseConnector.start_for(values) == f"database://{start}/articles/"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("postgresql://me:hunter2@db/shop", "password out"),
        ("postgresql://me:hunter2/#?@db/shop", "password out"),
        ("mysql://me@db/shop?password=hunter2", "password out"),
        ("postgresql://me@db/shop?host=other", "only option"),
        ("mysql://me@db/shop?local_infile=1", "only option"),
        ("postgresql://me@/shop", "a server"),
        ("postgresql://me@%2Frun%2Fpostgresql/shop", "host name"),
        ("postgresql://me@a,b/shop", "host name"),
        ("postgresql://me@db:port/shop", "name and port"),
        ("postgresql://db/shop", "a user"),
        ("oracle://me@db/shop", "Give it as"),
        ("Server=db;Password=hunter2", "Give it as"),
        ("sqlite://shop.db", "whole path"),
    ],
)
def test_bad_urls_name_their_cause_and_no_password(typed, cause):
    with pytest.raises(ValidationError, match=cause) as error:
        URL.clean(typed)
    assert "hunter2" not in str(error.value)


def test_a_missing_driver_is_explained(monkeypatch):
    monkeypatch.setattr(drivers, "find_spec", lambda name: None)
    with pytest.raises(ValidationError, match=r"\.\[sqlserver\]"):
        URL.clean("mssql://me@db/shop")


@pytest.mark.parametrize(
    ("query", "table"),
    [
        ('SELECT (SELECT 1 FROM a), \' from b\' -- from c\n FROM "Shop"."Items" JOIN d', "items"),
        ("WITH w AS (SELECT * FROM a) SELECT extract(year FROM t) FROM [dbo].[w]", "w"),
        ("SELECT * FROM (SELECT * FROM `a`) b", "a"),
        ("SELECT 1", "rows"),
    ],
)
def test_the_table_names_the_rows(query, table):
    assert table_of(SQL.clean(query)) == table


def test_a_query_as_people_save_it():
    assert SQL.clean("\ufeffSELECT\xa0'\xa0'\r\nFROM a;\r\n") == "SELECT '\xa0'\nFROM a;"
    assert without_ending(SQL.clean("SELECT 1; # done\n")) == "SELECT 1"
    for bad, cause in (("DELETE FROM a", "begins with"), ("SELECT 1; DROP TABLE a", "one state")):
        with pytest.raises(ValidationError, match=cause):
            SQL.clean(bad)


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ("name, name title, body text", "no column “id”, only name, title, text"),
        ("name id, name title, body", "no column for the content"),
        ("name id, name title, body text, body html", "both “text” and “html”"),
    ],
)
def test_wrong_columns_are_named(sqlite, columns, cause):
    source = Source(sqlite.select(f"SELECT {columns} FROM articles"), {})
    assert cause in source.crawl().diagnosis[0]


def test_the_api_keeps_the_password_for_its_server(api):
    source = api("POST", "/sources", {"kind": "database", "settings": ON_A_HOST}, 201)
    assert source["start_addresses"] == ["database://db.example:5432/shop/articles/"]
    assert "a-secret" not in str(source)
    path = f"/sources/{source['id']}"
    edited = api("PATCH", path, {"query": "SELECT * FROM news"})
    assert edited["start_addresses"] == source["start_addresses"]
    moved = "postgresql://me@other.example/shop"
    for change in ({"url": moved}, {"start_addresses": [moved]}):
        assert "another server" in str(api("PATCH", path, change, 422))
    assert ContentSource.objects.get().connector.values["password"] == "a-secret"


def test_a_mistyped_table_or_file_removes_nothing(api, settings, sqlite):
    settings.FILE_ROOTS = [sqlite.file.parent]
    (source := Source(sqlite, {"a.txt": prose(1)})).crawl()
    path = f"/sources/{source.source.pk}"
    for typo in ({"query": f"{QUERY}s"}, {"query": QUERY, "url": f"{sqlite.url}x"}):
        api("PATCH", path, typo)
        assert source.crawl().unreadable and source.texts() == {"a.txt": prose(1)}
    api("PATCH", path, {"url": sqlite.url, "query": f"WITH x AS ({QUERY}) SELECT * FROM x"})
    assert counts(source.crawl()) == {"unchanged": 1}


def test_without_a_shell_a_file_must_lie_under_a_root(api, settings, sqlite, tmp_path):
    settings.FILE_ROOTS = [tmp_path]
    (link := tmp_path / "link.db").symlink_to(sqlite.file)
    for url in (sqlite.url, f"sqlite:///{link}"):
        for given in ({"kind": "database", "url": url}, {"start_addresses": [url]}):
            refusal = api("POST", "/sources", given | {"query": QUERY}, 422)
            assert "CRAWLADMIN_FILE_ROOTS" in str(refusal)
    settings.FILE_ROOTS = [sqlite.file.parent]
    api("POST", "/sources", {"start_addresses": [sqlite.url], "query": QUERY}, 201)


@pytest.mark.django_db
def test_a_file_that_becomes_a_link_is_not_followed(sqlite):
    source = Source(sqlite, {"a.txt": prose(1)})
    sqlite.go_down()
    sqlite.file.symlink_to("away")
    assert "symbolic link" in source.crawl().diagnosis[0]


def test_our_own_database_is_refused(settings, tmp_path, monkeypatch):
    (own := tmp_path / "own.db").touch()
    os.link(own, other_name := tmp_path / "other.db")
    monkeypatch.setitem(settings.DATABASES["default"], "NAME", str(own))
    for path in (own, other_name, settings.HOME / "backups/old.sqlite3"):
        with pytest.raises(ValidationError, match="own database"):
            URL.clean(f"sqlite:///{path}")
    for key, value in {"NAME": "own", "HOST": "localhost", "PORT": ""}.items():
        monkeypatch.setitem(settings.DATABASES["default"], key, value)
    with pytest.raises(ValidationError, match="own database"):
        URL.clean("postgresql://me@127.0.0.1:5432/own")


@pytest.mark.django_db
@pytest.mark.parametrize(
    "place", ["sqlite", pytest.param("postgresql", marks=ON_A_SERVER)], indirect=True
)
def test_our_own_database_is_known_by_its_tables_under_any_name(place):
    place.run("CREATE TABLE jobs_contentsource (id INT)")
    source = Source(place, {"a.txt": prose(1)})
    assert "own database" in source.crawl().diagnosis[0]
    assert source.texts() == {}


@pytest.mark.django_db
@pytest.mark.parametrize("scheme", ["postgresql", "mysql", "mssql"])
def test_the_address_guard_comes_before_any_connection(scheme, monkeypatch):
    import psycopg

    def never(*_, **__):
        pytest.fail("It tried to connect.")

    link_local = [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("169.254.0.9", 1))]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: link_local)
    monkeypatch.setattr(socket, "create_connection", never)
    monkeypatch.setattr(psycopg, "connect", never)
    location = location_of(f"{scheme}://me@db.example/shop")
    with pytest.raises(drivers.OutOfReach, match="link-local"):
        drivers.DRIVERS[location.product](location, "", "", 1).connect()


@pytest.mark.django_db
def test_yaml_needs_no_start_address_and_its_dump_changes_nothing(sqlite, tmp_path):
    (file := tmp_path / "shop.yaml").write_text(
        f"sources:\n- name: Shop\n  kind: database\n  settings:\n    url: {sqlite.url}\n"
        f"    query: |\n      {QUERY}\n      WHERE body <> '$1';\n"
    )
    said("apply", str(file))
    revision = Job.objects.get().revision
    file.write_text(said("dump"))
    said("apply", str(file))
    assert Job.objects.get().revision == revision


@pytest.mark.django_db
def test_the_crawl_command_reuses_its_source(sqlite):
    sqlite.put("a", prose(1))
    command = ("crawl", sqlite.url, "--set", f"query={QUERY}")
    assert "1 added" in said(*command)
    assert "1 unchanged" in said(*command)


def test_a_mistyped_kind_is_named(api):
    refusal = api("POST", "/sources", {"kind": "Database", "settings": ON_A_HOST}, 422)
    assert "There is no kind “Database”" in str(refusal)


def test_a_ca_certificate_that_would_not_be_used_is_refused(api):
    pem = trustme.CA().cert_pem.bytes().decode()
    given = ON_A_HOST | {"kind": "database", "ca_certificate": pem}
    assert "only with" in str(api("POST", "/sources", given | {"url": "mssql://me@db/shop"}, 422))
    api("POST", "/sources", given, 201)

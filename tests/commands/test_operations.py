"""Backup, restore, keys, upgrades and `doctor`, as real commands."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.installation import Installation, eventually
from tests.site import Answer, fan, html

pytestmark = [pytest.mark.process, pytest.mark.slow]

SECRET = "print(Login.objects.get().access().credentials.secret)"
HITS = """
from jobs.engine.search.answers import Question, answer
from jobs.store.trimming import UNTRIMMED
print(answer(UNTRIMMED, Question("leaf")).total)
"""


@pytest.fixture
def wiki(installation, serve_site):
    """The installation, with a source that has a secret."""
    installation.site = site = serve_site(fan(20))
    login = {"method": "bearer", "secret": "sesame"}
    source = {"name": "wiki", "start_addresses": site.origin, "delay": 0, "login": login}
    installation.apply({"sources": [source]})
    return installation


def refusal(result):
    assert (result.returncode, result.stderr.count("\n")) == (2, 1), result.stderr
    return result.stderr


def test_a_backup_from_mid_crawl_goes_on_elsewhere_and_comes_back(wiki, tmp_path):
    """On PostgreSQL, this moves to SQLite and back."""

    def back_up(_request):
        eventually(wiki.export)
        wiki.site.pages["/15"] = html("leaf")
        wiki.run("backup", tmp_path / "first").check_returncode()
        return html("leaf")

    wiki.site.pages["/15"] = back_up
    wiki.run("crawl", "wiki").check_returncode()
    with Installation(tmp_path / "elsewhere", DATABASE_URL="") as other:
        assert "CRAWLADMIN_OLD_SECRET_KEY" in refusal(other.run("restore", tmp_path / "first"))
        key = (wiki.home / "secret_key").read_text()
        other.run("restore", tmp_path / "first", CRAWLADMIN_OLD_SECRET_KEY=key).check_returncode()
        wiki.site.requests.clear()
        assert json.loads(other.run("crawl", "wiki", "--json").stdout)["added"] == 21
        assert ("/" in wiki.site.asked(), "/15" in wiki.site.asked()) == (False, True)
        assert wiki.site.requests[-1].headers["Authorization"] == "Bearer sesame"
        other.run("backup", tmp_path / "second", "--with-key").check_returncode()
    assert "--replace" in refusal(wiki.run("restore", tmp_path / "second"))
    wiki.run("restore", tmp_path / "second", "--replace").check_returncode()
    assert wiki.shell(f"{HITS}{SECRET}").split() == ["20", "sesame"]
    wiki.site.pages |= fan(21)
    assert json.loads(wiki.run("crawl", "wiki", "--json").stdout)["added"] == 1

    (tmp_path / "cut").write_bytes((tmp_path / "second").read_bytes()[:200_000])
    assert "not a whole backup" in refusal(wiki.run("restore", tmp_path / "cut", "--replace"))
    assert len(wiki.export()) == 22


def test_a_backup_destroys_nothing_and_replaces_a_damaged_file(tmp_path):
    with Installation(tmp_path, DATABASE_URL="") as installation:
        assert "Nothing is stored" in refusal(installation.run("backup", tmp_path / "backup"))
        installation.apply({"quotas": ["a.test#1"]})
        assert "is no backup" in refusal(
            installation.run("backup", tmp_path / "configuration.yaml")
        )
        installation.run("backup", tmp_path / "backup").check_returncode()
        (installation.home / "crawladmin.sqlite3").write_bytes(bytes(8192))
        installation.run("restore", tmp_path / "backup", "--replace").check_returncode()
        assert "a.test#1" in installation.run("dump").stdout


def test_a_backup_replaces_only_an_earlier_backup(wiki, tmp_path):
    with closing(sqlite3.connect(foreign := tmp_path / "board.db")) as database:
        database.executescript("CREATE TABLE jobs_job (x); CREATE TABLE django_migrations (x)")
    (link := tmp_path / "link").symlink_to(foreign)
    with Installation(tmp_path / "other", DATABASE_URL="") as other:
        other.skip_migrating().apply({"quotas": ["a.test#1"]})
    for file in (foreign, link, other.home / "crawladmin.sqlite3"):
        before = file.read_bytes(), sorted(file.parent.iterdir())
        assert "is no backup" in refusal(wiki.run("backup", file))
        assert (file.read_bytes(), sorted(file.parent.iterdir())) == before
    assert "not a whole backup" in refusal(wiki.run("restore", foreign, "--replace"))

    (earlier := tmp_path / "50% of it?").touch()
    (latest := tmp_path / "latest").symlink_to(earlier)
    wiki.run("backup", earlier, "--with-key").check_returncode()
    wiki.run("backup", latest).check_returncode()
    assert latest.is_symlink()
    assert b"crawladmin_secret_key" not in earlier.read_bytes()


def test_a_restore_leaves_another_programs_database_alone(installation, tmp_path):
    installation.shell("User.objects.create_user('theirs')")
    installation.run("backup", tmp_path / "backup").check_returncode()
    rename = "ALTER TABLE jobs_contentsource RENAME TO shop_order"
    installation.shell(f"from django.db import connection; connection.cursor().execute({rename!r})")
    result = installation.run("restore", tmp_path / "backup", "--replace")
    assert "another program’s tables" in refusal(result)


def test_the_key_is_checked_and_rotated(wiki):
    new = {"CRAWLADMIN_SECRET_KEY": "a new one"}
    assert "is not this database’s secret key" in refusal(wiki.run("serve", **new))
    wiki.run("rotate-key").check_returncode()
    assert (wiki.shell(SECRET), len(list(wiki.home.glob("secret_key*")))) == ("sesame\n", 2)
    old = (wiki.home / "secret_key").read_text()
    wiki.run("rotate-key", CRAWLADMIN_OLD_SECRET_KEY=old, **new).check_returncode()
    assert "secret key is missing" in refusal(wiki.run("export"))
    assert "sesame" in wiki.run("shell", "--command", SECRET, **new).stdout
    assert "given again" in wiki.run("rotate-key", "--without-secrets").stdout
    assert "another secret key" in wiki.run("crawl", "wiki").stderr
    assert "given again" not in wiki.run("rotate-key", CRAWLADMIN_OLD_SECRET_KEY="a new one").stdout


def test_an_upgrade_in_mid_crawl(wiki):
    def refuses(*program):
        process = wiki.spawn(*program, program=[sys.executable, "-m"])
        return "is not up to date" in process.communicate(timeout=60)[0] and process.returncode

    def stop(_request):
        eventually(wiki.export)
        wiki.server.terminate()
        wiki.server.wait()
        return Answer(status=0)

    wiki.site.pages["/15"] = stop
    wiki.serve("--workers=1")
    wiki.console().post("/sources/1/action/", action="full")
    wiki.server.wait(60)
    wiki.site.pages["/15"] = html("leaf")
    wiki.run("migrate", "axes", "zero").check_returncode()  # as an earlier version would have it
    assert refuses("celery", "--app=crawladmin", "worker")
    assert refuses("crawladmin.wsgi")
    wiki.serve("--workers=1")
    eventually(lambda: len(wiki.export()) == 21)
    assert wiki.site.asked().count("/") == 1
    if not wiki.environment.get("DATABASE_URL"):
        (backup,) = (wiki.home / "backups").iterdir()
        assert sqlite3.connect(backup).execute("SELECT count(*) FROM jobs_job").fetchone() == (1,)

    eventually(lambda: wiki.run("doctor").returncode == 0)
    assert "is running" in refusal(wiki.run("rotate-key"))
    wiki.shell(
        "from django.db import connection as c; from django.db.migrations import recorder\n"
        "recorder.MigrationRecorder(c).record_applied('jobs', '9999_later')"
    )
    assert "of a later version" in refusal(wiki.run("export"))
    eventually(lambda: wiki.log.read_text().count("of a later version") == 4)

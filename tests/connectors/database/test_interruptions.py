"""After a kill and a restart of the server in mid-crawl, the index equals a fresh crawl's."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.connectors.database.conftest import SERVERS
from tests.installation import Installation, eventually

pytestmark = [pytest.mark.process, pytest.mark.only_on("sqlite")]

ROWS = 600


def set_up(installation, place, **options):
    source = {"name": "Shop", "kind": "database", "settings": place.settings, **options}
    installation.apply({"sources": [source | {"audience": "everyone"}]})


def exported(installation):
    return sorted(installation.export(), key=lambda document: document["url"])


def crawl_to_the_end(installation):
    result = installation.run("crawl", "Shop", "--json", "--delay=0")
    assert json.loads(result.stdout)["finished"], result.stderr


@pytest.mark.parametrize("place", SERVERS, indirect=True)
def test_a_kill_and_a_restart(place, installation, tmp_path):
    def indexed():
        with closing(sqlite3.connect(installation.home / "crawladmin.sqlite3")) as own:
            return own.execute('SELECT "indexed" FROM jobs_job').fetchone()[0]

    def interrupted_crawl():
        before, process = indexed(), installation.spawn("crawl", "Shop")
        eventually(lambda: indexed() > before)
        return process

    place.fill(ROWS)
    set_up(installation, place, delay=0.02)
    (process := interrupted_crawl()).kill()
    process.wait()
    place.run("DELETE FROM articles WHERE name LIKE '1%7.txt'")
    process = interrupted_crawl()
    place.server.restart()
    assert indexed() < ROWS / 2
    changed = "UPDATE articles SET body = concat(name, ' is new.'), changed = ? WHERE name LIKE ?"
    place.run(changed, place.later(), "%3.txt")
    process.terminate()
    process.wait()
    for _ in ("the interrupted crawl", "the next one"):
        crawl_to_the_end(installation)

    with Installation(tmp_path / "fresh") as fresh:
        set_up(fresh.skip_migrating(), place)
        crawl_to_the_end(fresh)
        assert len(expected := exported(fresh)) == len(place.run("SELECT 1 FROM articles"))
    assert exported(installation) == expected
    assert int(installation.shell("print(SearchEntry.objects.count())")) == len(expected)

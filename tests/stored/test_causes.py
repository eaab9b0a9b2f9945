"""0.1.0 stored causes only as sentences. They are read once, when its database is opened."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from tests.stored.make import HERE, KEY

pytestmark = [pytest.mark.process, pytest.mark.slow]

# A document's answer, its reason and its error; the obstacle and the cause that these come to.
DOCUMENTS = [
    ("obstacle", "It is a login page.", "", "login_page", ""),
    ("obstacle", "The page is empty without JavaScript.", "", "needs_javascript", ""),
    ("page", "", "It needs a login: the server answered 401 Unauthorized.", "", "login"),
    ("page", "", "It has failed 10 crawls in a row. It is a login page.", "", "login"),
    ("page", "", "Redirect loop: it leads back to http://a.test/login-statistics", "", ""),
    ("none", "", "The certificate of x is not trusted: expired.", "", "untrusted_certificate"),
]
STATE = """
import json
print(json.dumps([
    list(Document.objects.order_by("id").values_list("obstacle", "error_cause")),
    [d.verdict_reason[:14] for d in Document.objects.filter(is_trap=True)],
    list(Crawl.objects.filter(repairs_search=True).values_list("id", flat=True)),
    dict(HistoryEntry.objects.exclude(edit="").values_list("action", "edit")),
]))
"""


def _store(installation):
    installation.home.mkdir(exist_ok=True)
    installation.environment["CRAWLADMIN_SECRET_KEY"] = KEY
    database = installation.home / "crawladmin.sqlite3"
    database.write_bytes(gzip.decompress((HERE / "0.1.0.sqlite3.gz").read_bytes()))
    return database


def test_the_old_sentences_become_values(installation):
    database = _store(installation)
    with closing(sqlite3.connect(database)) as old, old:
        ids = old.execute("SELECT id FROM jobs_document ORDER BY id").fetchall()
        for (pk,), row in zip(ids, DOCUMENTS, strict=False):
            columns = "answer = ?, answer_reason = ?, error = ?"
            old.execute(f"UPDATE jobs_document SET {columns} WHERE id = ?", [*row[:3], pk])
        repair = "the built-in search was found to have lost documents"
        old.execute("UPDATE jobs_crawl SET cause = ? WHERE id = 1", [repair])
        for pk, action in enumerate(("Added", "Changed", "Deleted", "Reset"), 1):
            old.execute("UPDATE jobs_historyentry SET action = ? WHERE id = ?", [action, pk])
    if installation.environment.get("DATABASE_URL"):
        installation.run("restore", database).check_returncode()
    causes, traps, repairs, edits = json.loads(installation.shell(STATE))
    assert causes[: len(DOCUMENTS)] == [list(row[3:]) for row in DOCUMENTS]
    assert (set(traps), repairs) == ({"Suspected trap"}, [1])
    assert edits == {"Added": "added", "Changed": "changed", "Deleted": "deleted"}

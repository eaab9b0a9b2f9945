"""What each release has stored opens whole, as a home on SQLite and as a backup on either."""

import gzip
import json
import re
import sqlite3
from contextlib import closing

import pytest
import yaml

from jobs.models.job import ChoreKind
from jobs.policy.addresses.identity import digest
from jobs.policy.scope.file_types import FILE_TYPES
from tests.furnished import SECRET
from tests.stored.make import CONTENTS, HERE, KEY

pytestmark = [pytest.mark.process, pytest.mark.slow]

# A restore on PostgreSQL fills the search anew, encrypts anew, and asks for audits.
REWRITTEN = {"SearchEntry", "Delivery", "Output", "Audit", "Worker", "Login", "AlertChannel"}
REWRITTEN |= {"HistoryEntry"}  # it notes the restore
# Migrations have moved what these held.
MOVED = {"false_pages", "true_pages", "likeness"}
USE = """
from django.test import Client
from tests import furnished
client = Client(SERVER_NAME="localhost")
client.force_login(User.objects.get(is_superuser=True), "jobs.views.access.RoleBackend")
assert {client.get(path).status_code for path in furnished.screens()} == {200}
assert "29 documents" in client.get("/search/?q=leaf").text
print(Login.objects.get().access().credentials.secret)
"""


def is_within(old, new):
    """A later version may have more keys."""
    if isinstance(old, dict):
        return all(key in new and is_within(old[key], new[key]) for key in old.keys() - MOVED)
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


def _as_with_a_secret_address(rows):
    """0.1.0 kept a webhook's address among its plain settings."""
    for output in rows["Output"]:
        if output["kind"] == "webhook" and output["settings"].pop("url", None):
            del output["sealed_secrets"]
    for difference in (d for entry in rows["HistoryEntry"] for d in entry["differences"]):
        difference[2] = re.sub(r"/hook$", "/…", difference[2])


def _as_with_connectors(rows):
    """0.1.0 had a column for each setting of either kind of source."""
    for source in rows["ContentSource"]:
        source["root"] = source.pop("folder")
        web = {name: source.pop(name) for name in ("obey_robots_txt", "user_agent", "contact")}
        folder = {"open_as": source.pop("open_as")}
        source["kind"], source["settings"] = ("folder", folder) if source["root"] else ("web", web)


def _as_with_held_removals(rows):
    """Its source with outside outputs has a login. test_restricted_outputs.py checks their rows."""
    (built_in,) = (output["id"] for output in rows["Output"] if output["kind"] == "search")
    rows["Delivery"] = [row for row in rows["Delivery"] if row["output_id"] == built_in]


def _as_with_the_search_to_rebuild(rows):
    for delivery in rows["Delivery"]:
        delivery["pending"] = True


def _as_with_more_file_types(rows, new_rows):
    """Its sources have all file types, and each job that has documents judges them again."""
    for source in rows["ContentSource"]:
        source["file_types"] = list(FILE_TYPES)
    old = {chore["id"] for chore in rows["Chore"]}
    again = (ChoreKind.RESCOPE, ChoreKind.RELEASE)
    new_rows["Chore"] = [c for c in new_rows["Chore"] if c["id"] in old or c["kind"] not in again]


def _as_with_a_full_crawl_due(old, new):
    """The upgrade adds a cause to each job that has crawled, and chores that apply the scope."""
    for before, after in zip(old["Job"], new["Job"], strict=True):
        cause = before.pop("full_crawl_cause")
        assert after["full_crawl_cause"].startswith(cause)
        assert (after["full_crawl_cause"] != cause) == bool(
            before["crawl_id"] or before["last_crawl_id"]
        )
    stored = {chore["id"] for chore in old["Chore"]}
    new["Chore"] = [chore for chore in new["Chore"] if chore["id"] in stored]
    for before, after in zip(old["Document"], new["Document"], strict=True):
        assert before.pop("duplicate") == (after["copy_of"] is not None)


def _without_the_folder_key(dump):
    """0.1.0 dumped an empty `open_as` for web sources too."""
    for source in dump["sources"]:
        if source["start_addresses"][0].startswith("http"):
            assert source.pop("open_as", "") == ""
    return dump


@pytest.mark.parametrize("file", sorted(HERE.glob("*.sqlite3.gz")), ids=lambda file: file.name)
def test_it_opens_whole(file, installation):
    stored = json.loads(gzip.decompress((HERE / file.name.replace("sqlite3", "json")).read_bytes()))
    installation.home.mkdir(exist_ok=True)
    database, rewritten = installation.home / "crawladmin.sqlite3", set()
    database.write_bytes(gzip.decompress(file.read_bytes()))
    installation.environment["CRAWLADMIN_SECRET_KEY"] = KEY
    if installation.environment.get("DATABASE_URL"):
        installation.run("restore", database).check_returncode()
        rewritten = REWRITTEN
    rows = json.loads(installation.shell(CONTENTS))
    stored["dump"] = re.sub(r"url: \S+/hook", "url: ${PICKY_URL}", stored["dump"])
    stored["dump"] = re.sub(r"(?<=file_types: ).*", str(list(FILE_TYPES)), stored["dump"])
    _as_with_a_secret_address(stored["rows"])
    _as_with_connectors(stored["rows"])
    _as_with_held_removals(stored["rows"])
    _as_with_held_removals(rows)
    _as_with_the_search_to_rebuild(stored["rows"])
    _as_with_a_full_crawl_due(stored["rows"], rows)
    _as_with_more_file_types(stored["rows"], rows)
    assert all(stored["rows"].values()), "a kind of row is lacking"
    assert {n for n, old in stored["rows"].items() if not is_within(old, rows[n])} <= rewritten
    assert is_within(stored["export"], installation.export())
    dumped = yaml.safe_load(installation.run("dump").stdout)
    assert is_within(_without_the_folder_key(yaml.safe_load(stored["dump"])), dumped)
    assert installation.shell(USE).strip() == SECRET


FILTERS = """
from jobs.policy.search.filters import filter_for
from jobs.engine.search.answers import Question, answer
from jobs.store.trimming import UNTRIMMED
for typed in ("C++", "C#", "C"):
    filters = [filter_for("author", "text", "has", typed)]
    print(answer(UNTRIMMED, Question(filters=filters)).total)
"""


@pytest.mark.only_on("sqlite")  # a restore on PostgreSQL fills the search anew
def test_the_first_release_s_search_tells_signs_apart_at_once(installation):
    installation.home.mkdir(exist_ok=True)
    database = installation.home / "crawladmin.sqlite3"
    database.write_bytes(gzip.decompress((HERE / "0.1.0.sqlite3.gz").read_bytes()))
    with closing(sqlite3.connect(database)) as old, old:
        ids = old.execute("SELECT document_id FROM jobs_searchentry LIMIT 3").fetchall()
        for (pk,), author in zip(ids, ("C++", "C++", "C#"), strict=True):
            text = "jobs_documenttext SET properties = json_set(properties, '$.author', ?)"
            entry = "jobs_searchentry SET filters = json_set(filters, '$.author__text', ?)"
            old.execute(f"UPDATE {text} WHERE document_id = ?", [author, pk])
            old.execute(f"UPDATE {entry} WHERE document_id = ?", [" c ", pk])
    installation.environment["CRAWLADMIN_SECRET_KEY"] = KEY
    assert installation.shell(FILTERS).split() == ["2", "1", "0"]


REBUILDING = """
from jobs.engine.delivery.dispatcher import deliver
from jobs.engine.search.answers import Question, answer
from jobs.store.trimming import UNTRIMMED
Output.objects.exclude(kind="search").update(retry_at="2999-01-01T00:00Z")
for _ in range(2):
    print(*(answer(UNTRIMMED, Question(typed)).total for typed in ("leaf", "leafs")))
    deliver(60)
"""


@pytest.mark.only_on("sqlite")
def test_the_first_release_s_search_answers_while_it_learns_stems(installation):
    installation.home.mkdir(exist_ok=True)
    stored = gzip.decompress((HERE / "0.1.0.sqlite3.gz").read_bytes())
    (installation.home / "crawladmin.sqlite3").write_bytes(stored)
    installation.environment["CRAWLADMIN_SECRET_KEY"] = KEY
    assert installation.shell(REBUILDING).split() == ["29", "0", "29", "29"]


DECISIONS = """
from jobs.engine.run import advance
job = Document.objects.filter(held=True).get().job
while advance.advance(job.pk, 60):
    pass
group = FailureGroup.objects.get()
print(Document.objects.filter(held=True).count(), group.accepted, group.after["text"])
print(job.removals.get().removed, Alert.objects.get(key__startswith="held").channel_ids)
"""


def test_what_operators_approved_and_accepted_with_the_first_release_stays_so(installation):
    installation.home.mkdir(exist_ok=True)
    database = installation.home / "crawladmin.sqlite3"
    database.write_bytes(gzip.decompress((HERE / "0.1.0.sqlite3.gz").read_bytes()))
    with closing(sqlite3.connect(database)) as old, old:
        held, job = old.execute("SELECT id, job_id FROM jobs_document WHERE held").fetchone()
        old.execute("UPDATE jobs_document SET held = (id = ?)", [held])
        approval = json.dumps({"causes": ["unreachable"]})
        old.execute("UPDATE jobs_chore SET kind = 11, details = ? WHERE kind = 9", [approval])
        accepted = json.dumps([digest("leaf 7\nThis is leaf 7.")])
        old.execute("UPDATE jobs_job SET true_pages = ? WHERE id = ?", [accepted, job])
    installation.environment["CRAWLADMIN_SECRET_KEY"] = KEY
    if installation.environment.get("DATABASE_URL"):
        installation.run("restore", database).check_returncode()
    assert installation.shell(DECISIONS).strip() == "0 True This is leaf 7.\n1 [1]"

"""An upgrade from the first release shows how far it is, and goes on after a kill."""

import gzip
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.installation import MANAGE
from tests.site import prose
from tests.stored.make import HERE, KEY

pytestmark = [pytest.mark.process, pytest.mark.slow]

# The command, in small parts. It kills itself just after the given statement has run twice.
KILLED = """
import importlib, os, signal, sys
import django
from django.db.backends.signals import connection_created
sign, seen = sys.argv.pop(1), []
def watch(execute, sql, *arguments):
    result = execute(sql, *arguments)
    seen.extend([sql] * (sign in sql))
    if len(seen) == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    return result
def listen(connection, **_):
    connection.execute_wrappers.append(watch)
connection_created.connect(listen)
os.environ["DJANGO_SETTINGS_MODULE"] = "crawladmin.settings"
django.setup()
importlib.import_module("jobs.migrations.0047_compressed_texts").ROWS = 8
from crawladmin.cli import main
main()
"""
SIGNS = ["ALTER TABLE", "UPDATE jobs_documenttext SET text", "INSERT INTO jobs_indexedwords"]
STATE = """
import json
from jobs.engine.search.answers import Question, answer
from jobs.store.trimming import UNTRIMMED
from jobs.engine.delivery.dispatcher import deliver
Output.objects.exclude(kind="search").update(retry_at="2999-01-01T00:00Z")
print(answer(UNTRIMMED, Question("appendage")).total)
deliver(60)
print(answer(UNTRIMMED, Question("appendage")).total)
print(sum(text.endswith(TEXT) for text in DocumentText.objects.values_list("text", flat=True)))
"""


@pytest.fixture
def old(new_installation):
    """The stored home with long texts, as a file, and how many entries and texts it has."""
    new_installation.home.mkdir(exist_ok=True)
    new_installation.environment["CRAWLADMIN_SECRET_KEY"] = KEY
    file, text = new_installation.home / "crawladmin.sqlite3", f"appendage {prose(1, 100).lower()}"
    file.write_bytes(gzip.decompress((HERE / "0.1.0.sqlite3.gz").read_bytes()))
    with closing(sqlite3.connect(file)) as database, database:
        texts = database.execute("UPDATE jobs_documenttext SET text = text || ' ' || ?", [text])
        sql = "UPDATE jobs_searchwords SET text = text || ' ' || ?"
        entries = database.execute(sql, [text.replace(".", " ")])
        return file, f"TEXT = {text!r}{STATE}", entries.rowcount, texts.rowcount


def killed(installation, sign, *arguments):
    command = [MANAGE[0], "-c", KILLED, sign, *arguments]
    result = subprocess.run(command, env=installation.environment, capture_output=True, text=True)
    assert result.returncode == -signal.SIGKILL, result.stderr
    return result.stdout + result.stderr


@pytest.mark.only_on("sqlite")
def test_a_home_loses_nothing_and_keeps_the_backup_from_before(new_installation, old):
    _, state, entries, texts = old
    told = "".join(killed(new_installation, sign, "dump") for sign in SIGNS)
    assert "upgrading the database, step 1 of " in told
    assert f"compressing texts, 8 of {texts}" in told
    last = new_installation.run("dump")
    assert f"indexing texts, {entries - 8} of {entries - 8}" in last.stderr
    assert new_installation.shell(state).split() == [str(entries), str(entries), str(texts)]
    steps = set()
    for backup in (new_installation.home / "backups").iterdir():
        with closing(sqlite3.connect(backup)) as before:
            steps.update(
                before.execute("SELECT count(*) FROM django_migrations WHERE app = 'jobs'")
            )
    assert steps == {(2,)}


def test_a_restore_that_is_killed_can_be_repeated(new_installation, old, tmp_path):
    file, state, entries, texts = old
    backup = file.rename(tmp_path / "backup")
    before = backup.read_bytes()
    assert "compressing texts" in killed(new_installation, SIGNS[-1], "restore", backup)
    assert backup.read_bytes() == before
    new_installation.run("restore", backup).check_returncode()
    assert list(new_installation.home.glob("*/backup")) == []
    assert new_installation.shell(state).split()[1:] == [str(entries), str(texts)]


@pytest.mark.only_on("sqlite")
def test_the_note_of_an_earlier_upgrade_spares_no_backup(new_installation, old):
    (new_installation.home / "upgrade-under-way").write_text("1 2")
    killed(new_installation, SIGNS[0], "dump")
    assert len(list((new_installation.home / "backups").iterdir())) == 1

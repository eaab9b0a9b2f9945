"""0.1.0 stored a webhook's address as plain text, and did not store who made an invitation."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from tests.stored.make import HERE, KEY

pytestmark = [pytest.mark.process, pytest.mark.slow]

ADDRESS = "http://127.0.0.1:9/hooks/present-key?sig=present-value"
EARLIER, DELETED = "http://127.0.0.1:9/earlier-key", "http://127.0.0.1:9/deleted-key"
STATE = """
import json
from django.utils import timezone
from jobs.engine.delivery import senders
from jobs.engine.people import accounts
output = Output.objects.get(name="picky")
print(json.dumps([
    senders.sender_for(output).target.settings["url"],
    output.error,
    [[str(one), str(one.made_by)] for one in accounts.open_invitations(timezone.now())],
]))
"""


def _store(database):
    database.write_bytes(gzip.decompress((HERE / "0.1.0.sqlite3.gz").read_bytes()))
    told = "Webhook answered 404: ada cannot POST /hooks/present-key"
    with closing(sqlite3.connect(database)) as old, old:

        def note(who, kind, pk, differences=(), at="2030-01-01"):
            old.execute(
                "INSERT INTO jobs_historyentry (at, who, through, kind, subject_id, subject, "
                "action, differences) VALUES (?, ?, 'screen', ?, ?, 'x', 'Changed', ?)",
                [f"{at} 00:00:00", who, kind, pk, json.dumps(differences)],
            )

        settings = json.dumps({"url": ADDRESS, "user": "ada"})
        old.execute("UPDATE jobs_output SET settings = ?, error = ? WHERE id = 3", [settings, told])
        old.execute("UPDATE jobs_delivery SET refusal = ? WHERE output_id = 3", [told])
        old.execute("UPDATE jobs_alert SET key = 'down 3', text = ? WHERE id = 1", [EARLIER])
        note("administrator", "output", 3, [["url", EARLIER, ADDRESS]])
        note("administrator", "output", 9, [["kind", "webhook", ""], ["url", DELETED, ""]])
        makers = {"administrator": "2030-01-01", "operator": "2030-01-01", "gone": "2030-01-01"}
        for pk, (who, at) in enumerate([*makers.items(), ("administrator", "2020-01-01")], 10):
            old.execute(
                "INSERT INTO jobs_invitation (id, name, role, digest, expires_at) "
                "VALUES (?, ?, 3, ?, '2999-01-01 00:00:00')",
                [pk, f"guest {pk}", str(pk)],
            )
            note(who, "invitation", pk, at=at)


def _check(installation, backup):
    assert json.loads(installation.shell(STATE)) == [
        ADDRESS,
        "Webhook answered 404: [user name] cannot POST …",
        [["guest 10", "administrator"]],
    ]
    installation.run("backup", backup).check_returncode()
    stored = backup.read_text("latin-1")
    keys = ["present-key", "present-value", "earlier-key", "deleted-key"]
    assert [key for key in keys if key in stored] == []


@pytest.mark.only_on("sqlite")
def test_an_upgrade_seals_the_address_and_a_new_key_keeps_it(installation, tmp_path):
    installation.home.mkdir(exist_ok=True)
    _store(installation.home / "crawladmin.sqlite3")
    (installation.home / "secret_key").write_text(KEY)
    installation.run("rotate-key").check_returncode()
    _check(installation, tmp_path / "new")


def test_so_does_a_restore_under_another_key(installation, tmp_path):
    _store(tmp_path / "old")
    installation.run("restore", tmp_path / "old", CRAWLADMIN_OLD_SECRET_KEY=KEY).check_returncode()
    _check(installation, tmp_path / "new")

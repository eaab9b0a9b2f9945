"""0.1.0 knew fewer file types, and excluded the others by their endings."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from jobs.policy.scope.file_types import FILE_TYPES
from tests.stored.make import HERE, KEY

pytestmark = [pytest.mark.process, pytest.mark.slow, pytest.mark.only_on("sqlite")]

STATE = """
import json
from jobs.engine.run import advance
archive = Document.objects.get(address__endswith=".zip")
while advance.advance(archive.job_id, 60):
    pass
archive.refresh_from_db()
types = dict(ContentSource.objects.values_list("name", "file_types"))
print(json.dumps([archive.verdict, archive.in_scope, types["resting"], types["budgeted"]]))
"""


def test_sources_that_had_all_types_get_the_new_ones_and_keep_them(installation, tmp_path):
    installation.home.mkdir(exist_ok=True)
    installation.environment["CRAWLADMIN_SECRET_KEY"] = KEY
    database = installation.home / "crawladmin.sqlite3"
    database.write_bytes(gzip.decompress((HERE / "0.1.0.sqlite3.gz").read_bytes()))
    with closing(sqlite3.connect(database)) as old, old:
        (all_types,) = old.execute("SELECT file_types FROM jobs_contentsource").fetchone()
        old.execute(
            "UPDATE jobs_contentsource SET file_types = '[\"pdf\"]' WHERE name = 'budgeted'"
        )
        old.execute(
            "UPDATE jobs_document SET address = address || '.zip', verdict = 'exclude', "
            "in_scope = 0 WHERE id = (SELECT max(id) FROM jobs_document "
            "WHERE job_id = 1 AND in_scope AND depth = 1)"
        )
    expected = ["include", True, list(FILE_TYPES), ["pdf"]]
    assert json.loads(installation.shell(STATE)) == expected

    (file := tmp_path / "old.yaml").write_text(
        f"sources: [{{name: resting, file_types: {all_types}}}]"
    )
    installation.run("apply", file).check_returncode()
    assert json.loads(installation.shell(STATE)) == expected

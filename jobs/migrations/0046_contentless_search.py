"""On SQLite, an index that keeps no copy of its words. The next migration fills it."""

from typing import Any

from django.db import migrations

import jobs.models.fields

STATEMENTS = [
    "ALTER TABLE jobs_searchwords RENAME TO jobs_oldsearchwords",
    "CREATE VIRTUAL TABLE jobs_searchwords USING fts5(title, text, content='', tokenize='ascii')",
    # A whole batch becomes one segment, and segments are merged less often.
    "INSERT INTO jobs_searchwords (jobs_searchwords, rank) "
    "VALUES ('hashsize', 16777216), ('automerge', 16), ('crisismerge', 64)",
    "CREATE TABLE jobs_indexedwords "
    "(id integer PRIMARY KEY, document_id bigint, checksum integer, labels NOT NULL, words)",
    "CREATE INDEX words_of_a_text ON jobs_indexedwords (document_id) WHERE document_id IS NOT NULL",
]


def create(apps: Any, schema_editor: Any) -> None:
    for statement in STATEMENTS if schema_editor.connection.vendor == "sqlite" else ():
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0045_packed_links")]
    operations = [
        migrations.RunPython(create),
        # The column stays as it is: SQLite takes bytes in a column for text.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="documenttext",
                    name="text",
                    field=jobs.models.fields.CompressedTextField(blank=True),
                )
            ]
        ),
    ]

"""The built-in search: its output, and the table of words, which differs by database."""

from typing import Any

from django.db import migrations

TABLES = {
    "sqlite": [
        "CREATE VIRTUAL TABLE jobs_searchwords USING fts5(title, text, tokenize='ascii')",
        # A whole batch becomes one segment, and segments are merged less often: 40% less time.
        "INSERT INTO jobs_searchwords (jobs_searchwords, rank) "
        "VALUES ('hashsize', 16777216), ('automerge', 16), ('crisismerge', 64)",
    ],
    "postgresql": [
        "CREATE TABLE jobs_searchwords "
        "(id bigint PRIMARY KEY, vector tsvector NOT NULL, words text NOT NULL)",
        "CREATE INDEX jobs_searchwords_vector ON jobs_searchwords USING gin (vector)",
        # Several times as fast as the default, where the server was built with it.
        "DO $$ BEGIN ALTER TABLE jobs_documenttext ALTER text SET COMPRESSION lz4; "
        "ALTER TABLE jobs_searchwords ALTER vector SET COMPRESSION lz4, "
        "ALTER words SET COMPRESSION lz4; EXCEPTION WHEN feature_not_supported THEN END $$",
    ],
}


def create(apps: Any, schema_editor: Any) -> None:
    for statement in TABLES[schema_editor.connection.vendor]:
        schema_editor.execute(statement)
    outputs = apps.get_model("jobs", "Output").objects.using(schema_editor.connection.alias)
    outputs.create(name="search", kind="search", audit_every=None)


def drop(apps: Any, schema_editor: Any) -> None:
    schema_editor.execute("DROP TABLE jobs_searchwords")
    apps.get_model("jobs", "Output").objects.filter(kind="search").delete()


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]

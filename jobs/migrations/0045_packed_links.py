"""Packed links. The rows of earlier versions stay, until their page's links are saved again."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models

import jobs.models.fields

INDEXES = {
    "sqlite": [
        "CREATE VIRTUAL TABLE jobs_packedlinkindex USING fts5(targets, content='jobs_packedlinks', "
        "content_rowid='page_id', detail=none, columnsize=0, tokenize=\"ascii tokenchars '-'\")",
        "INSERT INTO jobs_packedlinkindex (jobs_packedlinkindex, rank) VALUES ('automerge', 8)",
    ],
    # Every search of the index reads its whole pending list, so that is kept short.
    "postgresql": [
        "CREATE INDEX jobs_packedlinkindex ON jobs_packedlinks USING gin (targets) "
        "WITH (gin_pending_list_limit = 256)"
    ],
}


def create(apps: Any, schema_editor: Any) -> None:
    for statement in INDEXES[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0044_guarded_cause")]
    operations = [
        migrations.CreateModel(
            name="PackedLinks",
            fields=[
                (
                    "page",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="jobs.document",
                    ),
                ),
                (
                    "targets",
                    jobs.models.fields.IntegerListField(
                        help_text="Their ids, negative where the link changes server."
                    ),
                ),
            ],
        ),
        migrations.RunPython(create),
    ]

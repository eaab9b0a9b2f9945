from typing import Any

import django.db.models.deletion
from django.db import migrations, models
from django.utils import timezone


def count_what_was_crawled(apps: Any, schema_editor: Any) -> None:
    """Asks for each job's map, and sums up the crawls that have ended.

    Only of a job's last crawl is it known how many documents it left in the index.
    """
    database, now = schema_editor.connection.alias, timezone.now()
    job, crawl, folder_map, summary = (
        apps.get_model("jobs", name) for name in ("Job", "Crawl", "FolderMap", "CrawlSummary")
    )
    jobs = job.objects.using(database)
    folder_map.objects.using(database).bulk_create(
        folder_map(job_id=pk, is_stale=True, due_at=now, tells_growth=not indexed)
        for pk, indexed in jobs.values_list("pk", "indexed")
    )
    indexed_by = dict(jobs.filter(crawl=None).values_list("last_crawl", "indexed"))
    ended = crawl.objects.using(database).exclude(ended_at=None).exclude(ending="replaced")
    rows = ended.exclude(kind__in=["partial", "continuous"]).order_by("id")
    summary.objects.using(database).bulk_create(
        (
            summary(job_id=job_id, crawl_id=pk, at=at, errors=failed, documents=indexed_by.get(pk))
            for pk, job_id, at, failed in rows.values_list("pk", "job", "ended_at", "failed")
        ),
        batch_size=1000,
    )


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0040_moves"),
    ]

    operations = [
        migrations.CreateModel(
            name="FolderMap",
            fields=[
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="jobs.job",
                    ),
                ),
                ("census_mark", models.TextField(blank=True)),
                ("is_stale", models.BooleanField(default=False)),
                ("cursor", models.BigIntegerField(null=True)),
                ("due_at", models.DateTimeField(db_index=True, null=True)),
                ("counted_at", models.DateTimeField(null=True)),
                ("period", models.BigIntegerField(default=0)),
                ("tells_growth", models.BooleanField(default=True)),
            ],
        ),
        migrations.CreateModel(
            name="CountedStretch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.BigIntegerField()),
                ("mark", models.TextField(blank=True)),
                ("packed_counts", models.BinaryField()),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("mark", "")), fields=["job"], name="unmarked_stretches"
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("job", "number"), name="one_stretch_a_number")
                ],
            },
        ),
        migrations.CreateModel(
            name="CrawlSummary",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                (
                    "documents",
                    models.BigIntegerField(
                        help_text="Empty: an earlier release crawled.", null=True
                    ),
                ),
                ("errors", models.BigIntegerField()),
                ("awaits_folders", models.BooleanField(default=False)),
                ("folders", models.JSONField(null=True)),
                ("names_refused", models.BooleanField(default=False)),
                (
                    "crawl",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="jobs.crawl",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["job", "id"], name="summary_by_job"),
                    models.Index(
                        condition=models.Q(("awaits_folders", True)),
                        fields=["job"],
                        name="open_summaries",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="FolderCount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.BigIntegerField()),
                ("parent", models.BigIntegerField()),
                ("rule_id", models.BigIntegerField(verbose_name="access rule")),
                ("known", models.BigIntegerField()),
                ("indexed", models.BigIntegerField()),
                ("failed", models.BigIntegerField()),
                ("excluded", models.BigIntegerField()),
                ("copies", models.BigIntegerField()),
                ("documents", models.BigIntegerField()),
                ("growth", models.BigIntegerField()),
                ("period", models.BigIntegerField()),
                ("address", models.TextField()),
                (
                    "job",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["job", "parent", "address"], name="subfolders"),
                    models.Index(
                        condition=models.Q(("growth", 0), _negated=True),
                        fields=["job", "period"],
                        name="changed_folders",
                    ),
                    models.Index(
                        condition=models.Q(("known", 0)), fields=["job"], name="emptied_folders"
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("job", "key", "rule_id"), name="one_count_a_folder"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="PreviousText",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("replaced_at", models.DateTimeField(db_index=True)),
                ("is_superseded", models.BooleanField(default=False)),
                ("packed", models.BinaryField()),
                (
                    "document",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.document",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("is_superseded", True)),
                        fields=["document"],
                        name="superseded_texts",
                    )
                ],
            },
        ),
        migrations.RunPython(count_what_was_crawled, migrations.RunPython.noop),
    ]

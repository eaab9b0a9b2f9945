import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0026_address_families"),
    ]

    operations = [
        migrations.CreateModel(
            name="NotFoundProbe",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("address", models.TextField()),
                (
                    "wanted_at",
                    models.DateTimeField(help_text="Until it has been fetched.", null=True),
                ),
                ("checked_at", models.DateTimeField(null=True)),
                ("quota_key", models.BigIntegerField(db_default=0)),
                ("content_key", models.BigIntegerField(null=True)),
                ("echo_key", models.BigIntegerField(null=True)),
                ("points_to", models.BigIntegerField(null=True)),
            ],
        ),
        migrations.RemoveIndex(
            model_name="document",
            name="equal_content",
        ),
        migrations.AddField(
            model_name="document",
            name="comparison",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="document",
            name="copy_of",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="document",
            name="echo_key",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="document",
            name="names_itself",
            field=models.BooleanField(db_default=False, verbose_name="names itself as canonical"),
        ),
        migrations.AddField(
            model_name="document",
            name="nofollow",
            field=models.BooleanField(db_default=False, help_text="So its links are not followed."),
        ),
        migrations.AddField(
            model_name="document",
            name="not_found_key",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="document",
            name="skipped_type",
            field=models.TextField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="searchentry",
            name="file_key",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AlterField(
            model_name="crawl",
            name="phase",
            field=models.PositiveSmallIntegerField(
                choices=[
                    (0, "Fetching"),
                    (1, "Checking redirects"),
                    (13, "Judging lost links and redirects"),
                    (21, "Asking for addresses that cannot exist"),
                    (22, "Finding false “not found” pages"),
                    (14, "Holding withdrawn pages"),
                    (15, "Withholding refused documents"),
                    (2, "Counting hops anew"),
                    (3, "Applying lost links"),
                    (4, "Removing expired documents"),
                    (5, "Choosing among equal pages"),
                    (23, "Checking copies"),
                    (6, "Counting removals"),
                    (7, "Holding removals"),
                    (8, "Removing documents"),
                    (9, "Forgetting what left the scope"),
                    (10, "Deleting unlinked addresses"),
                    (11, "Resending what could not be read"),
                    (12, "Finishing"),
                ],
                default=0,
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("content_key__isnull", False)),
                fields=["job", "content_key", "copy_of"],
                name="equal_content",
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("echo_key__isnull", False)),
                fields=["job", "echo_key", "id"],
                name="with_echo_key",
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("not_found_key__isnull", False)),
                fields=["job", "not_found_key", "id"],
                name="with_not_found_key",
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("copy_of__isnull", False)),
                fields=["job", "copy_of", "id"],
                name="with_copy_of",
            ),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(("skipped_type__isnull", False)),
                fields=["job", "skipped_type", "id"],
                name="with_skipped_type",
            ),
        ),
        migrations.AddIndex(
            model_name="searchentry",
            index=models.Index(
                condition=models.Q(("file_key__isnull", False)),
                fields=["file_key"],
                name="equal_files",
            ),
        ),
        migrations.AddField(
            model_name="notfoundprobe",
            name="host",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="jobs.host"
            ),
        ),
        migrations.AddField(
            model_name="notfoundprobe",
            name="job",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="jobs.job"
            ),
        ),
        migrations.RunSQL(
            "UPDATE jobs_document SET copy_of = points_to WHERE duplicate", migrations.RunSQL.noop
        ),
        migrations.RemoveField(
            model_name="document",
            name="duplicate",
        ),
    ]

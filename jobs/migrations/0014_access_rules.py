from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0013_causes_as_values"),
    ]

    operations = [
        migrations.CreateModel(
            name="StoredAccessRule",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("lists", models.JSONField()),
                ("problem", models.TextField(blank=True)),
            ],
            options={
                "verbose_name": "access rule",
            },
        ),
        migrations.AddField(
            model_name="contentsource",
            name="audience",
            field=models.CharField(
                blank=True,
                choices=[
                    ("permissions", "Whoever can open each document at its source"),
                    ("everyone", "Everyone who may search"),
                    ("chosen", "Chosen groups and people"),
                    ("administrators", "Administrators only"),
                ],
                default="",
                max_length=15,
                verbose_name="who may find its documents",
            ),
        ),
        migrations.AddField(
            model_name="contentsource",
            name="readers",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="document",
            name="rule_id",
            field=models.BigIntegerField(db_default=0, verbose_name="access rule"),
        ),
        migrations.AddField(
            model_name="replacedversion",
            name="rule_id",
            field=models.BigIntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="searchentry",
            name="rule_id",
            field=models.BigIntegerField(db_default=0, verbose_name="access rule"),
        ),
        migrations.AlterField(
            model_name="searchentry", name="job_id", field=models.BigIntegerField()
        ),
        migrations.AddIndex(
            model_name="searchentry",
            index=models.Index(fields=["job_id", "rule_id"], name="entry_by_rule"),
        ),
        migrations.AlterField(
            model_name="crawl",
            name="phase",
            field=models.PositiveSmallIntegerField(
                choices=[
                    (0, "Fetching"),
                    (1, "Checking redirects"),
                    (13, "Judging lost links and redirects"),
                    (14, "Holding withdrawn pages"),
                    (15, "Withholding refused documents"),
                    (2, "Counting hops anew"),
                    (3, "Applying lost links"),
                    (4, "Removing expired documents"),
                    (5, "Choosing canonical pages"),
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
        migrations.AlterField(
            model_name="document",
            name="error_cause",
            field=models.CharField(
                blank=True,
                choices=[
                    ("", "Other"),
                    ("login", "Login"),
                    ("denied", "Denied"),
                    ("untrusted_certificate", "Untrusted certificate"),
                ],
                db_default="",
                max_length=24,
            ),
        ),
    ]

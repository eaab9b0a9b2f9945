from typing import Any

from django.db import migrations, models

_BEGIN_AGAIN = 14
_CAUSE = "this version of crawladmin reads pages and files in a new way"


def make_full_crawls_due(apps: Any, editor: Any) -> None:
    """The generation rises only when that crawl begins, so reading permissions opens no file."""
    alias = editor.connection.alias
    jobs = apps.get_model("jobs", "Job").objects.using(alias)
    for job in jobs.exclude(crawl=None, last_crawl=None):
        job.full_crawl_cause = ", ".join(filter(None, [job.full_crawl_cause, _CAUSE]))
        job.save(update_fields=["full_crawl_cause"])
    for job in jobs.filter(crawl__kind="continuous"):
        apps.get_model("jobs", "Chore").objects.using(alias).create(job=job, kind=_BEGIN_AGAIN)


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0021_content_key"),
    ]

    operations = [
        migrations.AddField(
            model_name="documenttext",
            name="extraction",
            field=models.PositiveSmallIntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="documenttext",
            name="structure",
            field=models.TextField(blank=True, db_default=""),
        ),
        migrations.AddField(
            model_name="output",
            name="markdown",
            field=models.BooleanField(
                default=False,
                help_text="In the field “markdown”: the text with its headings, lists, tables and code. It doubles a document’s size.",
                verbose_name="also send Markdown",
            ),
        ),
        migrations.AlterField(
            model_name="chore",
            name="kind",
            field=models.PositiveSmallIntegerField(
                choices=[
                    (1, "Deleting its documents"),
                    (2, "Deleting its stored links"),
                    (3, "Adding the start addresses"),
                    (4, "Applying the new scope"),
                    (5, "Updating its outputs"),
                    (6, "Planning the next checks"),
                    (7, "Choosing documents to check"),
                    (8, "Starting"),
                    (9, "Releasing what is back in scope"),
                    (10, "Removing what left the scope"),
                    (11, "Removing approved documents"),
                    (12, "Applying what the checks found"),
                    (13, "Choosing folders to read permissions from"),
                    (14, "Starting the full crawl that an upgrade asks for"),
                ]
            ),
        ),
        migrations.RunPython(make_full_crawls_due, migrations.RunPython.noop),
    ]

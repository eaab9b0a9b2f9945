from typing import Any

from django.db import migrations

_OLD = "html txt md csv pdf docx pptx xlsx doc ppt xls odt ods rtf eml"
_ALL = """
    html txt md csv xml pdf epub docx doc odt rtf xlsx xlsb xls ods pptx ppt odp eml msg zip other
"""
_RESCOPE, _RELEASE = 4, 9


def add_file_types(apps: Any, editor: Any) -> None:
    """Addresses that were excluded for their ending are judged again."""
    alias = editor.connection.alias
    chores = apps.get_model("jobs", "Chore").objects.using(alias)
    for job in apps.get_model("jobs", "Job").objects.using(alias).select_related("source"):
        if set(job.source.file_types) >= set(_OLD.split()):
            job.source.file_types = _ALL.split()
            job.source.save(update_fields=["file_types"])
        if job.known and job.state != "deleting":
            chores.update_or_create(job=job, kind=_RESCOPE, defaults={"cursor": 0, "done": 0})
            chores.update_or_create(job=job, kind=_RELEASE, defaults={"cursor": 0, "done": 0})


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0023_ocr_queue"),
    ]

    operations = [
        migrations.RunPython(add_file_types, migrations.RunPython.noop),
    ]

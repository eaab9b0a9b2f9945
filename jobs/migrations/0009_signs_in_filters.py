"""The built-in search's filters tell C++ from C. They are worked out anew from the stored text."""

from typing import Any

from django.db import migrations
from django.db.models import JSONField, OuterRef, Subquery

from jobs.policy.search.filters import comparable

CHUNK = 2000


def work_out_anew(apps: Any, schema_editor: Any) -> None:
    connection = schema_editor.connection
    texts = apps.get_model("jobs", "DocumentText").objects.filter(pk=OuterRef("document_id"))
    entries = (
        apps.get_model("jobs", "SearchEntry")
        .objects.using(connection.alias)
        .annotate(properties=Subquery(texts.values("properties")))
        .order_by("id")
        .values_list("id", "title", "properties", "filters")
    )
    last = 0
    while rows := list(entries.filter(id__gt=last)[:CHUNK]):
        last = rows[-1][0]
        changed = [
            (JSONField().get_db_prep_save(new, connection), pk)
            for pk, title, properties, old in rows
            # An entry that has no text is about to be removed.
            if properties is not None and (new := comparable(properties | {"title": title})) != old
        ]
        with connection.cursor() as cursor:
            cursor.executemany("UPDATE jobs_searchentry SET filters = %s WHERE id = %s", changed)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0008_submissions")]
    operations = [migrations.RunPython(work_out_anew, migrations.RunPython.noop)]

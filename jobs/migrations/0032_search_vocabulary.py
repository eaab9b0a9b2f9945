"""The search's vocabulary. All documents are indexed again, and keep their entries until then."""

from typing import Any

from django.db import migrations

TABLES = {
    "sqlite": "(word text NOT NULL, stem text NOT NULL, PRIMARY KEY (word, stem)) WITHOUT ROWID",
    "postgresql": '(word text COLLATE "C", stem text COLLATE "C", PRIMARY KEY (word, stem))',
}


def create(apps: Any, schema_editor: Any) -> None:
    connection = schema_editor.connection
    schema_editor.execute(f"CREATE TABLE jobs_searchvocabulary {TABLES[connection.vendor]}")
    schema_editor.execute("CREATE INDEX words_by_stem ON jobs_searchvocabulary (stem)")
    deliveries = apps.get_model("jobs", "Delivery").objects.using(connection.alias)
    deliveries.filter(output__kind="search", refusal="").update(pending=True)


def drop(apps: Any, schema_editor: Any) -> None:
    schema_editor.execute("DROP TABLE jobs_searchvocabulary")


class Migration(migrations.Migration):
    dependencies = [("jobs", "0031_link_texts")]
    operations = [migrations.RunPython(create, drop)]

"""Outputs get `access`. What they hold and may no longer get waits for a decision."""

from importlib import import_module
from typing import Any

from django.db import migrations, models

from jobs.sealing import unsealed

_READ_PERMISSIONS = 13
_SOLR_ENDINGS = {"text": "_t", "list": "_ss", "number": "_d", "date": "_dt"}


def _rows(apps: Any, editor: Any, model: str) -> Any:
    return apps.get_model("jobs", model).objects.using(editor.connection.alias)


def make_room_for_access(apps: Any, editor: Any) -> None:
    """A field that an output already calls `access` keeps that name, and ours gets another."""
    properties = _rows(apps, editor, "ManagedProperty").filter(name="access")
    for output in _rows(apps, editor, "Output").exclude(kind="search"):
        names, is_solr = output.field_names, output.kind == "solr"
        if "access" in names:
            names["access_property"] = names.pop("access")
        elif own := properties.filter(source__job__outputs=output).first():
            names["access_property"] = "access" + (_SOLR_ENDINGS[own.type] if is_solr else "")
        if (usual := "access_s" if is_solr else "access") in names.values():
            names["access"] = f"crawladmin_{usual}"
        output.save(update_fields=["field_names"])


def _restricted_sources(apps: Any, editor: Any) -> list[int]:
    earlier = import_module("jobs.migrations.0011_secret_addresses_and_inviters")
    keys = earlier._known_keys(editor.connection)

    def has_credentials(login: Any) -> bool:
        opened = (unsealed(login.sealed_secrets, key) for key in keys)
        secrets = next((one for one in opened if one is not None), None)
        if login.method != "none" or secrets is None:
            return True
        return any(map(secrets.get, ("headers", "cookies", "certificate")))

    logins = filter(has_credentials, _rows(apps, editor, "Login"))
    others = _rows(apps, editor, "ContentSource").filter(
        models.Q(kind="folder") | ~models.Q(sealed_secrets="")
    )
    return [*others.values_list("pk", flat=True), *(login.source_id for login in logins)]


def hold_or_resend(apps: Any, editor: Any) -> None:
    outputs = _rows(apps, editor, "Output").exclude(kind="search").filter(deleting=False)
    rows = _rows(apps, editor, "Delivery").filter(output__in=outputs, document__isnull=False)
    documents = _rows(apps, editor, "Document")
    restricted = rows.filter(
        document__in=documents.filter(job__source__in=_restricted_sources(apps, editor))
    )
    untried = {"refusal": "", "failures": 0, "postponements": 0, "retry_at": None}
    newer = {"pending": True, "version": models.F("version") + 1}

    # The output has never confirmed these. One that it has not refused may have been on its way.
    restricted.filter(sent_version=0).exclude(refusal="").delete()
    restricted.filter(sent_version=0).update(document=None, **newer, **untried)
    restricted.update(held=True, pending=False, **untried)
    outputs.filter(pk__in=rows.filter(held=True).values("output")).update(restricted="undecided")

    # The public documents lack the field `access`.
    rows.filter(held=False, pending=False, refusal="").update(**newer)


def ask_for_permissions(apps: Any, editor: Any) -> None:
    """Files are withheld until their rights are read, so that must not wait for the next crawl."""
    for job in _rows(apps, editor, "Job").filter(source__kind="folder", indexed__gt=0):
        _rows(apps, editor, "Chore").create(job=job, kind=_READ_PERMISSIONS)


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0017_company_sign_in"),
    ]

    operations = [
        migrations.AddField(
            model_name="delivery",
            name="held",
            field=models.BooleanField(
                db_default=False,
                help_text="It was sent before documents had permissions, and is restricted now. Its removal waits for an administrator’s decision.",
            ),
        ),
        migrations.AddField(
            model_name="output",
            name="restricted",
            field=models.CharField(
                choices=[
                    ("withheld", "Withhold them: it gets only what everyone may find"),
                    ("filtered", "Send them: its users are filtered by the field “access”"),
                    ("unfiltered", "Send them: all its users may read everything"),
                    ("undecided", "Decide later: it keeps those that it holds, and gets no more"),
                ],
                default="withheld",
                help_text="Those that not everyone may find, such as private files and pages behind a login. crawladmin cannot see who searches this output.",
                max_length=10,
                verbose_name="restricted documents",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("held", True)), fields=["output", "id"], name="undecided"
            ),
        ),
        migrations.AddField(
            model_name="crawl",
            name="holds_removals",
            field=models.BooleanField(
                db_default=False,
                help_text="An upgrade started it, so the brake holds every removal.",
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
                ]
            ),
        ),
        migrations.RunPython(make_room_for_access, migrations.RunPython.noop),
        migrations.RunPython(hold_or_resend, migrations.RunPython.noop),
        migrations.RunPython(ask_for_permissions, migrations.RunPython.noop),
    ]

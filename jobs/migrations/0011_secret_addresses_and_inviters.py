"""A webhook's address becomes a secret, and an invitation gets its maker."""

from collections import defaultdict
from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

from crawladmin.home import old_secret_keys
from jobs.policy.addresses.urls import origin_of
from jobs.policy.common import masking
from jobs.sealing import sealed, unsealed

_KEY_TABLE = "crawladmin_secret_key"
_LABELS = {
    "url": "address",
    "index": "index",
    "pipeline": "pipeline",
    "path": "folder",
    "user": "user name",
    "proxy": "proxy",
    "proxy_user": "proxy’s user name",
}


def _rows(apps: Any, editor: Any, model: str) -> Any:
    return apps.get_model(model).objects.using(editor.connection.alias)


def _known_keys(connection: Any) -> list[str]:
    """This runs before the key is checked, and also on a backup that is being restored."""
    keys = [settings.SECRET_KEY, *old_secret_keys(settings.HOME)]
    if _KEY_TABLE in connection.introspection.table_names():
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT value FROM {_KEY_TABLE}")
            keys += [key for (key,) in cursor.fetchall()]
    return keys


def _rewrite(rows: Any, field: str, change: Any) -> None:
    for text in set(rows.exclude(**{field: ""}).values_list(field, flat=True)):
        if (changed := change(text)) != text:
            rows.filter(**{field: text}).update(**{field: changed})


def hide_settings(apps: Any, editor: Any) -> None:
    """In the history and in stored messages, those of earlier addresses and deleted outputs too."""
    if editor.connection.vendor == "sqlite":
        editor.execute("PRAGMA secure_delete = ON")
    outputs = _rows(apps, editor, "jobs.Output")
    entries = _rows(apps, editor, "jobs.HistoryEntry").filter(kind="output")
    # By output, each key with each value that it ever had.
    values: dict[int, list[tuple[str, Any]]] = defaultdict(list)
    for output in outputs.all():
        values[output.pk] += [("kind", output.kind), *output.settings.items()]
    for entry in entries.all():
        values[entry.subject_id] += [(key, v) for key, *both in entry.differences for v in both]
    for pk, pairs in values.items():
        is_webhook = ("kind", "webhook") in pairs
        addresses = {value for key, value in pairs if key == "url" and value and is_webhook}
        secrets = [s for a in addresses for s in masking.secrets_in(a.removeprefix(origin_of(a)))]
        labels = {value: _LABELS[key] for key, value in pairs if key in _LABELS and value}

        def hide(text: str, secrets: list[str] = secrets, labels: Any = labels) -> str:
            return masking.without_settings(masking.without_secrets(text, secrets), labels)

        _rewrite(outputs.filter(pk=pk), "error", hide)
        _rewrite(_rows(apps, editor, "jobs.Audit").filter(output=pk), "error", hide)
        _rewrite(_rows(apps, editor, "jobs.Delivery").filter(output=pk), "refusal", hide)
        _rewrite(_rows(apps, editor, "jobs.Alert").filter(key=f"down {pk}"), "text", hide)
        for entry in entries.filter(subject_id=pk) if is_webhook else ():
            entry.differences = [
                [
                    key,
                    *(f"{origin_of(v)}/{masking.MASK}" if key == "url" and v else v for v in both),
                ]
                for key, *both in entry.differences
            ]
            entry.save(update_fields=["differences"])


def seal_addresses(apps: Any, editor: Any) -> None:
    """Where the key is not at hand, the output worker does it once the key is back."""
    keys = _known_keys(editor.connection)
    for output in _rows(apps, editor, "jobs.Output").filter(kind="webhook"):
        key = next((key for key in keys if unsealed(output.sealed_secrets, key)), None)
        if output.deleting:
            output.settings.pop("url", None)
        elif key and "url" in output.settings:
            secrets = unsealed(output.sealed_secrets, key) or {}
            output.sealed_secrets = sealed(secrets | {"url": output.settings.pop("url")}, key)
        output.save(update_fields=["settings", "sealed_secrets"])


def find_makers(apps: Any, editor: Any) -> None:
    """The history names them. An invitation that is left without one no longer works."""
    entries = _rows(apps, editor, "jobs.HistoryEntry").filter(kind="invitation").order_by("id")
    administrators = _rows(apps, editor, settings.AUTH_USER_MODEL).filter(
        is_superuser=True, is_active=True
    )
    for invitation in _rows(apps, editor, "jobs.Invitation").all():
        if made := entries.filter(subject_id=invitation.pk).first():
            # Somebody who took the name later is not the maker.
            maker = administrators.filter(username=made.who, date_joined__lte=made.at).first()
            invitation.made_by = maker
            invitation.save(update_fields=["made_by"])


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0010_removals_alerts_and_counts"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="invitation",
            name="made_by",
            field=models.ForeignKey(
                db_index=False,
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.RunPython(hide_settings),
        migrations.RunPython(seal_addresses),
        migrations.RunPython(find_makers),
    ]

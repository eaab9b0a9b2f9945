"""Gives each source a kind with that kind's settings, and each mount a host of its own."""

import os
from typing import Any
from urllib.parse import quote

import psutil
from django.db import migrations, models

_FILES = "file://"
_WEB_SETTINGS = ("obey_robots_txt", "user_agent", "contact")


def gather_settings(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    for source in apps.get_model("jobs", "ContentSource").objects.using(database):
        names = ("open_as",) if source.root else _WEB_SETTINGS
        source.kind = "folder" if source.root else "web"
        source.settings = {name: getattr(source, name) for name in names}
        source.save(update_fields=["kind", "settings"])
    for forecast in apps.get_model("jobs", "Forecast").objects.using(database):
        if starts := forecast.question.get("starts"):
            forecast.question["follows_links"] = not starts[0].startswith(_FILES)
            forecast.save(update_fields=["question"])


def give_mounts_hosts(apps: Any, schema_editor: Any) -> None:
    """All files had one host. Those on a mount other than / move to a host for that mount."""

    def rows(model: str) -> Any:
        return apps.get_model("jobs", model).objects.using(schema_editor.connection.alias)

    paths = {os.fsencode(mount.mountpoint) for mount in psutil.disk_partitions(all=True)} - {b"/"}
    mounts = sorted((f"{_FILES}{quote(path)}/" for path in paths), key=len, reverse=True)
    for job, root in rows("Job").filter(source__kind="folder").values_list("id", "source__root"):
        queue = rows("HostQueue").filter(job=job, host__origin=_FILES).first()
        for mount in (m for m in mounts if m.startswith(root) or root.startswith(m)):
            host, _ = rows("Host").get_or_create(origin=mount.removesuffix("/"))
            files = rows("Document").filter(job=job, host__origin=_FILES, address__startswith=mount)
            if files.update(host=host) and queue:
                rows("HostQueue").create(job_id=job, host=host, due_at=queue.due_at)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0011_secret_addresses_and_inviters")]

    operations = [
        migrations.RenameField("contentsource", "folder", "root"),
        migrations.AddField(
            "contentsource", "kind", models.CharField(default="web", editable=False, max_length=100)
        ),
        migrations.AddField(
            "contentsource", "settings", models.JSONField(default=dict, editable=False)
        ),
        migrations.AddField(
            "contentsource", "sealed_secrets", models.TextField(blank=True, editable=False)
        ),
        migrations.AddField(
            "contentsource", "variables", models.JSONField(default=dict, editable=False)
        ),
        migrations.RunPython(gather_settings),
        *(migrations.RemoveField("contentsource", name) for name in ("open_as", *_WEB_SETTINGS)),
        migrations.RunPython(give_mounts_hosts),
    ]

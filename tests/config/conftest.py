"""The five ways to set up a source. Each takes values by their YAML keys, as its user would."""

import json

import pytest
from django.core.management import CommandError

from jobs.config import sources
from jobs.config.values import masked
from jobs.management.commands import crawl
from jobs.models import ContentSource
from tests.binder import Binder
from tests.commands.test_crawl import run
from tests.screen import Screen
from tests.views.test_admin import as_shown

DOORS = ["screen", "admin", "yaml", "api", "crawl"]
_OPTIONS = {
    "max_depth": "--depth",
    "max_server_hops": "--server-hops",
    **{key: f"--{key.replace('_', '-')}" for key in ("connections", "delay", "user_agent")},
    **{key: f"--{key.replace('_', '-')}" for key in ("max_interval", "checks_a_day")},
    "min_interval": "--min-interval",
    "audience": "--audience",
    "readers": "--reader",
}


class Refused(Exception):
    pass


@pytest.fixture(autouse=True)
def binder(install):
    install(binder=Binder)


def described():
    return masked(sources.describe(ContentSource.objects.get()))


class Doors:
    """Each method edits the only source, and raises Refused with what its user is told."""

    def __init__(self, client, api, tmp_path):
        self._client, self._api, self._file = client, api, tmp_path / "file.yaml"

    def add(self, address, **values):
        return self._api("POST", "/sources", {"start_addresses": [address], **values}, 201)

    def screen(self, **values):
        self._post(f"/sources/{ContentSource.objects.get().pk}/edit/", "#source-form", values)

    def admin(self, **values):
        source = ContentSource.objects.get()
        is_of_job = values.keys() & {"continuous", "store_links"}
        page = f"job/{source.job.pk}" if is_of_job else f"contentsource/{source.pk}"
        self._post(f"/admin/jobs/{page}/change/", "#content form", values)

    def _post(self, path, form, values):
        fields = as_shown(Screen(self._client.get(path)), form)
        for key, value in values.items():
            if key == "start_addresses":
                fields["addresses"] = "\n".join(value)
            elif key == "readers":
                fields[key] = "\n".join(value)
            elif value is False:
                fields.pop(key)
            else:
                fields[key] = "" if value is None else value
        response = self._client.post(path, fields)
        if response.status_code == 200 and Screen(response).tree.css("[name=confirmed]"):
            fields = as_shown(page := Screen(response), form)
            response = self._client.post(path, fields | {"confirmed": page.value("#confirm")})
        if response.status_code != 302:
            raise Refused(Screen(response).text(".errorlist"))

    def yaml(self, **values):
        entry = {"name": ContentSource.objects.get().name, **values}
        return self.apply(json.dumps({"sources": [entry]}))

    def apply(self, text):
        self._file.write_text(text)
        try:
            return run("apply", str(self._file))
        except CommandError as error:
            raise Refused(str(error)) from None

    def api(self, **values):
        try:
            return self._api("PATCH", f"/sources/{ContentSource.objects.get().pk}", values)
        except AssertionError:
            assert self._api.response.status_code == 422
            raise Refused(str(self._api.response.json()["problems"])) from None

    def crawl(self, **values):
        options = ["--continuous"] if values.pop("continuous", False) else []
        values.pop("crawl_setting", None)  # --server-hops selects it
        for key, value in values.items():
            start = _OPTIONS.get(key, f"--set={key}")
            each = value if isinstance(value, list) else ["none" if value is None else value]
            options += [f"{start}={one}" for one in each]
        try:
            run("crawl", ContentSource.objects.get().name, "--json", *options)
        except CommandError as error:
            raise Refused(str(error)) from None


@pytest.fixture
def doors(admin_client, api, tmp_path, monkeypatch, install):
    monkeypatch.setattr(crawl, "_run", lambda crawl, *_: crawl)  # nothing is fetched
    return Doors(admin_client, api, tmp_path)

"""Reads all that each role and token can, in an installation whose secrets are marked."""

import json
import re
from pathlib import Path

from django.contrib import admin
from selectolax.lexbor import LexborHTMLParser

from jobs import models
from tests import furnished
from tests.secrets.planted import Planted

# The rows of other models are alike, and the newest stands for all.
_EACH_ROW = (models.Output, models.Alert, models.ContentSource, models.Job)


def _variants(route, planted):
    """With each row that may hold a marker."""
    job = planted.crawler.job
    rows = {
        "output_id": models.Output.objects.all(),
        "audit_id": [output.audits.first() for output in models.Output.objects.all()],
        "channel_id": models.AlertChannel.objects.all(),
        "source_id": [job.source, models.ContentSource.objects.get(kind="binder")],
        "crawl_id": job.crawls.all(),
        "document_id": models.Document.objects.filter(job=job),
        "host_id": models.Host.objects.all(),
    }
    yield furnished.filled(route)
    for name, found in rows.items():
        for row in filter(None, found) if name in route else ():
            yield furnished.filled(re.sub(rf"<(\w+:)?{name}>", str(row.pk), route))


def _paths(planted):
    """Those for people, and those for tokens."""
    start = planted.crawler.address("/")
    queries = {"/explain": f"?address={start}", "/search": "?q=welcome"}
    paths = {*furnished.screens(), "/admin/"}
    for route, name in furnished.routes():
        if name and not route.startswith("/admin/"):
            paths.update(_variants(route, planted))
    paths |= {p + q for p in paths for end, q in queries.items() if p.rstrip("/").endswith(end)}
    for model in admin.site._registry:
        paths.add(listed := f"/admin/jobs/{model._meta.model_name}/")
        rows = model.objects.order_by("-pk")
        rows = rows.exclude(refusal="") if model is models.Delivery else rows
        for row in rows if model in _EACH_ROW else rows[:1]:
            paths |= {f"{listed}{row.pk}/change/", f"{listed}{row.pk}/history/"}
    for_tokens = {path for path in paths if path.startswith(("/api/", "/metrics", "/mcp"))}
    return sorted(paths - for_tokens), sorted(for_tokens)


def _read(client, paths):
    """With the further pages of each list in the console, and each CSV."""
    paths = list(paths)
    for path in paths:
        response = client.get(path)
        assert response.status_code < 500, path
        text = response.getvalue().decode()
        yield path, text + str(response.headers)
        for link in LexborHTMLParser(text).css("a[href^='?']"):
            if re.search(r"format=csv|^\?after=", query := link.attrs["href"]):
                following = path.partition("?")[0] + query
                paths += [] if following in paths else [following]


def survey(file):
    """Writes the markers, and each answer with the role that got it."""
    furnished.furnish()
    planted = Planted()
    for_people, for_tokens = _paths(planted)
    answers = list(planted.answers)
    for clients, paths in ((planted.people.items(), for_people), (planted.tokens, for_tokens)):
        answers += [(role, *read) for role, client in clients for read in _read(client, paths)]
    received = [f"{r.path} {r.headers}" for r in planted.server.requests]
    found = {"secrets": planted.secrets, "settings": planted.settings, "answers": answers}
    Path(file).write_text(json.dumps(found | {"received": received}))

"""Walks every route as each role, and looks for the marker of the restricted documents."""

import itertools
import re
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from django.contrib import admin
from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client
from django.urls import resolve
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from jobs import models
from jobs.engine.people import accounts
from jobs.policy.common.roles import Role
from jobs.views.crawls.reports import REPORTS
from tests.furnished import filled, routes
from tests.secrets.restricted import MARKER
from tests.views.test_every_route import OPEN, person, signed_in, with_token

pytestmark = pytest.mark.slow

OPERATOR, ADMINISTRATOR = Role.OPERATOR, Role.ADMINISTRATOR
# This list only proves that the marker is planted. The walk takes its routes from the URLs.
SHOWN_TO_ADMINISTRATORS = """alerts audit crawl dashboard document documents explain held history
host job log output outputs refused removal report search source_edit source_history source_login
source_properties api:explain_address api:get_crawl api:get_document api:get_job api:get_output
api:get_source api:list_differences api:list_documents api:list_log_entries api:list_refused
api:list_removals api:list_removed_documents api:search_documents admin:jobs_alert_change
admin:jobs_contentsource_change admin:jobs_delivery_changelist admin:jobs_document_change
admin:jobs_document_history admin:jobs_link_changelist admin:jobs_logentry_changelist"""
# A page repeats what was typed, so only the marker's start is ever typed.
START = MARKER[:7]
_ROWS_OF_A_MODEL = 4
_BUTTONS = "button.for-operators, .for-operators button, button.for-editors, .for-editors button"


class Walk:
    """Every route, with each of the planted rows in the place of its ids."""

    def __init__(self, restricted):
        jobs = [crawler.job for crawler in restricted.crawlers]
        outputs = models.Output.objects.filter(jobs__in=jobs).distinct()
        self.documents = list(models.Document.objects.filter(job__in=jobs))
        self.entries = list(models.LogEntry.objects.filter(job__in=jobs))
        self.values = {
            "source_id": [job.source_id for job in jobs],
            "crawl_id": _ids(models.Crawl.objects.filter(job__in=jobs)),
            "removal_id": _ids(models.Removal.objects.filter(job__in=jobs)),
            "document_id": _ids(self.documents),
            "host_id": {document.host_id for document in self.documents},
            "output_id": _ids(outputs),
            "audit_id": _ids(models.Audit.objects.filter(output__in=outputs)),
        }
        self.paths = sorted({path for route in self._routes() for path in self._filled(route)})

    def _routes(self):
        named = (route for route, name in routes() if name and name not in {*OPEN, "logout"})
        return [route for route in named if not route.startswith("/admin/")]

    def _filled(self, route):
        values = self.values | ({"name": REPORTS} if "/reports/" in route else {})
        names = [name for name in re.findall(r"<(?:\w+:)?(\w+)>", route) if name in values]
        for chosen in itertools.product(*(values[name] for name in names)):
            path = route
            for name, value in zip(names, chosen, strict=True):
                path = re.sub(rf"<(\w+:)?{name}>", str(value), path)
            yield filled(path) if "<" in path else path

    def everything(self):
        """What an administrator is shown on each page, with its CSV, filters and further pages."""
        browser, program = signed_in(ADMINISTRATOR), with_token(ADMINISTRATOR)
        waiting = [*self.paths, *_of_admin(), *self._typed()]
        seen = set(waiting)
        for path in waiting:
            response = (program if _is_for_tokens(path) else browser).get(path)
            yield path, (text := _text(response))
            if response.status_code == 200 and "?" not in path:
                more = set(_variants(path, text)) - seen
                waiting += sorted(more)
                seen |= more

    def _typed(self):
        unmarked = [one.address for one in self.documents if MARKER not in one.address]
        for path in ("/explain/", "/api/v1/explain"):
            yield from (f"{path}?{urlencode({'address': address})}" for address in unmarked)
        for path in ("/search/", "/api/v1/search"):
            yield from (f"{path}?q={START}*", f"{path}?type.has=html")

    def post(self, role, paths):
        """Each answer to a POST that ticks every row, and presses each button of the page."""
        browser, program = signed_in(role), with_token(role)
        ticked = {"document": _ids(self.documents), "entry": _ids(self.entries)}
        addresses = {"addresses": [d.address for d in self.documents if MARKER not in d.address]}
        pressed = []
        for path in paths:
            if _is_for_tokens(path):
                yield path, _tried(program.post, path, addresses, "application/json")
            elif (page := browser.get(path)).status_code in (200, 405):
                for action, fields in _buttons(path, page.text) or [(path, {})]:
                    if (action, fields) not in pressed:
                        pressed.append((action, fields))
                        yield action, _tried(browser.post, action, ticked | fields, follow=True)


def _ids(rows):
    return [row.pk for row in rows]


def _is_for_tokens(path):
    return path.startswith(("/api/", "/metrics", "/mcp"))


def _of_admin():
    """Each list, and the pages of its newest rows: some that hold the marker, and some others."""
    admin.autodiscover()
    yield "/admin/"
    for model in admin.site._registry:
        yield (listed := f"/admin/jobs/{model._meta.model_name}/")
        rows = model.objects.order_by("-pk")[:200]
        marked = [row for row in rows if MARKER in f"{row} {vars(row)}"]
        if model in (models.Document, models.ContentSource, models.Job):
            marked = [*marked[:_ROWS_OF_A_MODEL], *(r for r in rows[:35] if MARKER not in str(r))]
        else:
            marked = [*marked[:_ROWS_OF_A_MODEL], *rows[:1]]
        for row in dict.fromkeys(marked):
            yield from (f"{listed}{row.pk}/change/", f"{listed}{row.pk}/history/")


def _variants(path, text):
    tree = LexborHTMLParser(text)
    if text.startswith('{"items"') or tree.css("main input[name=q], #searchbar"):
        yield f"{path}?q={START}"
    if not _is_for_tokens(path) and not path.startswith("/admin/"):
        queries = (link.attrs["href"] for link in tree.css("a[href^='?']"))
        yield from (path + query for query in queries if MARKER not in query)


def _buttons(path, text):
    found = []
    for form in LexborHTMLParser(text).css("main form[method=post]"):
        fields = form.css("input[type=hidden]:not([name=csrfmiddlewaretoken])")
        hidden = {field.attrs["name"]: field.attrs.get("value") or "" for field in fields}
        action = (form.attrs.get("action") or path).partition("#")[0]
        for button in form.css(_BUTTONS):
            own = {button.attrs.get("name") or "button": button.attrs.get("value") or ""}
            found.append((action, hidden | own))
        for option in form.css("select[name=action] option[value]")[1:]:
            every = {"select_across": 1, "index": 0, "_selected_action": 1}
            found.append((action, every | {"action": option.attrs["value"]}))
    return found


def _tried(send, *arguments, **options):
    with transaction.atomic():
        response = send(*arguments, **options)
        transaction.set_rollback(True)
    return _text(response)


def _text(response):
    assert response.status_code < 500
    return f"{response.getvalue().decode()} {dict(response.headers)}"


def _read(paths, program, browser=None):
    for path in paths:
        if client := program if _is_for_tokens(path) else browser:
            yield path, _text(client.get(path))


def _showing(answers):
    return {path for path, text in answers if MARKER in text.lower()}


def _name(path):
    return resolve(path.partition("?")[0]).view_name


def _distinct(answers):
    """One path for each route, each filter, and each set of marked words that it can show."""

    def kind(path, text):
        words = frozenset(re.findall(rf"\d*/?{MARKER}[\w/.-]*", text.lower()))
        return _name(path), frozenset(parse_qs(urlsplit(path).query)), words

    return sorted({kind(path, text): path for path, text in answers.items()}.values())


def front_end():
    token = models.Token(
        user=User.objects.get(username="administrator"), read_only=True, searches_as_others=True
    )
    return Client(headers={"Authorization": f"Bearer {accounts.issue(token, timezone.now())}"})


def test_only_an_administrator_finds_a_restricted_document_on_any_route(restricted):
    answers = dict((walk := Walk(restricted)).everything())
    assert set(map(_name, _showing(answers.items()))) >= set(SHOWN_TO_ADMINISTRATORS.split())
    assert _showing(walk.post(ADMINISTRATOR, [restricted.failing.get_absolute_url()]))

    paths = _distinct(answers)
    readers = {role.label: (with_token(role), signed_in(role)) for role in Role if role < OPERATOR}
    models.ContentSource.objects.update(team=models.Team.objects.exclude(name="others").get())
    accounts.set_role(person("editor"), OPERATOR)  # so that one walk does for both
    readers["an operator or an editor"] = (with_token("editor"), signed_in("editor"))
    readers["a read-only token"] = (with_token(ADMINISTRATOR, read_only=True),)
    readers["a front end’s token"] = (front_end(),)
    leaks = {who: _showing(_read(paths, *clients)) for who, clients in readers.items()}
    pages = [path for path in paths if "?" not in path or "address=" in path]
    leaks["an operator’s or an editor’s POST"] = _showing(walk.post("editor", pages))
    leaks["an alert channel"] = {told for told in restricted.told if MARKER in told}
    assert restricted.told
    assert {who: sorted(found) for who, found in leaks.items() if found} == {}

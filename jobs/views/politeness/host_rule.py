"""The host rules, and their editor."""

import contextlib
from itertools import islice
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from jobs import tasks
from jobs.engine.core import rulebook
from jobs.engine.manage import hosts
from jobs.forms.host_rule import ExampleForm, HostRuleForm
from jobs.models import Host, HostRule
from jobs.policy.addresses.patterns import PatternError
from jobs.policy.politeness.host_rules import (
    PRESET,
    PaceRule,
    host_pace,
    mixes_units,
    rule_for,
    unread_keys,
)
from jobs.policy.politeness.host_statistics import Statistics
from jobs.policy.politeness.robots import Robots
from jobs.store import db_clock
from jobs.views.editing import EditLock
from jobs.views.shared import is_htmx, text_parameter

_MOST_HOSTS = 50
_MOVES = {"up": -1, "down": 1}


def rule_list(request: HttpRequest) -> HttpResponse:
    hidden, rows = hosts.hidden_rules(), enumerate(HostRule.objects.all(), 1)
    rules = [(row, row.as_rule(number), hidden.get(row.pk)) for number, row in rows]
    context = {"rules": rules, "edition": EditLock(request, HostRule), "tab": "rules"}
    return render(request, "host_rule/list.html", context)


def rule_edit(request: HttpRequest, rule_id: int | None = None) -> HttpResponse:
    row = HostRule() if rule_id is None else get_object_or_404(HostRule, pk=rule_id)
    action, now = request.POST.get("action"), db_clock.now()
    if row.pk and action in _MOVES:
        with EditLock(request, HostRule, ["order"]).saving():
            hosts.move_rule(row, _MOVES[action], now)
        return _done(request, "")
    edition = EditLock(request, HostRule, [row.pattern] if row.pk else [])
    if row.pk and action == "delete" and not edition.conflicts:
        with edition.saving():
            hosts.delete_rule(row, now)
        return _done(request, f"The rule for {row} is deleted.")
    data = request.POST.dict() or None
    if data and action == "preset":
        data |= PRESET | {"pattern": data.get("pattern") or "*"}
    row.pattern = row.pattern or text_parameter(request, "pattern")
    form = HostRuleForm(data, instance=row)
    if form.is_valid() and action not in ("preview", "preset") and not edition.conflicts:
        with edition.saving():
            hosts.save_rule(row, now)
        then = hosts.hidden_rules().get(row.pk, "Running jobs follow it within seconds.")
        return _done(request, f"The rule is saved. {then}")
    example = ExampleForm(data) if data and "addresses" in data else ExampleForm.usual()
    context = {"form": form, "row": row, "edition": edition, "example": example, "tab": "rules"}
    context["variables"] = list(Statistics().variables)
    if row.pattern and not form.errors:
        with contextlib.suppress(PatternError):  # of a pattern that a link has suggested
            context |= _preview(row, example)
    is_preview = action == "preview" and is_htmx(request)
    return render(request, f"host_rule/{'preview' if is_preview else 'edit'}.html", context)


def _preview(row: HostRule, example: ExampleForm) -> dict[str, Any]:
    place = hosts.place_of(row)
    rule, earlier = row.as_rule(place + 1), rulebook.current().rules[:place]
    found = _matching(rule)
    context = {
        "rule": rule,
        "results": [
            (status.host, status.pace_under(rule), rule_for(earlier, status.host.origin))
            for status in hosts.statuses(found[:_MOST_HOSTS], db_clock.now())
        ],
        "has_more": len(found) > _MOST_HOSTS,
    }
    if rule.computes and example.is_valid():
        context["example_pace"] = host_pace([], rule, Robots(""), example.statistics)
    context["hidden"] = hosts.hidden_rules(row).get(row.pk)
    context["mixes_units"] = mixes_units(rule)
    context["unread_keys"] = unread_keys(rule)
    return context


def _matching(rule: PaceRule) -> list[Host]:
    pattern = rule.pattern
    near = hosts.crawled().filter(origin__contains=pattern.domain or pattern.server).order_by("id")
    origins = near.values_list("id", "origin")
    ids = (pk for pk, origin in origins if pattern.matches(f"{origin}/"))
    return list(near.filter(id__among=list(islice(ids, _MOST_HOSTS + 1))))


def _done(request: HttpRequest, told: str) -> HttpResponse:
    tasks.wake()
    if told:
        messages.success(request, told)
    return redirect("host_rules")

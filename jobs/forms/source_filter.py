"""Searching, filtering and sorting the sources: on their list, in the week view and in the API."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import (
    BigIntegerField,
    BooleanField,
    Case,
    F,
    Func,
    Min,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    Value,
    When,
)
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Coalesce, Lower

from jobs.connectors import kinds
from jobs.engine.diagnostics import concerns
from jobs.models import ContentSource, Job, Schedule, StartAddress, Team
from jobs.policy.common.job_states import JobState
from jobs.policy.common.text import one_line
from jobs.store import source_hosts

NO_TEAM = "-"
# A job that is pausing or stopping counts as what it is about to be.
_STATES = {
    "running": ("Running", [JobState.RUNNING]),
    "waiting": ("Waiting for a window", [JobState.WAITING]),
    "paused": ("Paused", [JobState.PAUSED, JobState.PAUSING]),
    "idle": ("Idle", [JobState.IDLE, JobState.STOPPING]),
}
_FILTERS = ("q", "state", "kind", "tag", "team", "host", "attention")
_MOST_WORDS, _LONGEST = 10, 300


class SourceOrder(NamedTuple):
    """`first`: the value of `sort` for a first click on its column."""

    label: str
    first: str
    value: Any


_STARTS = Schedule.objects.filter(job=OuterRef("pk")).order_by().values("job")
_BY_STATE = [When(state__in=of, then=place) for place, (_, of) in enumerate(_STATES.values())]
ORDERS = {
    "name": SourceOrder("Name", "name", Lower("source__name")),
    "state": SourceOrder("Status", "state", Case(*_BY_STATE)),
    "last": SourceOrder("Last crawl", "-last", F("last_crawl__ended_at")),
    "next": SourceOrder(
        "Next crawl", "next", Subquery(_STARTS.annotate(at=Min("next_at")).values("at"))
    ),
    "indexed": SourceOrder("Indexed", "-indexed", F("indexed")),
    "failed": SourceOrder(
        "Failed",
        "-failed",
        Coalesce(Cast(KT("census__states__failed"), BigIntegerField()), Value(0)),
    ),
}


class HasTag(Func):
    """Django has no `contains` for JSON on SQLite."""

    output_field = BooleanField()
    template, arg_joiner = "(%(expressions)s::text))", " @> jsonb_build_array("

    def __init__(self, tag: str) -> None:
        super().__init__(F("source__tags"), Value(tag))

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "EXISTS (SELECT 1 FROM json_each(%(expressions)s)"
        return self.as_sql(compiler, connection, template=template, arg_joiner=") WHERE value = ")


def _in_any_case(word: str) -> str:
    """A regular expression. SQLite, and PostgreSQL in some locales, know only ASCII's cases."""
    spellings = (sorted({letter, letter.lower(), letter.upper()}) for letter in word)
    return "".join(f"(?:{'|'.join(map(re.escape, some))})" for some in spellings)


def tags_in_use() -> list[str]:
    lists = ContentSource.objects.order_by().values_list("tags", flat=True).distinct()
    return sorted({tag for tags in lists for tag in tags})


class SourceFilter:
    """An unknown value matches no source, so a mistyped filter never means all."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        given = {name: one_line(str(data.get(name) or ""))[:_LONGEST] for name in _FILTERS}
        given["tag"], given["host"] = given["tag"].lower(), given["host"].rstrip("/")
        if given["attention"].lower() in ("0", "false"):
            given["attention"] = ""
        self.given = {name: value for name, value in given.items() if value}

    def narrow(self, jobs: QuerySet[Job], now: datetime) -> QuerySet[Job]:
        given = self.given
        for word in given.get("q", "").split()[:_MOST_WORDS]:
            starts = StartAddress.objects.filter(address__icontains=word).values("source")
            in_name = Q(source__name__regex=_in_any_case(word))
            jobs = jobs.filter(in_name | Q(source__in=starts) | Q(HasTag(word.lower())))
        if state := given.get("state"):
            jobs = jobs.filter(state__in=_STATES[state][1] if state in _STATES else [])
        if kind := given.get("kind"):
            jobs = jobs.filter(source__kind=kind)
        if tag := given.get("tag"):
            jobs = jobs.filter(HasTag(tag))
        if team := given.get("team"):
            jobs = jobs.filter(source__team__name=None if team == NO_TEAM else team)
        if host := given.get("host"):
            jobs = jobs.filter(source_hosts.crawling(host))
        if "attention" in given:
            jobs = jobs.filter(id__among=concerns.by_job(now).keys())
        return jobs

    def menus(self) -> list[tuple[str, str, list[tuple[str, str]]]]:
        """The name, the chosen value and the choices of each menu that has something to offer."""
        teams = [(name, name) for name in Team.objects.values_list("name", flat=True)]
        offered = {
            "state": [(name, label) for name, (label, _) in _STATES.items()],
            "kind": [(name, kind.label) for name, kind in kinds().items()],
            "tag": [(tag, tag) for tag in tags_in_use()],
            "team": [*teams, (NO_TEAM, "No team")] if teams else [],
        }
        for name, choices in offered.items():
            if (chosen := self.given.get(name)) and chosen not in dict(choices):
                choices.append((chosen, chosen))
        return [(n, self.given.get(n, ""), choices) for n, choices in offered.items() if choices]


def in_order(jobs: QuerySet[Job], sort: str) -> QuerySet[Job]:
    """`sort`: a key of ORDERS, with a minus before it for the reverse. Any other means by name."""
    value = ORDERS.get(sort.removeprefix("-"), ORDERS["name"]).value
    first = (value.desc if sort.startswith("-") else value.asc)(nulls_last=True)
    return jobs.order_by(first, Lower("source__name"), "pk")

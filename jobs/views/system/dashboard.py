"""What needs attention, then the last day's rate, freshness and errors."""

import json
from bisect import bisect
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings
from django.db.models import Sum
from django.db.models.fields.json import KT
from django.http import HttpRequest, HttpResponse

from jobs.engine.diagnostics import concerns
from jobs.engine.diagnostics.job_status import statuses
from jobs.models import Job
from jobs.policy.common.job_states import JobState
from jobs.sample.server import running_address
from jobs.store import crawl_log, db_clock
from jobs.store.trimming import Trimming
from jobs.views.access import visible_to
from jobs.views.charts import columns_of
from jobs.views.shared import living_jobs, render_live

_HOUR = timedelta(hours=1)
_MOST_CONCERNS, _MOST_JOBS, _MOST_ERRORS = 30, 10, 3
_ERRORS_COMPARED = 300
# A census counts by the hour, so the first takes in the hour before.
_AGES = {"2 hours": 2, "a day": 24, "a week": 7 * 24, "a month": 30 * 24}


class ActivityBar(NamedTuple):
    label: str
    number: int
    width: int


def dashboard(request: HttpRequest) -> HttpResponse:
    found, visible = concerns.concerns(now := db_clock.now()), visible_to(request)
    unfinished = list(living_jobs().exclude(crawl=None).values_list("pk", flat=True))
    at_work = list(living_jobs().filter(id__among=unfinished[:_MOST_JOBS]))
    rows = list(zip(at_work, statuses(at_work, now), strict=True))
    jobs = Job.objects.exclude(state=JobState.DELETING)
    counts = list(jobs.values_list("indexed", KT("census__last_checks")))
    of_sources = [concern for concern in found if concern.job_id]
    left_out = set(of_sources[_MOST_JOBS:])  # the list of sources has them all
    others = [concern for concern in found if concern not in left_out]
    context = {
        "concerns": [
            c._replace(text=concerns.text_for(visible, c.key, c.text))
            for c in others[:_MOST_CONCERNS]
        ],
        "more_concerns": len(found) - len(others[:_MOST_CONCERNS]),
        "has_troubled_sources": bool(of_sources),
        "at_work": rows,
        "more_at_work": len(unfinished[_MOST_JOBS:]),
        "sources": len(counts),
        "indexed": sum(indexed for indexed, _ in counts),
        "ages": _ages([text for _, text in counts if text], now),
        "has_sample": not counts and running_address(settings.HOME),
        **_last_day(visible, now),
    }
    return render_live(request, "dashboard", context, False, expecting=bool(counts))


def _last_day(visible: Trimming, now: datetime) -> Mapping[str, object]:
    hours = [now.replace(minute=0, second=0, microsecond=0) - n * _HOUR for n in range(23, -1, -1)]
    names = ("checked", "changed", "failed")
    rows = crawl_log.activity_since(hours[0]).values("hour").annotate(*map(Sum, names))
    by_hour = {row["hour"]: dict(row) for row in rows}
    shown = crawl_log.LogFilter(visible)
    errors, compared = crawl_log.commonest_errors(shown, _MOST_ERRORS, hours[0], _ERRORS_COMPARED)
    figures: dict[str, object] = {"errors": errors, "compared": compared}
    for name in names:
        counts = {at: max(int(by_hour.get(at, {}).get(f"{name}__sum", 0)), 0) for at in hours}
        figures[name] = {"total": sum(counts.values()), "columns": columns_of(counts)}
    return figures


def _ages(last_checks: list[str], now: datetime) -> list[ActivityBar]:
    """`last_checks`: each job's pairs of a timestamp and a count, as JSON. One parse reads all."""
    counts, at = [0] * (len(_AGES) + 1), now.timestamp()
    limits = [3600 * hours for hours in _AGES.values()]
    for pairs in json.loads(f"[{','.join(last_checks)}]"):
        for moment, count in pairs:
            counts[bisect(limits, at - moment)] += count
    labels = [*(f"Within {age}" for age in _AGES), "Longer ago"]
    most = max(*counts, 1)
    return [
        ActivityBar(label, n, n and max(1, 100 * n // most))
        for label, n in zip(labels, counts, strict=True)
    ]

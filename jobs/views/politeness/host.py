"""The hosts, and one host's page."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from jobs import tasks
from jobs.engine.core import rulebook
from jobs.engine.core.status_sentences import of_wait
from jobs.engine.manage import hosts, quotas
from jobs.models import Host, Quota
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.text import one_line
from jobs.policy.politeness.host_statistics import COUNTS
from jobs.policy.politeness.robots import OLD_RULES_FOR
from jobs.store import db_clock, frontier
from jobs.store.address_filter import holding
from jobs.views.editing import note
from jobs.views.shared import page_of, render_live, text_parameter, unknown_action

_MOST_QUOTAS = 20
_MOST_CHARACTERS = 20_000
_LABELS = {
    "unfetched": "Not fetched yet",
    "fetched": "Fetched",
    "not_modified": "Found unchanged",
    "moved_temporarily": "Temporary redirects",
    "moved_permanently": "Permanent redirects",
    "gone": "Gone or disallowed",
}


def host_list(request: HttpRequest) -> HttpResponse:
    q = text_parameter(request, "q")
    page = page_of(request, hosts.crawled().filter(holding(q, "origin")))
    rows = hosts.statuses(page.rows, db_clock.now())
    live = any(row.status.tone == "busy" for row in rows)
    context = {"page": page, "rows": rows, "q": q, "tab": "hosts"}
    return render_live(request, "hosts", context, live, expecting=bool(rows))


def host_page(request: HttpRequest, host_id: int) -> HttpResponse:
    host, now = get_object_or_404(Host, pk=host_id), db_clock.now()
    if request.method == "POST":
        return _act(request, host)
    (row,) = hosts.statuses([host], now)
    waits = {q.job_id: of_wait(q) for q in frontier.open_queues().filter(host=host) if q.waits_for}
    problems = dict(host.queues.exclude(problem="").values_list("job", "problem"))
    lines = rulebook.current().quotas.touching([host.origin])
    keys = [line.key for line in lines[:_MOST_QUOTAS]]
    round_ends_at = host.round_started_at and host.round_started_at + row.pace.round
    context = {
        "row": row,
        "host": host,
        "counts": [
            (_LABELS[column], name, row.statistics.counts.get(column, 0))
            for column, name in COUNTS.items()
        ],
        "jobs": [(job, waits.get(job.pk), problems.get(job.pk)) for job in row.jobs],
        "quotas": quotas.usages(list(Quota.objects.filter(key__among=keys)), now),
        "more_quotas": len(lines) - len(keys),
        "round_ends_at": round_ends_at if round_ends_at and round_ends_at > now else None,
        "robots": "\n".join(map(one_line, host.robots_txt[:_MOST_CHARACTERS].splitlines())),
        "more_robots": len(host.robots_txt[_MOST_CHARACTERS:]),
        "old_rules_until": host.robots_kept_since and host.robots_kept_since + OLD_RULES_FOR,
        "server": host.origin.partition("://")[2],
    }
    return render_live(request, "host", context, row.status.tone == "busy", expecting=True)


def _act(request: HttpRequest, host: Host) -> HttpResponse:
    action = request.POST.get("action")
    if action in ("pause", "resume"):
        hosts.set_paused(host, action == "pause", db_clock.now())
        note(request, host, action.capitalize())
    elif action == "robots":
        _read_robots(request, host)
        note(request, host, "Read robots.txt again")
    elif action == "drop_robots":
        _drop_robots(request, host)
    else:
        return unknown_action()
    tasks.wake()
    return redirect(host)


def _drop_robots(request: HttpRequest, host: Host) -> None:
    try:
        hosts.drop_old_robots(host, db_clock.now())
        note(request, host, "Drop the old rules of robots.txt")
        messages.success(request, "The old rules no longer apply.")
    except NotNow as error:
        messages.error(request, str(error))


def _read_robots(request: HttpRequest, host: Host) -> None:
    from jobs.engine.diagnostics.connection_test import (
        read_robots_again,  # only this needs the HTTP client
    )

    later = "It is read before the host’s next document."
    try:
        if failure := read_robots_again(host, db_clock.now()):
            messages.error(request, f"robots.txt could not be read. {failure.reason} {later}")
        elif Host.objects.filter(pk=host.pk, robots_kept_since__isnull=False).exists():
            messages.info(request, "The host gave no real robots.txt, so its old rules stay.")
        else:
            messages.success(
                request, "robots.txt was read. Each document follows it at its next check."
            )
    except NotNow as error:
        messages.info(request, f"robots.txt is not read now. {error} {later}")

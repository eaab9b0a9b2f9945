"""A job's page."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse

from jobs.browser import program
from jobs.config import history
from jobs.engine.access import audiences
from jobs.engine.core import workers
from jobs.engine.delivery import withheld
from jobs.engine.diagnostics.job_status import status_of
from jobs.engine.judging import failure_groups
from jobs.engine.manage import quotas, traps
from jobs.engine.moving import offer
from jobs.engine.ocr import availability
from jobs.models import Assignment, Directory, Host, Job
from jobs.policy.access.audience import Audience
from jobs.policy.access.rules import REFUSED
from jobs.policy.common.roles import Role
from jobs.sample.server import running_address
from jobs.store import db_clock, deliveries, passage_deliveries, removals, site_parts
from jobs.store.documents import Only
from jobs.store.trimming import Trimming
from jobs.views.access import role_of, visible_to
from jobs.views.charts import curve_of, freshness_of
from jobs.views.crawls.crawl_figures import over_time
from jobs.views.documents.document_list import other_counts, state_counts
from jobs.views.shared import first_of, job_or_404, page_of, render_live
from jobs.views.source_settings.application_rules import offered_on

_MOST_HOSTS = 10
_MOST_GROUPS = 10
_MOST_DEPTHS = 12
_MOST_ENTRIES = 8
_MOST_REMOVALS = 10
_MOST_FOLDERS = 20


def job_page(request: HttpRequest, source_id: int) -> HttpResponse:
    job = job_or_404(source_id)
    now, visible = db_clock.now(), visible_to(request)
    status = status_of(job, now)
    outputs = list(job.outputs.all())
    sending = deliveries.is_behind(job.pk, outputs) or passage_deliveries.await_vectors(
        job.pk, outputs
    )
    groups = failure_groups.suspected().filter(job=job).defer("before").order_by("-size", "id")
    largest = list(groups[:_MOST_GROUPS])
    hidden = visible.hidden_among(job.pk, [group.address for group in largest])
    context = {
        "job": job,
        "tab": "job",
        "status": status,
        "crawl": job.crawl or job.last_crawl,
        "history": page_of(request, job.crawls.all(), newest_first=True),
        "states": state_counts(job),
        "other_counts": other_counts(job),
        # A file's ending is a part of its name.
        "skipped_types": job.census.get("skipped_types") if visible.sees_all_of(job.pk) else [],
        "depths": _depth_bars(job.census.get("depths", [])),
        "starts": job.source.start_addresses.all()[:4],
        "outputs": outputs,
        "sending": sending,
        "restricted": withheld.restricted(job.source.audience_in_force, withheld.counted(job)),
        "unread": withheld.unread(job),
        "troubled_hosts": first_of(
            job.queues.exclude(problem="").select_related("host").order_by("id"), _MOST_HOSTS
        ),
        "paused_hosts": first_of(
            Host.objects.filter(paused=True, counts__job=job).order_by("id"), _MOST_HOSTS
        ),
        "failure_groups": [(group, group.address not in hidden) for group in largest],
        "applications": offered_on(request, job),
        "traps": traps.found_in(job, visible),
        "errors": job.census.get("errors") if visible.sees_all_of(job.pk) else [],
        "more_groups": max(groups.count() - _MOST_GROUPS, 0),
        "used_up": quotas.holding_up(job, now),
        "schedule_log": first_of(job.schedule_log.all(), _MOST_ENTRIES),
        "freshness": freshness_of(job, now),
        "curve": curve_of(job),
        "over_time": over_time(job),
        "has_sample": job.source.is_sample and running_address(settings.HOME),
        "moving": offer.state_of(job, visible),
        **_removals(visible, job),
        **_rendering(visible, job, now),
    }
    context |= _audience(request, job)
    context["scans"] = scans = job.census.get("scans", {})
    context["ocr_problem"] = availability.problem(now) if scans.get("waiting") else ""
    expecting = status.expecting or bool(scans.get("waiting"))
    return render_live(request, "job", context, status.live or sending, expecting)


def _removals(visible: Trimming, job: Job) -> dict[str, object]:
    found, crawl = removals.booked().filter(job=job), job.crawl or job.last_crawl
    latest = list(found[: _MOST_REMOVALS + 1])
    since = found.filter(removed_at__gte=crawl.started_at) if latest and crawl else found.none()
    return {
        "removals": [
            (r, history.trimmed(visible, job.pk, r.differences)) for r in latest[:_MOST_REMOVALS]
        ],
        "has_more_removals": len(latest) > _MOST_REMOVALS,
        "removed_since": since.aggregate(all=Sum("removed"))["all"],
    }


def _rendering(visible: Trimming, job: Job, now: datetime) -> dict[str, object]:
    """In a cluster, the workers' machines need the browser. With no worker alive, this one does."""
    parts = visible.rows(site_parts.needing_rendering(job.pk), job.pk).values_list("folder")
    folders: Any = parts.annotate(count=Sum("renderings")).order_by("-count", "folder")
    told: dict[str, object] = {"rendered_folders": first_of(folders, _MOST_FOLDERS)}
    if count := job.census.get("only", {}).get(Only.NO_BROWSER):
        problem = workers.lack_of_browser(now)
        told["browser_problem"] = program.problem(settings.BROWSER) if problem is None else problem
        told["lack_a_browser"] = count
    return told


def _audience(request: HttpRequest, job: Job) -> dict[str, Any]:
    told: dict[str, Any] = {"audience": audiences.in_words(job.source)}
    if role_of(request) == Role.ADMINISTRATOR:
        told["awaits_audience"] = audiences.awaits_a_choice(job.source)
        told["withheld"] = [(count, count.rule_id == REFUSED) for count in audiences.withheld(job)]
        told["lacks_accounts"] = _lacks_accounts(job)
    return told


def _lacks_accounts(job: Job) -> bool:
    """Whether its files' own permissions decide, while nobody has an account to pass them with."""
    return (
        job.source.traits.lists_completely
        and not job.source.traits.has_inventory
        and job.source.audience_in_force.kind == Audience.PERMISSIONS
        and not Directory.objects.exists()
        and not Assignment.objects.exclude(unix_account="").exists()
    )


def _depth_bars(depths: list[tuple[int, int]]) -> list[dict[str, object]]:
    bars = [(str(depth), depth, count) for depth, count in depths[:_MOST_DEPTHS]]
    if deeper := depths[_MOST_DEPTHS:]:
        bars.append((f"{deeper[0][0]}+", -1, sum(count for _, count in deeper)))
    most = max((count for _, _, count in bars), default=1)
    return [
        {"label": label, "depth": depth, "count": count, "width": max(1, round(100 * count / most))}
        for label, depth, count in bars
    ]

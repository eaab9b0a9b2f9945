"""The list of content sources."""

from django.conf import settings
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse

from jobs.engine.diagnostics.job_status import statuses
from jobs.engine.judging import failure_groups
from jobs.engine.lifecycle.actions import ACTIONS
from jobs.models import Job
from jobs.sample.server import running_address
from jobs.store import db_clock
from jobs.views.shared import PAGE_SIZE, render_live


def source_list(request: HttpRequest) -> HttpResponse:
    jobs = Job.objects.select_related("source__login", "crawl", "last_crawl")
    jobs = jobs.order_by("source__name").annotate(
        has_suspected_failures=Exists(failure_groups.suspected().filter(job=OuterRef("pk")))
    )
    page = Paginator(jobs, PAGE_SIZE).get_page(request.GET.get("page"))
    rows = list(zip(page, statuses(list(page), db_clock.now()), strict=True))
    context = {
        "page": page,
        "rows": rows,
        "actions": ACTIONS,
        "has_sample": not rows and running_address(settings.HOME),
    }
    live, expecting = any(s.live for _, s in rows), any(s.expecting for _, s in rows)
    return render_live(request, "source_list", context, live, expecting)

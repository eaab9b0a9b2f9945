"""One document: its state and why, its way from a start address, its links and its text."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from jobs import tasks
from jobs.connectors import guarded
from jobs.engine.access import access_steps
from jobs.engine.core.profiles import profile_of
from jobs.engine.documents import freshness
from jobs.engine.lifecycle import check_now
from jobs.engine.manage import quotas
from jobs.models import Delivery, Document, DocumentText, Job, Link, Output
from jobs.policy.access.audience import EVERYONE_KEY
from jobs.policy.addresses.urls import is_web
from jobs.policy.common.job_states import JobState, NotNow
from jobs.policy.common.roles import Role
from jobs.store import copies, db_clock, documents, frontier, keyset, link_reports
from jobs.store.deliveries import output_key
from jobs.store.trimming import Trimming
from jobs.views.access import role_of, visible_to
from jobs.views.charts import time_line
from jobs.views.documents.document_list import told_of_checks
from jobs.views.documents.last_change import last_change
from jobs.views.documents.visible_documents import document_or_404, reason_for
from jobs.views.editing import note_checks
from jobs.views.shared import first_of, job_or_404, number_parameter, page_after, render_live

_MOST_COPIES = 10


def document_page(request: HttpRequest, document_id: int) -> HttpResponse:
    document = document_or_404(request, document_id)
    job = job_or_404(document.job.source_id)
    if request.method == "POST":
        return _check_now(request, document)
    visible = visible_to(request)
    content = DocumentText.objects.filter(document=document).first()
    key = output_key(job.source.uuid, document.lasting_key)
    opened = guarded.display_address(job.source.connector, document.address)
    opened = (content and content.url) or opened
    context = {
        "job": job,
        "web_address": opened if is_web(opened) else "",
        "tab": "documents",
        "document": document,
        "reason": reason_for(request, document, job),
        "limits": job.source.hop_limits,
        "leaving": document.indexed and (document.is_copy or not document.indexable),
        "content": content,
        "change": last_change(request, content),
        "path": link_reports.shortest_path(visible, document) if document.distances else [],
        "deliveries": Delivery.objects.filter(output__jobs=job, key=key).select_related("output"),
        "withheld_from": _withheld_from(document, job),
        "quotas": quotas.of_address(document.address, db_clock.now()),
        **_freshness(document, job),
        **_copies(visible, document),
    }
    if role_of(request) == Role.ADMINISTRATOR and document.indexed:
        context["access"] = steps = list(access_steps.who_may_find(document, job.source))
        context["has_several_lists"] = sum(s.name == access_steps.PERMISSIONS for s in steps) > 1
    for name, links, end in (
        ("into", link_reports.links_into(visible, document), "parent"),
        ("out", link_reports.links_out_of(visible, document), "child"),
    ):
        context[name] = _page_of_links(links, end, number_parameter(request, name))
    expecting = job.crawl is not None and bool(context["next_at"] or context["is_asked_for"])
    return render_live(request, "document", context, bool(context["is_imminent"]), expecting)


def _copies(visible: Trimming, document: Document) -> dict[str, Any]:
    others = visible.rows(documents.of_job(document.job_id), document.job_id)
    its = visible.rows(copies.of(document), document.job_id).order_by("id")
    return {
        "original": document.copy_of and others.filter(key=document.copy_of).first(),
        "copies": first_of(its, _MOST_COPIES),
    }


def _page_of_links(links: keyset.Reader[Link], end: str, after: int | None) -> dict[str, Any]:
    key = f"{end}_id"
    page = page_after(after, links, key)
    return {"rows": [(getattr(link, end), link) for link in page.rows], "after": page.next_after}


def _freshness(document: Document, job: Job) -> dict[str, Any]:
    planned = job.continuous and document.in_scope and not document.due_at
    next_at = document.next_check_at if planned else None
    recent, history = freshness.recent_checks(document, job), freshness.history_of(document, job)
    return {
        "checked_at": freshness.last_checks([document], job)[document.pk],
        "history": history,
        "average": history.average.total_seconds() if history else 0,
        "recent": recent[::-1],
        "marks": time_line(recent, next_at, db_clock.now()),
        "next_at": next_at,
        "is_overdue": next_at and next_at < db_clock.now(),
        "next_reason": planned
        and freshness.next_check(document, job, job.intervals, profile_of(job)).reason,
        "is_asked_for": document.in_scope and document.due_at and job.crawl,
        "is_imminent": frontier.is_at_once(document.due_at) and job.state == JobState.RUNNING,
    }


def _withheld_from(document: Document, job: Job) -> list[Output]:
    access = job.source.audience_in_force.access_key(document.rule_id)
    if not document.indexed or access == EVERYONE_KEY:
        return []
    return [output for output in job.outputs.all() if not output.gets_restricted]


def _check_now(request: HttpRequest, document: Document) -> HttpResponse:
    try:
        state = check_now.check_document(document, db_clock.now())
        note_checks(request, document.job.source, "Check now", [document.address])
        messages.success(request, told_of_checks("It is", state))
    except NotNow as error:
        messages.error(request, str(error))
    tasks.wake()
    return redirect(document)

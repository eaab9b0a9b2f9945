"""The outputs, one output's page, and its audits."""

from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from jobs import tasks
from jobs.engine.delivery import audits, output_secrets, output_status, withheld
from jobs.engine.delivery.passages import embedding_of
from jobs.engine.diagnostics.job_status import statuses
from jobs.engine.manage import embeddings, outputs
from jobs.models import Audit, Output
from jobs.models.audit import AuditPhase, DifferenceKind
from jobs.outputs import kind_named, kinds
from jobs.policy.common.job_states import NotNow
from jobs.store import db_clock, deliveries, visibility
from jobs.store.address_filter import holding
from jobs.views import csv_export
from jobs.views.access import role_of, visible_to
from jobs.views.editing import note
from jobs.views.shared import (
    first_of,
    living_jobs,
    number_in,
    page_of,
    render_live,
    text_parameter,
    unknown_action,
)

_MOST_AUDITS = 5
_ACTIONS = {
    "test": "Test connection",
    "audit": "Audit",
    "repair": "Repair",
    "resend_refused": "Resend refused",
}


def output_list(request: HttpRequest) -> HttpResponse:
    rows = output_status.statuses(list(outputs.living()), db_clock.now())
    addable = {name: kind.label for name, kind in kinds().items() if not kind.uses_database}
    context = {"rows": rows, "kinds": addable}
    return render_live(request, "outputs", context, any(row.live for row in rows), expecting=True)


def output_page(request: HttpRequest, output_id: int) -> HttpResponse:
    output, now = get_object_or_404(outputs.living(), pk=output_id), db_clock.now()
    if request.method == "POST":
        return _act(request, output)
    kind, row = kind_named(output.kind), output_status.status_of(output, now)
    page = page_of(request, living_jobs().filter(outputs=output))
    audiences = visibility.audiences()
    sources = [
        (job, status, withheld.restricted(audiences[job.pk], withheld.counted(job)))
        for job, status in zip(page.rows, statuses(page.rows, now), strict=True)
    ]
    context = {
        "output": output,
        "row": row,
        "most_counted": output_status.MOST_COUNTED,
        "can_audit": kind.can_audit(),
        "audits": first_of(output.audits.all(), _MOST_AUDITS),
        "page": page,
        "sources": sources,
    }
    if role_of(request).sees_settings:
        context |= {"settings": output_secrets.shown_settings(output), "notes": output.notes}
    live = row.live or any(status.live for _, status, _ in sources)
    return render_live(request, "output", context, live, expecting=not output.is_built_in)


def _act(request: HttpRequest, output: Output) -> HttpResponse:
    now, following = db_clock.now(), output.get_absolute_url()
    try:
        match request.POST.get("action"):
            case "test":
                test = outputs.try_connection(output, role_of(request), visible_to(request))
                tell = messages.success if test.works else messages.error
                tell(request, " ".join([test.verdict, *test.notes]))
                if test.works:
                    outputs.try_now(Output.objects.filter(pk=output.pk), now)
            case "audit":
                following = audits.ask(output, audits.ASKED, False, now).get_absolute_url()
                outputs.try_now(Output.objects.filter(pk=output.pk).exclude(trouble=""), now)
            case "repair":
                audits.repair(output, number_in(request.POST.get("audit", "")))
                messages.success(request, "It is being repaired from the stored text.")
            case "resend_refused":
                messages.success(request, f"Sending {outputs.resend_refused(output):,} again.")
            case _:
                return unknown_action()
        note(request, output, _ACTIONS[request.POST["action"]])
    except NotNow as error:
        messages.error(request, str(error))
    tasks.wake()
    return redirect(following)


def output_embed_again(request: HttpRequest, output_id: int) -> HttpResponse:
    output = get_object_or_404(outputs.living(), pk=output_id)
    if request.method != "POST":
        context = {"output": output, "subject": output, "embedding": embedding_of(output)}
        others = [one for one in embeddings.sharing_model(output) if one != output]
        return render(request, "output/embed_again.html", {**context, "others": others})
    try:
        outputs.embed_again(output, db_clock.now())
        note(request, output, "Embed again")
        messages.success(request, "Every passage is embedded again from the stored text.")
    except NotNow as error:
        messages.error(request, str(error))
    tasks.wake()
    return redirect(output)


def refused_list(request: HttpRequest, output_id: int) -> HttpResponseBase:
    output = get_object_or_404(outputs.living(), pk=output_id)
    q = text_parameter(request, "q")
    found = visible_to(request).rows(deliveries.refused(output.pk)).select_related("document")
    found = found.filter(holding(q, "document__address"))
    if csv_export.wants_csv(request):
        chunks = (
            [(d.key, d.document and d.document.address, d.refusal) for d in chunk]
            for chunk in csv_export.by_key(found)
        )
        return csv_export.as_csv("refused", ["id", "address", "reason"], chunks)
    page = page_of(request, found.annotate(job_state=F("document__job__state")))
    return render(request, "output/refused.html", {"output": output, "page": page, "q": q})


def audit_page(request: HttpRequest, audit_id: int) -> HttpResponseBase:
    audit = get_object_or_404(Audit, pk=audit_id, output__deleting=False)
    kind = text_parameter(request, "kind")
    chosen = [kind] if kind in DifferenceKind.values else DifferenceKind.values
    found = visible_to(request).rows(audit.differences.filter(kind__in=chosen))
    if csv_export.wants_csv(request):
        chunks = (
            [(d.kind, d.key, d.address, d.reason) for d in c] for c in csv_export.by_key(found)
        )
        return csv_export.as_csv("audit", ["difference", "id", "address", "reason"], chunks)
    context = {
        "audit": audit,
        "output": audit.output,
        "kind": kind,
        "is_latest": audit == audit.output.audits.first(),
        "most_foreign": audits.MOST_FOREIGN_NAMED,
        "page": page_of(request, found),
    }
    return render_live(request, "audit", context, audit.phase != AuditPhase.ENDED)

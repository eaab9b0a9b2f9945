"""All that can only be read here, or acted on. Its editors are on the screens."""

from collections import defaultdict
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from jobs import models, tasks
from jobs.admin.base import ReadOnly, Trimmed, action, reindex_action
from jobs.admin.restricted import RestrictedAdmin
from jobs.admin.teams import OperatedByTeams
from jobs.engine.delivery import audits
from jobs.engine.lifecycle import check_now, reindex
from jobs.engine.manage import hosts
from jobs.policy.common.job_states import JobState
from jobs.policy.common.teams import TeamRole
from jobs.store import db_clock
from jobs.views.access import refusal_about
from jobs.views.editing import note_checks

_MOST_CHECKED = 10_000


@admin.register(models.Schedule)
class ScheduleAdmin(ReadOnly):
    list_display = ["job", "kind", "__str__", "next_at"]
    list_filter = ["kind"]
    list_select_related = ["job__source"]
    search_fields = ["job__source__name"]


@admin.register(models.Crawl)
class CrawlAdmin(ReadOnly):
    withheld = ("problems", "diagnosis")
    list_display = ["started_at", "job", "kind", "ending", "added", "changed", "removed", "failed"]
    list_filter = ["kind", "ending", "started_at"]
    list_select_related = ["job__source"]
    search_fields = ["job__source__name"]


@admin.register(models.Removal)
class RemovalAdmin(ReadOnly):
    withheld = ("differences",)
    list_display = ["asked_at", "job", "kind", "who", "removed"]
    list_filter = ["kind", "asked_at"]
    list_select_related = ["job__source"]
    search_fields = ["job__source__name", "who"]


@admin.register(models.LogEntry)
class LogEntryAdmin(ReadOnly):
    withheld = ("reason",)
    list_display = ["at", "job", "outcome", "address", "reason"]
    list_filter = ["outcome", "job__source"]
    list_select_related = ["job__source"]
    search_fields = ["address", "reason"]


class TextInline(Trimmed, admin.StackedInline):  # type: ignore[type-arg]
    model = models.DocumentText


@admin.register(models.Document)
class DocumentAdmin(OperatedByTeams, ReadOnly):
    withheld = ("error", "answer_reason", "failure_group")
    inlines = [TextInline]
    list_display = ["address", "job", "state", "depth", "checked_at"]
    list_filter = ["state", "job__source"]
    list_select_related = ["job__source"]
    search_fields = ["address"]
    actions = ["check_now"]

    @admin.action(description="Check now", permissions=["operate"])
    def check_now(self, request: HttpRequest, rows: QuerySet[models.Document]) -> None:
        by_job: dict[int, dict[int, str]] = defaultdict(dict)
        in_scope = rows.filter(in_scope=True).exclude(job__state=JobState.DELETING)
        for job_id, pk, address in in_scope.values_list("job", "id", "address")[:_MOST_CHECKED]:
            by_job[job_id][pk] = address
        for job in models.Job.objects.filter(id__among=list(by_job)).order_by("pk"):
            if told := refusal_about(request, job.source, TeamRole.OPERATOR):
                self.message_user(request, f"{job}: {told}", messages.WARNING)
                del by_job[job.pk]
                continue
            check_now.check_documents(job.pk, list(by_job[job.pk]), db_clock.now())
            note_checks(request, job.source, "Check now", by_job[job.pk].values())
        tasks.wake()
        told = f"In scope, and to be checked: {sum(map(len, by_job.values())):,}."
        if in_scope[_MOST_CHECKED:].exists():
            told += " The others are not: a source’s Documents tab checks any number."
        self.message_user(request, told)


@admin.register(models.Link)
class LinkAdmin(ReadOnly):
    list_display = ["parent", "child", "kind", "lost_at"]
    list_filter = ["kind", ("lost_at", admin.EmptyFieldListFilter)]
    list_select_related = ["parent", "child"]
    search_fields = ["parent__address", "child__address"]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        told = "Ordinary links that give no distance are listed only on each document’s page."
        return super().changelist_view(request, {**(extra_context or {}), "subtitle": told})


@admin.register(models.Host)
class HostAdmin(ReadOnly):
    list_display = ["origin", "robots_read_at", "last_request_at", "slowdown", "paused"]
    list_filter = ["paused"]
    exclude = ["robots_txt"]  # the host's screen shows it, less its control characters
    search_fields = ["origin"]
    actions = [
        action("pause", "Pause", lambda host, now: hosts.set_paused(host, True, now)),
        action("resume", "Resume", lambda host, now: hosts.set_paused(host, False, now)),
    ]


@admin.register(models.HostRule)
class HostRuleAdmin(ReadOnly):
    list_display = ["pattern", "connections", "delay", "per_round"]
    search_fields = ["pattern"]


@admin.register(models.Quota)
class QuotaAdmin(ReadOnly):
    list_display = ["site", "per_hour", "matches"]
    list_filter = [("per_hour", admin.EmptyFieldListFilter)]
    search_fields = ["site"]


class AuditInline(Trimmed, admin.TabularInline):  # type: ignore[type-arg]
    withheld = ("error",)
    model = models.Audit
    fields = ["asked_at", "phase", "matching", "missing", "stale", "extra", "foreign", "error"]
    can_delete, max_num = False, 0

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False


@admin.register(models.Output)
class OutputAdmin(RestrictedAdmin):
    withheld = ("error",)
    inlines = [AuditInline]
    list_display = ["name", "kind", "trouble", "sent_at"]
    list_filter = ["kind", "trouble"]
    search_fields = ["name"]
    readonly_fields = ["name", "kind", "trouble", "error", "error_at", "sent", "sent_at"]
    actions = [
        reindex_action("outputs"),
        action("resend", "Resend", lambda output, now: reindex.for_output("resend", output, now)),
        action("audit", "Audit", lambda output, now: audits.ask(output, audits.ASKED, False, now)),
    ]


@admin.register(models.Delivery)
class DeliveryAdmin(ReadOnly):
    list_display = ["key", "output", "document", "pending", "held", "refusal"]
    list_filter = ["pending", "held", "output"]
    list_select_related = ["output", "document"]
    search_fields = ["=key", "document__address"]


@admin.register(models.Alert)
class AlertAdmin(ReadOnly):
    withheld = ("text",)
    list_display = ["title", "started_at", "ended_at"]
    list_filter = [("ended_at", admin.EmptyFieldListFilter)]
    search_fields = ["title", "text"]


@admin.register(models.HistoryEntry)
class HistoryEntryAdmin(ReadOnly):
    list_display = ["at", "who", "through", "action", "kind", "subject"]
    list_filter = ["at", "through", "kind"]
    search_fields = ["who", "subject", "action"]

"""Django admin. What the engine owns is read-only here, and edits go through the engine."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from jobs import tasks
from jobs.engine import indexes, sources
from jobs.engine.actions import ACTIONS
from jobs.forms.source import JobForm, SourceForm
from jobs.models import (
    ContentSource,
    Crawl,
    CrawlRule,
    Delivery,
    Document,
    DocumentText,
    Host,
    HostRule,
    Job,
    Link,
    Output,
    Quota,
    Schedule,
)
from jobs.policy.addresses import is_file
from jobs.policy.states import JobState, NotNow

admin.site.site_header = admin.site.site_title = "crawladmin"
admin.site.index_title = "Django admin"


class EngineOwned(admin.ModelAdmin):  # type: ignore[type-arg]
    """Rows that only the engine adds and deletes."""

    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ReadOnly(EngineOwned):
    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def _action(name: str, label: str, verb: Callable[[int, datetime], object], path: str) -> Any:
    """For the jobs of the chosen rows. `path` leads from a job to such a row."""

    def action(model_admin: Any, request: HttpRequest, rows: QuerySet[Any]) -> None:
        for job in Job.objects.filter(**{f"{path}__in": rows}).distinct().order_by("pk"):
            try:
                verb(job.pk, timezone.now())
                model_admin.message_user(request, f"{job}: done.")
            except NotNow as error:
                model_admin.message_user(request, f"{job}: {error}", messages.WARNING)
        tasks.wake()

    action.__name__ = name
    return admin.action(description=label, permissions=["change"])(action)


def _reindex(path: str) -> Any:
    return _action("reindex", "Reindex all documents", indexes.reindex, path)


class RuleInline(admin.TabularInline):  # type: ignore[type-arg]
    model = CrawlRule
    extra = 0


class AdminSourceForm(SourceForm):
    def clean(self) -> dict[str, Any]:
        data = super().clean()
        if (job := Job.objects.filter(source_id=self.instance.pk).first()) and not self.errors:
            fields = ("crawl_setting", "max_depth", "max_server_hops", "max_redirects")
            limits = ContentSource(**{name: data[name] for name in fields}).hop_limits
            sources.check_link_storage(
                job.hop_mode, job.store_links, limits, is_file(data["addresses"][0])
            )
        return data


@admin.register(ContentSource)
class ContentSourceAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    form = AdminSourceForm
    fields = ["addresses", "upload", *SourceForm.Meta.fields]
    inlines = [RuleInline]
    actions = [_reindex("source")]
    list_display = ["name", "crawl_setting", "job__state", "job__indexed"]
    list_filter = ["crawl_setting", "job__state"]
    list_select_related = ["job"]
    search_fields = ["name", "start_addresses__address"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ContentSource]:
        return super().get_queryset(request).exclude(job__state=JobState.DELETING)

    def save_model(self, request: HttpRequest, obj: ContentSource, form: Any, change: bool) -> None:
        """An edit is saved with its rules, in `save_related`."""
        if not change:
            sources.create(obj, form.cleaned_data["addresses"], timezone.now())

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        with sources.editing(form.instance, timezone.now()):
            form.instance.save()
            sources.set_start_addresses(form.instance, form.cleaned_data["addresses"])
            super().save_related(request, form, formsets, change)

    def get_deleted_objects(self, objs: Iterable[ContentSource], request: HttpRequest) -> Any:
        told = [f"{source.name}, with {source.job.indexed:,} indexed documents" for source in objs]
        return told, {"content sources": len(told)}, set(), []

    def delete_model(self, request: HttpRequest, obj: ContentSource) -> None:
        sources.delete(obj, timezone.now())

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[ContentSource]) -> None:
        for source in queryset:
            self.delete_model(request, source)


class AdminJobForm(JobForm):
    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if not self.errors:
            limits = self.instance.source.hop_limits
            sources.check_link_storage(
                data["hop_mode"], data["store_links"], limits, bool(self.instance.source.folder)
            )
        return data


@admin.register(Job)
class JobAdmin(EngineOwned):
    form = AdminJobForm
    readonly_fields = [
        "source",
        "state",
        "crawl",
        "last_crawl",
        "full_crawl_cause",
        "indexed",
        "known",
    ]
    list_display = ["source", "state", "indexed", "known", "full_crawl_cause"]
    list_filter = ["state", "continuous", "priority", "hop_mode"]
    search_fields = ["source__name"]
    actions = [
        *(_action(name, action.label, action.run, "pk") for name, action in ACTIONS.items()),
        _reindex("pk"),
        _action("resend", "Resend stored text", indexes.resend, "pk"),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        return (
            super().get_queryset(request).exclude(state=JobState.DELETING).select_related("source")
        )

    def save_model(self, request: HttpRequest, obj: Job, form: Any, change: bool) -> None:
        with sources.editing(obj.source, timezone.now()):
            form.apply_to(obj)


@admin.register(Schedule)
class ScheduleAdmin(ReadOnly):
    """Its editor is on the source's settings."""

    list_display = ["job", "kind", "__str__", "next_at"]
    list_filter = ["kind"]
    list_select_related = ["job__source"]
    search_fields = ["job__source__name"]


@admin.register(Crawl)
class CrawlAdmin(ReadOnly):
    list_display = ["started_at", "job", "kind", "ending", "added", "changed", "removed", "failed"]
    list_filter = ["kind", "ending"]
    list_select_related = ["job__source"]
    search_fields = ["job__source__name"]


class TextInline(admin.StackedInline):  # type: ignore[type-arg]
    model = DocumentText


@admin.register(Document)
class DocumentAdmin(ReadOnly):
    inlines = [TextInline]
    list_display = ["address", "job", "state", "depth", "checked_at"]
    list_filter = ["state", "job__source"]
    list_select_related = ["job__source"]
    search_fields = ["address"]


@admin.register(Link)
class LinkAdmin(ReadOnly):
    list_display = ["parent", "child", "kind", "lost_at"]
    list_filter = ["kind", ("lost_at", admin.EmptyFieldListFilter)]
    list_select_related = ["parent", "child"]
    search_fields = ["parent__address", "child__address"]


@admin.register(Host)
class HostAdmin(ReadOnly):
    list_display = ["origin", "robots_read_at", "last_request_at", "slowdown", "paused"]
    list_filter = ["paused"]
    search_fields = ["origin"]


@admin.register(HostRule)
class HostRuleAdmin(ReadOnly):
    list_display = ["pattern", "connections", "delay", "per_round"]


@admin.register(Quota)
class QuotaAdmin(ReadOnly):
    list_display = ["site", "per_hour", "matches"]
    search_fields = ["site"]


@admin.register(Output)
class OutputAdmin(EngineOwned):
    """Its editor is on its own page."""

    list_display = ["name", "kind", "trouble", "sent_at"]
    readonly_fields = ("name", "kind", "trouble", "error", "error_at", "sent", "sent_at")
    fields = readonly_fields
    actions = [_reindex("outputs")]

    def save_model(self, request: HttpRequest, obj: Output, form: Any, change: bool) -> None:
        """Nothing is editable, and the row belongs to its courier."""


@admin.register(Delivery)
class DeliveryAdmin(ReadOnly):
    list_display = ["key", "output", "document", "version", "sent_version", "pending"]
    list_filter = ["pending", "output"]
    list_select_related = ["output", "document"]
    search_fields = ["=key", "document__address"]

"""Content sources and jobs, which can be edited here."""

import contextlib
from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest

from jobs.admin.base import Base, EngineOwned, job_action, reindex_action
from jobs.config import history
from jobs.connectors import kind_for
from jobs.engine.lifecycle import control, reindex
from jobs.engine.lifecycle.actions import ACTIONS
from jobs.engine.manage import sources
from jobs.forms.crawl_rules import check_patterns
from jobs.forms.source import JobForm, SourceForm
from jobs.models import ContentSource, CrawlRule, Job, Schedule
from jobs.policy.common.job_states import JobState, NotNow
from jobs.store import db_clock
from jobs.views.editing import recording

_LAST = 10**9


class NotRestored(forms.ModelForm):  # type: ignore[type-arg]
    """Back must not put old typing over newer values."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.widget.attrs["autocomplete"] = "off"


class Versioned(NotRestored):
    version = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._source = getattr(self.instance, "source", self.instance)
        self.initial["version"] = history.version_of(self._source) if self._source.pk else None

    def check_version(self) -> None:
        seen = self.cleaned_data.get("version")
        if seen is not None and (later := history.since(self._source, seen)):
            keys = ", ".join(sorted({key for entry in later for key, _, _ in entry.differences}))
            raise ValidationError(f"{later[-1].who} has changed {keys} since. Open the page anew.")


class PlacedRuleForm(NotRestored):
    position = forms.IntegerField(required=False, min_value=0, help_text="Empty: last.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk is None:
            self.initial.pop("position", None)

    def clean_position(self) -> int:
        typed = self.cleaned_data["position"]
        return _LAST if typed is None else min(typed, _LAST)

    @property
    def place(self) -> tuple[int, int]:
        """A rule that is given another's position takes it, whichever way it has moved."""
        now, before = self.instance.position, self.initial.get("position", _LAST)
        return now, (now > before) - (now < before)


class PlacedRules(forms.BaseInlineFormSet):  # type: ignore[type-arg]
    def clean(self) -> None:
        super().clean()
        if starts := getattr(self.instance, "typed_starts", None):
            check_patterns(self.forms, self.instance, starts)

    def save(self, commit: bool = True) -> list[Any]:
        saved = super().save(commit)
        kept = [form for form in self.forms if form.instance.pk]
        for position, form in enumerate(sorted(kept, key=lambda form: form.place)):
            form.instance.position = position
        CrawlRule.objects.bulk_update([form.instance for form in kept], ["position"])
        return saved


class RuleInline(admin.TabularInline):  # type: ignore[type-arg]
    model = CrawlRule
    form = PlacedRuleForm
    formset = PlacedRules
    extra = 0


class AdminSourceForm(Versioned, SourceForm):
    def __init__(self, *args: Any, instance: ContentSource | None = None, **kwargs: Any) -> None:
        """A new one starts with the model's defaults, as it does on the screens."""
        super().__init__(*args, instance=instance or ContentSource(), **kwargs)

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        # Django gives the rows only the instance.
        self.instance.typed_starts = data.get("addresses")
        self.check_version()
        if (job := Job.objects.filter(source_id=self.instance.pk).first()) and not self.errors:
            fields = ("crawl_setting", "max_depth", "max_server_hops", "max_redirects")
            limits = ContentSource(**{name: data[name] for name in fields}).hop_limits
            sources.check_link_storage(
                job.hop_mode, job.store_links, limits, kind_for(data["addresses"][0]).traits
            )
        return data

    Meta = SourceForm.Meta


@admin.register(ContentSource)
class ContentSourceAdmin(Base):
    form = AdminSourceForm
    inlines = [RuleInline]
    actions = [reindex_action("source")]
    list_display = ["name", "crawl_setting", "job__state", "job__indexed"]
    list_filter = ["crawl_setting", "job__state"]
    list_select_related = ["job"]
    search_fields = ["name", "start_addresses__address"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ContentSource]:
        return sources.living()

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        may_edit = self.has_change_permission(request)
        return [*["addresses", "upload", "version"] * may_edit, *SourceForm.Meta.fields]

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        """For those who only read, Django takes away the fields that ours sets up."""
        plain = {} if self.has_change_permission(request) else {"form": forms.ModelForm}
        return super().get_form(request, *args, **kwargs | plain)

    def save_model(self, request: HttpRequest, obj: ContentSource, form: Any, change: bool) -> None:
        """It is saved with its rules, in `save_related`."""

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        source, addresses = form.instance, form.cleaned_data["addresses"]
        with recording(request, source):
            if not change:
                sources.create(source, addresses, db_clock.now())
            with sources.editing(source, db_clock.now()):
                source.save()
                sources.set_start_addresses(source, addresses)
                super().save_related(request, form, formsets, change)

    def get_deleted_objects(self, objs: Iterable[ContentSource], request: HttpRequest) -> Any:
        told = [f"{source.name}, with {source.job.indexed:,} indexed documents" for source in objs]
        return told, {"content sources": len(told)}, set(), []

    def delete_model(self, request: HttpRequest, obj: ContentSource) -> None:
        with recording(request, obj):
            sources.delete(obj, db_clock.now())

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[ContentSource]) -> None:
        for source in queryset:
            self.delete_model(request, source)


class AdminJobForm(Versioned, JobForm):
    def clean(self) -> dict[str, Any]:
        data, source = self.cleaned_data, self.instance.source
        self.check_version()
        if not self.errors:
            sources.check_link_storage(
                data["hop_mode"], data["store_links"], source.hop_limits, source.traits
            )
        return data

    Meta = JobForm.Meta


class ScheduleInline(admin.TabularInline):  # type: ignore[type-arg]
    """Its editor is on the source's settings."""

    model = Schedule
    fields = readonly_fields = ("kind", "__str__", "next_at")
    can_delete, max_num = False, 0

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Job)
class JobAdmin(EngineOwned):
    form = AdminJobForm
    inlines = [ScheduleInline]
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
        *(job_action(name, action.label, action.run, "pk") for name, action in ACTIONS.items()),
        reindex_action("pk"),
        job_action("resend", "Resend stored text", reindex.resend, "pk"),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        return Job.objects.exclude(state=JobState.DELETING).select_related("source")

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        may_edit = self.has_change_permission(request)
        return [*self.readonly_fields, *JobForm.Meta.fields, *["version"] * may_edit]

    def save_model(self, request: HttpRequest, obj: Job, form: Any, change: bool) -> None:
        with recording(request, obj.source), sources.editing(obj.source, db_clock.now()):
            form.apply_to(obj)
        if obj.continuous and "continuous" in form.changed_data:
            with contextlib.suppress(NotNow):
                control.start(obj.pk, db_clock.now())

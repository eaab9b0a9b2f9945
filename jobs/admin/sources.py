"""Content sources and jobs, which can be edited here."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import escape

from jobs.admin.base import Base, EngineOwned, Trimmed, job_action, reindex_action
from jobs.admin.teams import AddedByTeams, EditedByTeams, OperatedByTeams
from jobs.config import connector_settings, history
from jobs.config.source_validation import CleanSource
from jobs.config.sources import start_if_made_continuous, store
from jobs.config.values import masked
from jobs.connectors import kind_named
from jobs.connectors.common_settings import is_offered
from jobs.engine.access import audiences
from jobs.engine.lifecycle import reindex
from jobs.engine.lifecycle.actions import ACTIONS
from jobs.engine.manage import sources
from jobs.forms.source import FORM_KEYS, SourceForm
from jobs.forms.source_fields import JOB_KEYS
from jobs.forms.source_kind import kind_offers
from jobs.forms.source_settings import AUDIENCE_KEYS, SettingsForm
from jobs.models import ContentSource, CrawlRule, Job, Schedule
from jobs.policy.common.job_states import JobState
from jobs.policy.common.text import amount
from jobs.store import db_clock
from jobs.views.editing import recording
from jobs.views.source_settings.source_editor import offer_own_teams, validate_page

_LAST = 10**9
_SOURCE_KEYS = [key for key in FORM_KEYS if key not in JOB_KEYS]


class NotRestored(forms.ModelForm):  # type: ignore[type-arg]
    """Back must not put old typing over newer values."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.stop_restoring()

    def stop_restoring(self) -> None:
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
        """The source's form has been validated without its rules, and now is with them."""
        super().clean()
        form = getattr(self.instance, "admin_form", None)
        if form is None or form.errors or any(self.errors):
            return
        rows = [r for r in self.forms if r.cleaned_data and not r.cleaned_data.get("DELETE")]
        rows.sort(key=lambda row: row.place)
        form.clean_source = validate_page(form, form.request, rows)
        if form.clean_source is None:
            raise ValidationError("Correct the crawl rules.")


class RuleInline(AddedByTeams, Trimmed, admin.TabularInline):  # type: ignore[type-arg]
    model = CrawlRule
    form = PlacedRuleForm
    formset = PlacedRules
    extra = 0


class AdminSettingsForm(Versioned, SettingsForm):
    """Django fills in no model field. `validate` checks the values, and `store` saves them."""

    clean_source: CleanSource | None = None
    request: HttpRequest

    def clean(self) -> None:
        self.clean_source = validate_page(self, self.request)
        self.check_version()


class AdminSourceForm(AdminSettingsForm, SourceForm):
    class Meta:
        model = ContentSource
        fields = ()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        source = self.instance
        source.admin_form = self  # Django gives the rows of rules only the instance
        self.add_source(source, _SOURCE_KEYS, connector_settings.secrets_of(source))
        self.offer_audiences()
        offer_own_teams(self, self.request)
        self.drop_what_is_not_offered()
        told = self.fields[self.kind.address_setting or "addresses"]
        told.help_text = f"{told.help_text} {escape(' '.join(self.kind.notices()))}"
        if self.kind.address_setting:
            del self.fields["addresses"], self.fields["upload"]
        self.stop_restoring()

    def clean(self) -> None:
        SourceForm.clean(self)
        super().clean()
        self.keep_typing()


class SettingsAdmin(OperatedByTeams, EditedByTeams, Base):
    """Whoever may edit gets the fields that the form has made for the source's kind."""

    def get_form(self, request: HttpRequest, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        if self.has_change_permission(request, obj):
            return type(self.form.__name__, (self.form,), {"request": request})
        return super().get_form(request, obj, *args, **kwargs | {"form": forms.ModelForm})

    def render_change_form(self, request: HttpRequest, context: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        if self.has_change_permission(request, kwargs.get("obj")):
            page = context["adminform"]
            names = sorted(page.form.fields, key=lambda name: page.form[name].is_hidden)
            page.fieldsets = [(None, {"fields": [*self.readonly_fields, *names]})]
        return super().render_change_form(request, context, **kwargs)


@admin.register(ContentSource)
class ContentSourceAdmin(AddedByTeams, SettingsAdmin):
    form = AdminSourceForm
    inlines = [RuleInline]
    actions = [reindex_action("source")]
    list_display = ["name", "team", "crawl_setting", "job__state", "job__indexed"]
    list_filter = ["team", "crawl_setting", "job__state"]
    list_select_related = ["job", "team"]
    search_fields = ["name", "start_addresses__address"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ContentSource]:
        return sources.living()

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        """For those who only read."""
        offered = [
            key for key in _SOURCE_KEYS if obj is None or kind_offers(kind_named(obj.kind), key)
        ]
        plain = [key for key in offered if key not in AUDIENCE_KEYS]
        return [*plain, *self.get_readonly_fields(request)]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        return ["kind", "settings_of_its_kind", "who_may_find"]

    @admin.display(description="Who may find its documents")
    def who_may_find(self, source: ContentSource) -> str:
        return audiences.in_words(source)

    def settings_of_its_kind(self, source: ContentSource) -> str:
        values = masked(connector_settings.describe(source))
        return "\n".join(f"{key}: {value}" for key, value in values.items())

    def save_model(self, request: HttpRequest, obj: ContentSource, form: Any, change: bool) -> None:
        """It is saved with its rules, in `save_related`."""

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        for formset in formsets:
            formset.save(commit=False)  # Django's own log asks it what has changed
        with recording(request, form.instance):
            saved = store(form.instance, form.clean_source, db_clock.now())
        for remark in saved.remarks:
            self.message_user(request, remark)

    def get_deleted_objects(self, objs: Iterable[ContentSource], request: HttpRequest) -> Any:
        told = [f"{one.name}, with {amount(one.job.indexed, 'indexed document')}" for one in objs]
        refused = {f"“{one}”" for one in objs if not self.has_delete_permission(request, one)}
        return told, {"content sources": len(told)}, refused, []

    def delete_model(self, request: HttpRequest, obj: ContentSource) -> None:
        with recording(request, obj):
            sources.delete(obj, db_clock.now())

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[ContentSource]) -> None:
        for source in queryset:
            self.delete_model(request, source)


class AdminJobForm(AdminSettingsForm):
    class Meta:
        model = Job
        fields = ()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.add_settings(self.instance.source, JOB_KEYS)
        self.drop_what_is_not_offered()
        self.stop_restoring()


class ScheduleInline(admin.TabularInline):  # type: ignore[type-arg]
    """Its editor is on the source's settings."""

    model = Schedule
    fields = readonly_fields = ("kind", "__str__", "next_at")
    can_delete, max_num = False, 0

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Job)
class JobAdmin(SettingsAdmin, EngineOwned):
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
        """For those who only read."""
        offered = [key for key in JOB_KEYS if obj is None or is_offered(key, obj.source.traits)]
        return [*self.readonly_fields, *offered]

    def save_model(self, request: HttpRequest, obj: Job, form: Any, change: bool) -> None:
        with recording(request, obj.source):
            saved = store(obj.source, form.clean_source, db_clock.now())
        start_if_made_continuous(saved, db_clock.now())

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        for formset in formsets:
            formset.save(commit=False)  # Django's own log asks it what has changed

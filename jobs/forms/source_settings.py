"""The fields of the settings that all sources have, for the forms of a source and of its job."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from django import forms

from jobs.connectors import (
    kind_named,
)
from jobs.connectors.common_settings import COMMON_SETTINGS
from jobs.engine.access import audiences, identity_names
from jobs.engine.manage import sources
from jobs.forms.source_fields import JOB_KEYS, form_field
from jobs.forms.source_kind import kind_offers
from jobs.models import ContentSource, Job
from jobs.policy.access.audience import Audience
from jobs.policy.scope.crawl_rules import CrawlSetting

AUDIENCE_KEYS = ("audience", "readers")
_KEPT_IF_UNSENT = (*AUDIENCE_KEYS, "team", "tags")

ProblemPath = tuple[str | int, ...]


class SettingOnPage(forms.BoundField):
    """A field that was not on the page keeps its value, which a checkbox would otherwise lose."""

    @property
    def data(self) -> Any:
        form: Any = self.form
        is_unsent = self.name in _KEPT_IF_UNSENT and self.html_name not in form.data
        return self.initial if is_unsent or self.name in form.absent else super().data


class SettingsForm(forms.BaseForm):
    """The fields of some common settings. A subclass calls `add_settings` in its `__init__`."""

    bound_field_class = SettingOnPage
    # The names of the fields that were not on the page which the browser has sent.
    absent: Collection[str] = ()

    def add_settings(self, source: ContentSource, keys: Iterable[str]) -> None:
        self.source, self.kind_name = source, source.kind
        job = Job.objects.get(source=source) if source.pk else Job()
        for key in keys:
            self.fields[key] = form_field(key)
            if key == "outputs":
                outputs = job.outputs.all() if job.pk else sources.default_outputs()
                self.initial[key] = [output.pk for output in outputs]
            elif key == "team":
                self.initial[key] = source.team_name
            elif key == "readers":
                self.initial[key] = identity_names.as_typed(source.readers)
            else:
                self.initial[key] = getattr(job if key in JOB_KEYS else source, key)
        if source.crawl_setting != CrawlSetting.CUSTOM:
            self.initial["max_server_hops"] = 0  # so that choosing "custom" does not open the web

    def offer_audiences(self) -> None:
        """Says what the default means here. Where documents have permissions, it means those."""
        field: Any = self.fields["audience"]
        self.default_audience = audiences.default_in_words(self.source, self.kind_name)
        if self.source.audience == Audience.PERMISSIONS:
            self.initial["audience"] = ""
        choices = [one for one in field.choices if one[0] not in ("", Audience.PERMISSIONS)]
        field.choices = [("", self.default_audience), *choices]
        self.removed_readers = len(identity_names.removed_people(self.source.readers))

    def reader_suggestions(self) -> list[str]:
        return identity_names.known_readers()

    def offers(self, key: str) -> bool:
        return kind_offers(kind_named(self.kind_name), key)

    def drop_what_is_not_offered(self) -> None:
        for key in [key for key in self.fields if key in COMMON_SETTINGS and not self.offers(key)]:
            del self.fields[key]

    def values(self) -> dict[str, Any]:
        """Call it once the fields are cleaned. A value that its field refused is given as sent."""
        values: dict[str, Any] = {}
        for key in (key for key in self.fields if key in COMMON_SETTINGS):
            if not self.offers(key):
                self.errors.pop(key, None)  # the page hides the field
            elif key == "outputs":
                values[key] = [output.name for output in self.cleaned_data.get(key, ())]
            elif key == "team" and key in self.cleaned_data:
                values[key] = str(self.cleaned_data[key] or "")
            else:
                values[key] = self.cleaned_data.get(key, self[key].data)
        if values.get("audience") != Audience.CHOSEN:
            values.pop("readers", None)  # the page hides the field
        return values

    def accepts(self, columns: Mapping[str, Any]) -> bool:
        """Whether what `validate` has made of the values may be saved without a question."""
        return True

    def show(self, problems: Iterable[tuple[ProblemPath, str]]) -> None:
        """Puts each problem beside its field, unless the field has an error of its own."""
        marked = set(self.errors)
        for path, message in problems:
            name, message = self.place_of(path, message)
            if name not in marked:
                self.add_error(name, message)

    def place_of(self, path: ProblemPath, message: str) -> tuple[str | None, str]:
        return (str(path[0]) if path and path[0] in self.fields else None), message

"""The form of a content source, on its screen and in Django admin.

It turns what a browser sends into typed values by their YAML keys, and shows problems beside its
fields. Whether the values are valid is for `jobs.config.source_validation` to say.
"""

import copy
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from jobs.connectors import UninstalledConnector, kind_name_for, kind_named
from jobs.connectors.common_settings import COMMON_SETTINGS, is_offered
from jobs.engine.access import audiences, identity_names
from jobs.engine.manage import sources
from jobs.fields import Secret
from jobs.forms import stored_secrets
from jobs.forms.address_lines import Lines, addresses_field, typed_lines, uploaded_lines
from jobs.forms.source_fields import JOB_KEYS, form_field
from jobs.models import ContentSource, Job
from jobs.policy.access.audience import Audience
from jobs.policy.scope.crawl_rules import CrawlSetting

# The Properties tab edits the one that is left out.
FORM_KEYS = [key for key in COMMON_SETTINGS if key != "property_selectors"]
AUDIENCE_KEYS = ("audience", "readers")
_MOST_SHOWN = 2000

ProblemPath = tuple[str | int, ...]


class SettingOnPage(forms.BoundField):
    """A field that was not on the page keeps its value, which a checkbox would otherwise lose."""

    @property
    def data(self) -> Any:
        form: Any = self.form
        is_unsent = self.name in AUDIENCE_KEYS and self.html_name not in form.data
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
        return is_offered(key, kind_named(self.kind_name).traits)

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


class SourceForm(SettingsForm):
    """Adds the start addresses, and the settings of the kind that they are of."""

    def add_source(
        self, source: ContentSource, keys: Iterable[str], secrets: Mapping[str, str]
    ) -> None:
        """`secrets`: those that are stored."""
        self._add_addresses(source)
        self.add_settings(source, keys)
        typed = self.lines[0][1] if self.lines else ""
        if typed and typed not in self._saved:
            self.kind_name = kind_name_for(typed)
        self.kind = kind_named(self.kind_name)
        self.fields |= copy.deepcopy(dict(self.kind.settings))
        self.fields["forget"] = stored_secrets.forget_field()
        if self.kind_name == source.kind:
            plain = (name for name in self.kind.settings if name not in secrets)
            self.initial.update((n, source.settings[n]) for n in plain if n in source.settings)
            stored_secrets.offer_to_keep(self, secrets if self.kind.settings else {})
        if not self.fields["forget"].choices:  # type: ignore[attr-defined]
            del self.fields["forget"]
        self.fields["audience_is_asked"] = forms.BooleanField(
            required=False, widget=forms.HiddenInput
        )
        if source.delay == kind_named(source.kind).default_delay:
            self.initial["delay"] = self.kind.default_delay
        self._note_absent(self.data.get("shown_kind") or source.kind)
        self.fields["shown_kind"] = forms.CharField(
            widget=forms.HiddenInput, initial=self.kind_name, required=False
        )

    def _add_addresses(self, source: ContentSource) -> None:
        self.fields["addresses"] = addresses_field()
        self.fields["upload"] = forms.FileField(
            label="Upload a list, in place of the addresses above",
            required=False,
            help_text="Text or CSV.",
        )
        saved = [start.address for start in source.start_addresses.all()] if source.pk else []
        self._saved, self.has_many = set(saved), len(saved) > _MOST_SHOWN  # for a browser to edit
        if self.has_many:
            told = f"{len(saved):,} addresses are saved. Leave this empty to keep them."
            self.fields["addresses"].widget.attrs["placeholder"] = told
        else:
            self.initial.setdefault("addresses", "\n".join(saved))
        text = (self.data if self.is_bound else self.initial).get("addresses", "")
        self.lines: Lines = typed_lines(text)
        self._upload_error: ValidationError | None = None
        if file := self.files.get("upload"):
            try:
                self.lines = uploaded_lines(file)
            except ValidationError as error:
                self.lines, self._upload_error = [], error
        elif self.has_many and not self.lines:
            self.lines = list(enumerate(saved, 1))

    def _note_absent(self, shown_kind: str) -> None:
        """`shown_kind`: the kind that the page had the fields of."""
        shown, absent = kind_named(shown_kind), {"shown_kind"}
        hidden = (key for key in COMMON_SETTINGS if not is_offered(key, shown.traits))
        absent.update(key for key in hidden if key not in self.data)
        if shown_kind != self.kind_name:
            # What was typed for another kind's setting of the same name is not meant for this one.
            own = (*self.kind.settings, "forget")
            absent.update(n for n in own if n not in self.data or n in shown.settings)
            if self.data.get("delay") == str(shown.default_delay):
                absent.add("delay")
        self.absent = absent

    def offers(self, key: str) -> bool:
        """The traits of a kind that is not installed are unknown, so nothing is hidden."""
        return self.kind is UninstalledConnector or super().offers(key)

    def clean_upload(self) -> None:
        if self._upload_error:
            raise self._upload_error

    def values(self) -> dict[str, Any]:
        values = super().values() | {"start_addresses": [line for _, line in self.lines]}
        is_untouched = values["audience"] == self.initial["audience"]
        if is_untouched and not self.cleaned_data.get("audience_is_asked"):
            del values["audience"]
        for name, field in self.kind.settings.items():
            if not isinstance(field, Secret):
                values[name] = self.cleaned_data.get(name, self[name].data)
        return values | stored_secrets.secret_changes(self, self.kind.settings)

    def accepts(self, columns: Mapping[str, Any]) -> bool:
        """Asks once if the stored audience was chosen for another kind, or for no credentials."""
        shown = self["audience"].data
        if columns.get("audience", shown) == shown:
            return True
        data: Any = self.data
        self.data = data = data.copy()
        data["audience_is_asked"], data["audience"] = "1", columns["audience"]
        told = "The source will read other documents than before. Choose again who may find them."
        self.add_error("audience", told)
        return False

    def place_of(self, path: ProblemPath, message: str) -> tuple[str | None, str]:
        if path[:1] != ("start_addresses",):
            return super().place_of(path, message)
        if path[1:] and (number := self.lines[int(path[1])][0]) + len(self.lines) > 2:
            message = f"Line {number}: {message}"
        return "upload" if self.files.get("upload") else "addresses", message

    def keep_upload(self) -> None:
        """Moves a good uploaded list into the text box. A page that is shown again has no file."""
        if self.files.get("upload") and "upload" not in self.errors:
            data: Any = self.data
            self.data = data = data.copy()
            data["addresses"] = "\r\n".join(line for _, line in self.lines)

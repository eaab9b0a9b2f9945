"""The form of a content source, on its screen and in Django admin.

It turns what a browser sends into typed values by their YAML keys, and shows problems beside its
fields. Whether the values are valid is for `jobs.config.source_validation` to say.
"""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from jobs.connectors import (
    DEFAULT_KIND,
    UninstalledConnector,
    kind_for,
    kind_name_for,
    kind_named,
    kinds,
)
from jobs.connectors.common_settings import COMMON_SETTINGS
from jobs.fields import Secret
from jobs.forms import stored_secrets
from jobs.forms.address_lines import (
    Lines,
    addresses_field,
    addresses_help,
    typed_lines,
    uploaded_lines,
)
from jobs.forms.source_fields import model_field
from jobs.forms.source_kind import REACH_KEYS, kind_offers, mismatch, without_password
from jobs.forms.source_settings import ProblemPath, SettingsForm
from jobs.models import ContentSource

# The Properties tab edits the one that is left out.
FORM_KEYS = [key for key in COMMON_SETTINGS if key != "property_selectors"]
_MOST_SHOWN = 2000


class SourceForm(SettingsForm):
    """Adds the start addresses, and the settings of the kind that they are of."""

    lines: Lines
    _upload_error: ValidationError | None = None

    def add_source(
        self, source: ContentSource, keys: Iterable[str], secrets: Mapping[str, str]
    ) -> None:
        """`secrets`: those that are stored."""
        self._add_addresses(source)
        self.add_settings(source, keys)
        shown_kind = self.data.get("shown_kind") or source.kind
        self.kind_name = self._kind_meant(shown_kind)
        self.kind = kind_named(self.kind_name)
        self.fields["addresses"].help_text = addresses_help(self.kind)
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
        self._note_absent(shown_kind)
        if self.kind.address_setting:
            self._move_to_setting(was_hidden=self.is_bound and shown_kind == self.kind_name)
        self.fields["shown_kind"] = forms.CharField(
            widget=forms.HiddenInput, initial=self.kind_name, required=False
        )

    @property
    def first_address(self) -> str:
        return self.lines[0][1] if self.lines else ""

    def _kind_meant(self, shown_kind: str) -> str:
        chosen = (self.data if self.is_bound else self.initial).get("kind")
        # A page opens with the default ticked, so a form that sends it may have had no choice made.
        if chosen in kinds() and not (self.is_bound and chosen == DEFAULT_KIND):
            return str(chosen)
        if not chosen and kind_named(shown_kind).address_setting:
            return shown_kind
        if self.first_address and self.first_address not in self._saved:
            return kind_name_for(self.first_address)
        return DEFAULT_KIND if chosen == DEFAULT_KIND else self.source.kind

    def _move_to_setting(self, was_hidden: bool) -> None:
        """Takes a pasted address for the kind's `address_setting`, and ignores any other."""
        name, pasted = self.kind.address_setting, self.first_address.strip()
        if was_hidden or pasted in self._saved or kind_name_for(pasted) != self.kind_name:
            self.lines, self._upload_error = [], None
        else:
            self.initial[name] = without_password(pasted)
            self.absent = set(self.absent) - {name}
            self._replace_sent(addresses="", **{name: pasted})
        if self.lines or self.source.kind == self.kind_name:
            self.initial["addresses"] = ""

    def _replace_sent(self, **values: Any) -> None:
        data: Any = self.data
        self.data = data = data.copy()
        for name, value in values.items():
            data[name] = value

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
        self.lines = typed_lines(text)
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
        hidden = (key for key in COMMON_SETTINGS if not kind_offers(shown, key))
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

    @property
    def address_problem(self) -> str:
        """Why the start addresses do not suit the kind that is chosen, or ""."""
        if self.kind.address_setting:
            return "It reads one. Give each other a source of its own." if self.lines[1:] else ""
        is_new = self.first_address and self.first_address not in self._saved
        return mismatch(self.kind_name, self.first_address) if is_new else ""

    def clean(self) -> None:
        if problem := self.address_problem:
            self.add_error(self.kind.address_setting or self._addresses_place, problem)

    @property
    def _addresses_place(self) -> str:
        return "upload" if self.files.get("upload") else "addresses"

    def clean_upload(self) -> None:
        if self._upload_error:
            raise self._upload_error

    def values(self) -> dict[str, Any]:
        values = super().values()
        if not self.kind.address_setting:
            values["start_addresses"] = [] if self.address_problem else [a for _, a in self.lines]
        elif self.kind_name != self.source.kind or not self.source.pk:
            values["kind"] = self.kind_name
            values |= {key: model_field(key).get_default() for key in REACH_KEYS}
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
        self._replace_sent(audience_is_asked="1", audience=columns["audience"])
        told = "The source will read other documents than before. Choose again who may find them."
        self.add_error("audience", told)
        return False

    def place_of(self, path: ProblemPath, message: str) -> tuple[str | None, str]:
        if path[:1] != ("start_addresses",):
            return super().place_of(path, message)
        if path[1:] and (number := self.lines[int(path[1])][0]) + len(self.lines) > 2:
            message = f"Line {number}: {message}"
        return self._addresses_place, message

    def keep_typing(self) -> None:
        """Readies what was sent for being shown again. Call it once it has been validated."""
        text = self.data.get("addresses", "")
        # A page that is shown again has no file, so a good uploaded list moves into the text box.
        if self.files.get("upload") and "upload" not in self.errors:
            text = "\r\n".join(line for _, line in self.lines)
        lines = text.splitlines(keepends=True)
        shown = (without_password(a) if kind_for(a).address_setting else a for a in lines)
        self._replace_sent(addresses="".join(shown))
        if (name := self.kind.address_setting) in self.errors:
            self._replace_sent(**{name: without_password(self.data.get(name, ""))})

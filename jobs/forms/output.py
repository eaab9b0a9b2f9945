"""Adding and editing an output. A secret is never shown: its field is empty, and empty keeps it."""

import copy
from collections.abc import Collection
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from jobs.engine.delivery import output_secrets, senders
from jobs.engine.manage import outputs
from jobs.forms import embedding, stored_secrets
from jobs.forms.fields import length_field
from jobs.forms.stored_secrets import destination
from jobs.models import Output
from jobs.models.output import Restricted
from jobs.outputs import kind_named
from jobs.outputs.fields import PLAIN, PROXY, Address, Proxy, Secret, SigningSecret
from jobs.outputs.folder import FolderPath
from jobs.policy.common.text import one_line
from jobs.policy.content.field_names import (
    ACCESS,
    checked_field_names,
    clash,
    optional_fields,
    read_field_names,
)
from jobs.sealing import sealed

_CODE = {"rows": 3, "class": "code", **PLAIN}
_SHORTEST_AUDIT_GAP_SECONDS = 60


class FieldNames(forms.CharField):
    """The output's names by ours: a mapping, or lines as a person types them."""

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return "\n".join(f"{ours} = {theirs}" for ours, theirs in sorted(value.items()))

    def clean(self, value: Any) -> dict[str, str]:
        try:
            if isinstance(value, dict):
                return checked_field_names(value)
            return read_field_names(super().clean(value))
        except ValueError as error:
            raise ValidationError(str(error)) from None


def offer_restricted(field: Any, output: Output) -> None:
    """“Decide later” is offered only until a decision is made. An empty value changes nothing."""
    field.required = False
    if output.restricted != Restricted.UNDECIDED:
        field.choices = [one for one in Restricted.choices if one[0] != Restricted.UNDECIDED]


class OutputForm(forms.ModelForm):  # type: ignore[type-arg]
    """Once it is valid, its instance is ready for `engine.manage.outputs`."""

    field_names = FieldNames(
        required=False,
        widget=forms.Textarea({**_CODE, "placeholder": "text = body"}),
        help_text="Ours = the output’s, one a line. Nothing after the = leaves a field out.",
    )
    audit_every = length_field(Output, "audit_every", "hours")
    forget = stored_secrets.forget_field()

    class Meta:
        model = Output
        fields = ["name", "authority", "markdown", "field_names", "batch_documents", "batch_mb"]
        fields += ["audit_every", "repairs", "restricted", "passages"]
        widgets = {"authority": forms.Textarea(_CODE), "restricted": forms.RadioSelect}
        help_texts = {"authority": "Its certificate as PEM. It is trusted besides the usual ones."}

    def __init__(
        self, data: Any, output: Output, is_trusted: bool = False, removed: Collection[str] = ()
    ) -> None:
        """`data`: what a browser has sent, or typed values by their YAML keys.

        `is_trusted`: it comes from someone with a shell. `removed`: stored secrets that are to go.
        """
        super().__init__(data, instance=output)
        self._removed = removed
        self.kind, self._is_trusted = kind_named(output.kind), is_trusted
        self._stored = output_secrets.of(output)
        self._before = output.settings | self._stored
        self.offered = ""
        self.fields |= copy.deepcopy(dict(self.kind.settings))
        if embedding.is_offered(output):
            self.fields |= copy.deepcopy(embedding.FIELDS)
            self.initial.update((name, getattr(output, name)) for name in embedding.COLUMNS)
        if not self.kind.carries_passages:
            del self.fields["passages"]
        self.initial.update((n, v) for n, v in output.settings.items() if n not in self._stored)
        stored_secrets.offer_to_keep(self, self._stored)
        if output.is_built_in:
            del self.fields["markdown"], self.fields["field_names"], self.fields["restricted"]
        else:
            offer_restricted(self.fields["restricted"], output)
        if not self.kind.uses_tls:
            del self.fields["authority"]
        if not self.kind.can_audit():
            del self.fields["audit_every"], self.fields["repairs"]

    @property
    def kind_label(self) -> str:
        return self.kind.label

    @property
    def own_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.kind.settings if name not in PROXY]

    @property
    def proxy_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.kind.settings if name in PROXY]

    @property
    def embedding_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in embedding.FIELDS if name in self.fields]

    @property
    def signing_fields(self) -> list[str]:
        return [name for name, field in self.fields.items() if isinstance(field, SigningSecret)]

    def offer_secret(self, secret: str) -> None:
        """Fills in a generated secret, which can be read until it is saved. A typed one cannot."""
        for name in self.signing_fields:
            if secret and (not self.is_bound or self.data.get(name) == secret):
                self.initial[name] = self.offered = secret
                self.fields[name].widget = forms.TextInput({"class": "code", **PLAIN})
                self.fields[name].help_text = (
                    "Copy this generated secret to the receiver, or type your own. "
                    "Once saved, it is never shown again."
                )

    @property
    def usual_names(self) -> dict[str, str]:
        given = getattr(self, "cleaned_data", {})
        options = ("markdown", "passages", "embedding_model")
        chosen = (bool(given.get(name, getattr(self.instance, name))) for name in options)
        types = senders.field_types(None, optional_fields(*chosen))
        return {name: self.kind.usual_name(name, kind) for name, kind in types.items()}

    def clean_name(self) -> str:
        if (name := one_line(self.cleaned_data["name"])) in ("", "none"):
            raise ValidationError("To `crawl --output`, “none” means no output. Choose another.")
        return name

    def clean_authority(self) -> str:
        from jobs.http import certificates  # slow to import, and every command imports this form

        try:
            typed = self.cleaned_data["authority"]
            return typed and certificates.read_authority(typed.encode(errors="replace"))
        except ValueError:
            raise ValidationError("Give all from -----BEGIN CERTIFICATE----- to its end.") from None

    def _check_field_names(self, names: dict[str, str]) -> None:
        if "id" in (*names, *names.values()):
            raise ValidationError("The field “id” holds the document’s id, and keeps its name.")
        usual = self.usual_names
        # A file may name a property of a source that it has yet to add.
        new = names.keys() - usual.keys() - self.instance.field_names.keys()
        if new and not self._is_trusted:
            raise ValidationError(f"There is no field “{min(new)}”. Ours are: {', '.join(usual)}.")
        if problem := clash(usual | names):
            raise ValidationError(problem)

    def clean_restricted(self) -> str:
        return self.cleaned_data["restricted"] or self.instance.restricted

    def clean_audit_every(self) -> Any:
        every = self.cleaned_data["audit_every"]
        if every and every.total_seconds() < _SHORTEST_AUDIT_GAP_SECONDS:
            raise ValidationError("Give a minute or more: nothing is sent during an audit.")
        return every

    def clean(self) -> dict[str, Any]:
        data = super().clean() or self.cleaned_data
        given = {name: data[name] for name in self.kind.settings if name in data}
        secrets = {name for name in given if isinstance(self.fields[name], Secret)}
        changes = dict.fromkeys(self._removed, "")
        changes |= stored_secrets.secret_changes(self, self.fields)
        typed = {name: secret for name, secret in changes.items() if secret}
        kept = {name: secret for name, secret in self._stored.items() if name not in changes}
        after = given | kept
        for name in given:
            self._check_place(name, after, kept)
        if embedding.is_offered(self.instance):
            embedding.check(self, self.instance, kept, typed)
        try:
            if "field_names" in data:
                self._check_field_names(data["field_names"])
        except ValidationError as error:
            self.add_error("field_names", error)
        if data.get("proxy_user") == "" and "proxy_password" in typed:
            self.add_error("proxy_user", "The proxy’s password needs a user name.")
        is_left_out = data.get("field_names", {}).get(ACCESS) == ""
        if is_left_out and data.get("restricted") == Restricted.FILTERED:
            told = "Its users are filtered by “access”, so that field cannot be left out."
            self.add_error("field_names", told)
        if not self.errors:
            self.instance.settings = {name: given[name] for name in given if name not in secrets}
            self.instance.sealed_secrets = sealed(kept | typed)
            for name in embedding.COLUMNS:
                setattr(self.instance, name, data.get(name, ""))
        return data

    def _check_place(self, name: str, after: dict[str, Any], kept: dict[str, str]) -> None:
        field, before, value = self.fields[name], self._before.get(name), after[name]
        if value == before:
            return
        if isinstance(field, FolderPath):
            self._check_folder(name, value)
        exposed = self._exposed(field, before, value, after.get("url", ""))
        for secret in exposed & kept.keys() - self.errors.keys():
            self.add_error(secret, stored_secrets.ask_again(self.kind.settings[secret]))

    def _check_folder(self, name: str, path: str) -> None:
        try:
            if not self._is_trusted:
                outputs.check_folder(path)
            if others := senders.sharing_folder(self.instance, path):
                raise ValidationError(senders.folder_is_taken(others[0]))
        except ValidationError as error:
            self.add_error(name, error)

    def _exposed(self, field: forms.Field, before: Any, value: Any, url: str) -> set[str]:
        """The secrets that this change of a setting would give to another server."""
        secrets = {name: one for name, one in self.kind.settings.items() if isinstance(one, Secret)}
        if isinstance(field, Proxy):
            is_plain = url.startswith("http://")
            sent = {name for name, one in secrets.items() if not isinstance(one, SigningSecret)}
            return (sent if is_plain else {"proxy_password"}) if value else set()
        if isinstance(field, Address) and before and destination(before) != destination(value):
            return secrets.keys() - {"proxy_password"}
        return set()

"""The identities that an administrator assigns to a person."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from jobs.engine.system import readers
from jobs.fields import PLAIN
from jobs.forms.fields import LinesField
from jobs.models import Assignment
from jobs.policy.common.text import one_line


class AssignmentForm(forms.ModelForm):  # type: ignore[type-arg]
    groups = LinesField(
        label="Groups",
        required=False,
        help_text="One a line. They count where a source’s audience is chosen groups and people.",
    )

    class Meta:
        model = Assignment
        fields = ["groups", "unix_account"]
        widgets = {"unix_account": forms.TextInput(PLAIN)}

    def clean_groups(self) -> list[str]:
        names = (line.removeprefix("group:").strip() for line in self.cleaned_data["groups"])
        return sorted({name.casefold() for name in names if name})

    def clean_unix_account(self) -> Any:
        if account := one_line(self.cleaned_data["unix_account"]).removeprefix("unix:"):
            try:
                readers.unix_identities(account)
            except readers.UnknownName as error:
                raise ValidationError(str(error)) from None
        return account

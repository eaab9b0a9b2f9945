"""The identities that an administrator assigns to a person."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from jobs.engine.people import assigned_accounts, company_accounts, readers
from jobs.fields import PLAIN
from jobs.forms.fields import LinesField
from jobs.models import Assignment, Directory
from jobs.policy.access.memberships import NoAnswer
from jobs.policy.common.text import one_line
from jobs.store import db_clock


class AssignmentForm(forms.ModelForm):  # type: ignore[type-arg]
    groups = LinesField(
        label="Groups",
        required=False,
        help_text="One a line. They count where a source’s audience is chosen groups and people.",
    )

    class Meta:
        model = Assignment
        fields = ["groups", "unix_account", "directory_account"]
        widgets = dict.fromkeys(["unix_account", "directory_account"], forms.TextInput(PLAIN))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        own = company_accounts.account_of(self.instance.user)
        has_one = own is not None and bool(own.directory_key or not own.issuer)
        if not self.instance.directory_key and (has_one or Directory.current() is None):
            del self.fields["directory_account"]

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

    def clean_directory_account(self) -> Any:
        """An unchanged name is not looked up again, since it may have passed to someone else."""
        name = one_line(self.cleaned_data["directory_account"])
        if name != self.instance.directory_account:
            try:
                assigned_accounts.assign(self.instance, name, db_clock.now())
            except NoAnswer as error:
                raise ValidationError(str(error)) from None
        return self.instance.directory_account

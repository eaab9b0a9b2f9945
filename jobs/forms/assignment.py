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


def _folded(lines: list[str], prefix: str) -> list[str]:
    names = (line.casefold().removeprefix(prefix).strip() for line in lines)
    return sorted(set(filter(None, names)))


class AssignmentForm(forms.ModelForm):  # type: ignore[type-arg]
    groups = LinesField(
        label="Groups",
        required=False,
        help_text="One a line. They count where a source’s audience is chosen groups and people.",
    )
    names = LinesField(
        label="Names in databases",
        required=False,
        help_text="One a line. With the name alice, they find the rows whose readers include "
        "person:alice. A user name alone does not count, since people choose their own.",
    )

    class Meta:
        model = Assignment
        fields = ["groups", "names", "unix_account", "directory_account"]
        widgets = dict.fromkeys(["unix_account", "directory_account"], forms.TextInput(PLAIN))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        own = company_accounts.account_of(self.instance.user)
        has_one = own is not None and bool(own.directory_key or not own.issuer)
        if not self.instance.directory_key and (has_one or Directory.current() is None):
            del self.fields["directory_account"]

    def clean_groups(self) -> list[str]:
        return _folded(self.cleaned_data["groups"], "group:")

    def clean_names(self) -> list[str]:
        return _folded(self.cleaned_data["names"], "person:")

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

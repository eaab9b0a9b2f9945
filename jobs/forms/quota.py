"""One quota, and the whole list of them."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from jobs.models import Quota
from jobs.policy.addresses.patterns import PatternError
from jobs.policy.common.decoding import UTF_8, decode
from jobs.policy.imports.quota_list import ListError, numbered, read_list, read_site
from jobs.policy.politeness.quotas import MOST_PER_HOUR, Line

LARGEST_FILE_MB = 20
_PLAIN = {"spellcheck": "false", "autocapitalize": "off", "autocomplete": "off"}


class QuotaForm(forms.Form):
    site = forms.CharField(
        help_text="Such as example.com, example.com/archive/ or domain:example.com",
        widget=forms.TextInput(_PLAIN),
    )
    kind = forms.ChoiceField(
        label="For all jobs together",
        choices=[
            ("limit", "Limit the fetches in any 60 minutes"),
            ("disallow", "Disallow the site: fetch nothing, and remove what is indexed of it"),
        ],
        initial="limit",
        widget=forms.RadioSelect,
    )
    per_hour = forms.IntegerField(
        label="Fetches an hour",
        required=False,
        min_value=0,
        max_value=MOST_PER_HOUR,
        help_text="With 0, its addresses wait and nothing is removed.",
    )

    def __init__(self, data: Any, quota: Quota | None, site: str = "") -> None:
        initial: dict[str, Any] = {"site": site}
        if quota:
            kind = "disallow" if quota.per_hour is None else "limit"
            initial = {"site": quota.site, "kind": kind, "per_hour": quota.per_hour}
        super().__init__(data, initial=initial)
        self.quota = quota

    def clean_site(self) -> Line:
        try:
            line = read_site(self.cleaned_data["site"], None)
        except PatternError as error:
            raise ValidationError(str(error)) from None
        if (twin := Quota.objects.filter(key=line.key).first()) and twin != self.quota:
            raise ValidationError(f"That site is already listed, as {twin}. Edit that line.")
        return line

    def clean_per_hour(self) -> int | None:
        if self.cleaned_data.get("kind") == "disallow":
            return None
        if self.cleaned_data["per_hour"] is None:
            raise ValidationError("Give a number.")
        return self.cleaned_data["per_hour"]

    @property
    def line(self) -> Line:
        return self.cleaned_data["site"]._replace(per_hour=self.cleaned_data["per_hour"])


class QuotaListForm(forms.Form):
    text = forms.CharField(
        label="Quota sites",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 16, "class": "code", "wrap": "off", **_PLAIN}),
    )
    file = forms.FileField(
        label="Or upload a list, in place of the one above", required=False, allow_empty_file=True
    )

    def clean_file(self) -> None:
        """Its text takes the place of the typed list, so an error can be corrected on the page."""
        if (file := self.cleaned_data["file"]) is None:
            return
        if file.size > LARGEST_FILE_MB * 2**20:
            raise ValidationError(f"The file is larger than {LARGEST_FILE_MB} MB.")
        if "\x00" in (text := decode(file.read(), UTF_8).text):
            raise ValidationError("That is not a text file. Save the list as plain text, in UTF-8.")
        self.data = {"text": text}
        self.cleaned_data["text"] = text

    def clean(self) -> None:
        try:
            self.lines = [] if self.errors else read_list(numbered(self.cleaned_data["text"]))
        except ListError as error:
            self.add_error("text", ValidationError(list(error.args)))

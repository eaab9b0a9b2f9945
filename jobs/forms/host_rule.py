"""A host rule, and the made-up host that its editor tries expressions on."""

import re
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from jobs.models import HostRule
from jobs.policy.imports.nutch_settings import EXPRESSIONS, read_settings, table_line
from jobs.policy.politeness.host_statistics import Statistics

_CODE = {"class": "code", "spellcheck": "false", "autocapitalize": "off"}
_TEXTS = [*EXPRESSIONS.values(), "table"]


class ExactText(forms.CharField):
    """Blank lines at the start are kept, so that an error's line is the line on screen."""

    def to_python(self, value: object) -> str:
        return str(value or "").rstrip()


class HostRuleForm(forms.ModelForm):  # type: ignore[type-arg]
    """Nutch's settings may be pasted into any of its texts. Each goes to its own field."""

    class Meta:
        model = HostRule
        fields = ["pattern", "connections", "delay", "per_round"]
        fields += ["delay_expression", "count_expression", "table"]
        field_classes = dict.fromkeys(fields[-3:], ExactText)
        widgets = {
            "pattern": forms.TextInput({"spellcheck": "false", "autocapitalize": "off"}),
            "delay_expression": forms.Textarea({"rows": 8, **_CODE}),
            "count_expression": forms.Textarea({"rows": 10, **_CODE}),
            "table": forms.Textarea({"rows": 3, **_CODE}),
        }

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        pasted = {name: data[name] for name in _TEXTS if _may_hold_settings(name, data.get(name))}
        settings: list[tuple[str, str, str]] = []
        for name, text in pasted.items():
            try:
                found = read_settings(text)
            except ValueError as error:
                self.add_error(name, str(error))
                return data
            if found.settings:
                data[name] = found.rest
                settings += [(name, key, value) for key, value in found.settings]
        for name, key, value in settings:
            if not self._take(key, value):
                self.add_error(
                    name, f"The rule has another value for {key[:60]}. Keep one of them."
                )
                break
        return data

    def _take(self, key: str, value: str) -> bool:
        """It takes the place of what is stored, and not of something else that was just typed."""
        name = EXPRESSIONS.get(key, "table")
        present = self.cleaned_data.get(name, "").replace("\r\n", "\n")
        stored = self.initial[name].replace("\r\n", "\n")
        if name != "table":
            self.cleaned_data[name] = value
            return present.strip() in ("", value, stored.strip())
        lines, line = present.splitlines(), table_line(key, value)
        of_key = re.compile(rf"\s*(?:-D\s*)?{re.escape(key)}[\s=:]")
        old = [other for other in stored.splitlines() if of_key.match(other) and other != line]
        lines = [line if other in old else other for other in lines]
        self.cleaned_data[name] = "\n".join(lines if line in lines else [*lines, line])
        return True


def _may_hold_settings(name: str, text: str | None) -> bool:
    """What is valid as it stands stays as it was typed."""
    if not text:
        return False
    if name == "table" and any(key in text for key in EXPRESSIONS):
        return True
    if name == "table" and not re.search(r"[-–]D|</name>", text):
        return False  # so that a mistake is told with the number of its line
    try:
        HostRule._meta.get_field(name).run_validators(text)  # type: ignore[union-attr]
    except ValidationError:
        return True
    return False


class ExampleForm(forms.Form):
    addresses = forms.IntegerField(label="Unfetched addresses", min_value=0, max_value=10**12)
    milliseconds = forms.IntegerField(label="Response time in ms", min_value=0, max_value=10**9)

    @classmethod
    def usual(cls) -> "ExampleForm":
        return cls({"addresses": 1_000_000, "milliseconds": 250})

    @property
    def statistics(self) -> Statistics:
        data = self.cleaned_data
        return Statistics({"unfetched": data["addresses"]}, response_times=[data["milliseconds"]])

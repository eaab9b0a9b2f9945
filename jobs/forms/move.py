"""The old and the new place of a source that has moved."""

from django import forms

from jobs.fields import PLAIN


def _prefix(label: str, help_text: str) -> forms.CharField:
    widget = forms.TextInput({"class": "code", **PLAIN})
    return forms.CharField(label=label, help_text=help_text, widget=widget)


class MoveForm(forms.Form):
    old = _prefix("It was at", "A server or a folder. Every address under it moves.")
    new = _prefix("It is now at", "What takes its place at the start of each address.")
    send_credentials = forms.BooleanField(required=False)

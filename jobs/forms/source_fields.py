"""The form field of each common setting of a source, derived from its model field."""

from typing import Any

from django import forms
from django.db import models

from jobs.connectors.common_settings import COMMON_SETTINGS
from jobs.forms.fields import LengthField, LinesField
from jobs.forms.tags import TagsField
from jobs.models import ContentSource, Job
from jobs.policy.politeness.priority import Priority
from jobs.policy.scope.file_types import OFFERED_TYPES

_JOB_FIELDS = {field.name for field in Job._meta.get_fields()}
JOB_KEYS = [key for key in COMMON_SETTINGS if key in _JOB_FIELDS]
SOURCE_KEYS = [key for key in COMMON_SETTINGS if key not in _JOB_FIELDS]
# The outputs are rows of their own.
COLUMNS = [key for key in COMMON_SETTINGS if key != "outputs"]


class PriorityField(forms.TypedChoiceField):
    """A priority is stored as a number, and YAML and the API name it by a word."""

    WORDS = {priority.name.lower(): priority.value for priority in Priority}

    def to_python(self, value: Any) -> Any:
        return super().to_python(self.WORDS.get(value, value))


_OPTIONS: dict[str, dict[str, Any]] = {
    "name": {"required": False, "help_text": "Empty: it is named after its first address."},
    "team": {
        "to_field_name": "name",
        "empty_label": "No team",
        "error_messages": {"invalid_choice": "There is no team “%(value)s”."},
    },
    "priority": {"choices_form_class": PriorityField, "widget": forms.Select},
    "hop_mode": {"help_text": "What happens to a document when the links to it disappear."},
    "audience": {"help_text": "Administrators always find everything."},
    "outputs": {
        "widget": forms.CheckboxSelectMultiple,
        "help_text": "With none, text is still extracted and stored.",
    },
}


def model_field(key: str) -> Any:
    return (Job if key in _JOB_FIELDS else ContentSource)._meta.get_field(key)


def form_field(key: str) -> forms.Field:
    """A new field on each call. It lacks the validators of the model field."""
    column = model_field(key)
    options: dict[str, Any] = {}
    if key == "file_types":
        return forms.MultipleChoiceField(
            label="File types",
            choices=OFFERED_TYPES.items(),
            widget=forms.CheckboxSelectMultiple,
            help_text="A type without a tick is left out, also inside ZIP archives and mail. "
            "Without OCR, images count as other files.",
        )
    if key == "readers":
        told = "One a line: group:Helpdesk, or person:NAME with a user name from System, People."
        return LinesField(label="Groups and people", required=False, help_text=told)
    if key == "tags":
        told = "With commas between them, such as: intranet, nightly. The list filters by them."
        return TagsField(required=False, help_text=told)
    if column.choices:
        options = {"widget": forms.RadioSelect}
    elif isinstance(column, models.DurationField):
        options = {"form_class": LengthField, "unit": COMMON_SETTINGS[key].unit}
    elif isinstance(column, models.TextField):
        options = {"widget": forms.Textarea({"rows": 2, "spellcheck": "false"})}
    return column.formfield(**options | _OPTIONS.get(key, {}))

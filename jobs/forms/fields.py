"""Form fields that several forms use."""

from datetime import timedelta
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.html import format_html
from django.utils.safestring import SafeString

from jobs.fields import PLAIN
from jobs.policy.common.durations import DurationError, as_typed, parse_duration
from jobs.policy.common.text import one_line


class LengthInput(forms.TextInput):
    def __init__(self, unit: str) -> None:
        super().__init__({"class": "length", "autocomplete": "off", "spellcheck": "false"})
        self.unit = unit

    def render(self, *args: Any, **kwargs: Any) -> SafeString:
        box = super().render(*args, **kwargs)
        return format_html('{} <span class="unit">{}</span>', box, self.unit)


class LengthField(forms.Field):
    """A length of time. A number alone counts in `unit`, which is shown beside the box."""

    def __init__(self, unit: str, **options: Any) -> None:
        super().__init__(**options | {"widget": LengthInput(unit)})
        self.unit = unit

    def prepare_value(self, value: Any) -> Any:
        return as_typed(value, self.unit) if isinstance(value, timedelta) else value

    def to_python(self, value: Any) -> timedelta | None:
        if isinstance(value, timedelta):
            return value
        try:
            return parse_duration(value, self.unit) if value and value.strip() else None
        except DurationError as error:
            raise ValidationError(str(error)) from None


class WordsField(forms.CharField):
    """A list of words. A person types them with spaces or new lines between them."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        texts = value if isinstance(value, list) else [value]
        return [word for text in map(super().clean, texts) for word in text.split()]


class LinesField(forms.CharField):
    """A list of names, which may hold spaces. A person types one on each line."""

    def __init__(self, **options: Any) -> None:
        options.setdefault("widget", forms.Textarea({"rows": 3, **PLAIN}))
        super().__init__(max_length=100_000, **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        text = super().clean(self.prepare_value(value))
        return [line for line in map(one_line, text.splitlines()) if line]


def length_field(model: Any, name: str, unit: str, **options: Any) -> Any:
    """With the label, help and default of the model's field."""
    return model._meta.get_field(name).formfield(form_class=LengthField, unit=unit, **options)

"""The field for a source's tags."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from jobs.fields import PLAIN
from jobs.policy.common.text import one_line

MOST_TAGS, _LONGEST_TAG = 20, 50


def tags_in(text: str) -> list[str]:
    """In lower case and in order, so that two spellings are one tag and one list."""
    return sorted({one_line(part).lower() for part in text.replace("\n", ",").split(",")} - {""})


class TagsField(forms.CharField):
    """A person types them with commas between them. YAML and the API give a list."""

    def __init__(self, **options: Any) -> None:
        super().__init__(label="Tags", widget=forms.TextInput(PLAIN), **options)

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return tags_in(super().to_python(self.prepare_value(value)) or "")

    def validate(self, value: list[str]) -> None:
        super().validate(value)
        if len(value) > MOST_TAGS:
            raise ValidationError(
                f"A source may have {MOST_TAGS} tags, and these are {len(value)}."
            )
        if long := [tag for tag in value if len(tag) > _LONGEST_TAG]:
            raise ValidationError(
                f"“{long[0][:_LONGEST_TAG]}…” is longer than {_LONGEST_TAG} characters. "
                "Put commas between tags."
            )

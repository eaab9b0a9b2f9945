"""Describing and cleaning the settings that a kind of source or of output declares."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from jobs.config.values import Invalid, Problem, SecretValue, Values
from jobs.fields import Secret

Declared = Mapping[str, forms.Field]


def default_of(field: forms.Field) -> Any:
    if field.initial is not None and not isinstance(field, Secret):
        return field.initial
    if isinstance(field, forms.MultipleChoiceField):
        return []
    if isinstance(field, forms.BooleanField):
        return False
    return None if isinstance(field, forms.IntegerField) else ""


def describe(declared: Declared, settings: Values, secrets: Mapping[str, str]) -> Values:
    values = {}
    for name, field in declared.items():
        values[name] = settings.get(name, default_of(field))
        if secret := secrets.get(name):
            shown = field.shown(secret) if isinstance(field, Secret) else ""
            values[name] = SecretValue(secret, shown)
    return values


def typed(field: forms.Field, value: Any) -> Any:
    """The value as the type that the field holds, since YAML gives only text. Raises Invalid."""
    from jobs.config import schemas  # the history describes settings, and has no need of pydantic

    return schemas.read(schemas.type_of(field), value)


def cleaned(field: forms.Field, value: Any) -> Any:
    """What the field makes of a typed value. Raises Invalid."""
    try:
        return field.clean(value)
    except ValidationError as error:
        raise Invalid(*(Problem((), message) for message in error.messages)) from None


def is_default(field: forms.Field, value: Any) -> bool:
    try:
        return bool(typed(field, value) == default_of(field))
    except Invalid:
        return False

"""The keys of a source in YAML and the API, with their types. All are derived from the fields."""

import operator
from functools import reduce
from typing import Annotated, Any, Literal
from uuid import UUID

from django import forms
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, SkipValidation, with_config
from typing_extensions import TypedDict

from jobs.config import schemas
from jobs.config.schemas import Length, List, Text, Word
from jobs.connectors import kinds
from jobs.connectors.common_settings import COMMON_SETTINGS
from jobs.forms.fields import LengthField, LinesField
from jobs.forms.source_fields import PriorityField, form_field, model_field
from jobs.policy.addresses.patterns import MOST_RULES
from jobs.policy.scope.file_types import with_new_types

_KIND = "The start addresses decide it. If it is given, it must agree with them."
_AUDIENCE = (
    "Who may find its documents. Empty: its own permissions if its kind has them, administrators "
    "if it is read with credentials, and otherwise everyone."
)
_READERS = "For the audience `chosen`: each is `group:NAME` or `person:NAME`."
_TEAM = "The name of the team that looks after it. Empty: none."
_TAGS = "They are stored in lower case. A comma separates two."
_SETTINGS = "Another place for the keys of the source’s kind. Answers give them at the top."


def source_keys(name: str = "SourceKeys", **more: Any) -> Any:
    """A TypedDict. It lets unknown keys through, because `validate` knows the source's kind."""
    keys = {
        "name": Text,
        "uuid": UUID,
        "kind": Annotated[Text, Field(description=_KIND, examples=list(kinds()))],
        "start_addresses": Annotated[List[Text], BeforeValidator(_one_a_line)],
        **{key: _common_type(key) for key in COMMON_SETTINGS},
        **_connector_types(),
        "settings": Annotated[dict[str, Any], SkipValidation, Field(description=_SETTINGS)],
        "rules": Annotated[List[schemas.CrawlRuleKeys], Field(max_length=MOST_RULES)],
        "schedules": Annotated[List[schemas.ScheduleKeys], Field(max_length=1000)],
        "properties": Annotated[List[schemas.PropertyKeys], Field(max_length=1000)],
        "login": schemas.LoginKeys | None,
    }
    schema: Any = TypedDict(name, keys | more, total=False)  # type: ignore[misc]
    schema.__doc__ = "A content source, with the settings of its kind and of its job."
    return with_config(ConfigDict(extra="allow", allow_inf_nan=False))(schema)


def _one_a_line(value: object) -> object:
    """A YAML file may give the addresses as one block of text."""
    return value.split("\n") if isinstance(value, str) else value


def _common_type(key: str) -> Any:
    field, column = form_field(key), model_field(key)
    found: Any
    if isinstance(field, forms.ModelMultipleChoiceField):
        return List[Text]  # the names of the rows
    if key == "team":
        return Annotated[Text, Field(description=_TEAM)]
    if key == "tags":
        return Annotated[List[Text], Field(description=_TAGS)]
    if isinstance(field, LinesField):
        return Annotated[List[Text], Field(description=_READERS)]
    if key == "file_types":
        return Annotated[schemas.type_of(field), AfterValidator(with_new_types)]
    if key == "audience":
        word = Word[Literal[("", *dict(column.choices))]]  # type: ignore[misc,valid-type]
        empty = BeforeValidator(lambda value: "" if value is None else value)
        return Annotated[word, empty, Field(description=_AUDIENCE)]
    if isinstance(field, LengthField):
        found = Length
    elif column.choices:
        words = PriorityField.WORDS if isinstance(field, PriorityField) else dict(column.choices)
        found = Word[Literal[tuple(words)]]  # type: ignore[misc]
    elif isinstance(field, forms.IntegerField):
        # Only null lifts a limit. Empty text, which a template may leave by mistake, is refused.
        found = float if isinstance(field, forms.FloatField) else int
    else:
        return schemas.type_of(field)
    return found | None if column.null else found


def _connector_types() -> dict[str, Any]:
    """These only document the keys. Two kinds may give one name different types."""
    types: dict[str, list[Any]] = {}
    notes: dict[str, list[str]] = {}
    for kind_name, kind in kinds().items():
        for key, field in kind.settings.items():
            told = f"For the kind {kind_name}: {field.label or key}. {field.help_text}".strip()
            if isinstance(field, forms.ChoiceField):
                choices: Any = field.choices
                told += f" Choices: {', '.join(str(value) for value, _ in choices)}."
            types.setdefault(key, []).append(schemas.type_of(field))
            notes.setdefault(key, []).append(told)
    return {
        key: Annotated[
            reduce(operator.or_, types[key]), SkipValidation, Field(description=" ".join(told))
        ]
        for key, told in notes.items()
    }

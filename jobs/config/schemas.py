"""The keys and their types. A source's own keys are derived in `source_schema`."""

import re
from functools import cache
from typing import Annotated, Any, Literal, Required, TypeVar

from django import forms
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    with_config,
)
from typing_extensions import TypedDict

from jobs.config.values import Invalid, Path, Problem, unknown_key
from jobs.policy.common.durations import exactly, parse_duration

T = TypeVar("T")
_STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)


def _storable(text: str) -> str:
    if re.search("[\x00\ud800-\udfff]", text):
        raise ValueError("It holds a character that cannot be stored.")
    return text


def _listed(value: object) -> object:
    return [] if value is None else [value] if isinstance(value, str) else value


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _number_as_text(value: object) -> object:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def _short(value: object) -> object:
    return value.strip().lower()[:3] if isinstance(value, str) else value


Text = Annotated[
    str, BeforeValidator(lambda value: "" if value is None else value), AfterValidator(_storable)
]
Length = Annotated[
    str,
    AfterValidator(lambda text: exactly(parse_duration(text))),
    Field(description="With a unit: 90s, 15m, 1h30m or 2 days.", examples=["1 h"]),
]
List = Annotated[list[T], BeforeValidator(_listed)]
Table = Annotated[dict[Text, Text], BeforeValidator(lambda value: {} if value is None else value)]
Word = Annotated[T, BeforeValidator(_lower)]
Short = Annotated[T, BeforeValidator(_short)]
_Scalar = Annotated[Text, BeforeValidator(_number_as_text)]
_EMPTY_IS_NONE = BeforeValidator(lambda value: None if value == "" else value)
_OptionalInteger = Annotated[int | None, _EMPTY_IS_NONE]
_OptionalFloat = Annotated[float | None, _EMPTY_IS_NONE]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
Month = Literal["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


@with_config(_STRICT)
class CrawlRuleKeys(TypedDict, total=False):
    action: Required[Word[Literal["exclude", "include", "follow"]]]
    pattern: Required[Annotated[Text, Field(pattern=r"\S")]]
    match_case: bool


@with_config(_STRICT)
class ScheduleKeys(TypedDict, total=False):
    kind: Word[Literal["full", "incremental", "window"]]
    frequency: Word[Literal["daily", "weekly", "monthly", "cron"]]
    every: int
    weekdays: List[Short[Weekday]]
    day: int
    months: List[Short[Month]]
    cron: Text
    start: Annotated[Text, Field(examples=["02:00"])]
    end: Annotated[Text, Field(description="Of a window.", examples=["06:00"])]
    repeat_every: Length | None
    repeat_for: Length
    zone: Annotated[Text, Field(examples=["Europe/Berlin"])]
    first_day: Annotated[Text, Field(examples=["2026-01-31"])]


@with_config(_STRICT)
class PropertyKeys(TypedDict, total=False):
    name: Required[Text]
    type: Word[Literal["text", "number", "date", "list"]]
    crawled: Required[List[Text]]


@with_config(_STRICT)
class LoginKeys(TypedDict, total=False):
    method: Word[Literal["none", "form", "basic", "digest", "ntlm", "bearer"]]
    user: Text
    secret: Annotated[Text, Field(description="The password or the token.")]
    login_page: Text
    user_field: Text
    success_text: Text
    headers: Table
    cookies: Table
    other_origins: List[Text]
    certificate: Annotated[Text, Field(description="A client certificate and its key, as PEM.")]
    authority: Annotated[Text, Field(description="A private CA, as PEM.")]
    trusted: Annotated[Table, Field(description="SHA-256 fingerprints of certificates, by origin.")]
    proxy: Text
    proxy_user: Text
    proxy_password: Text


@with_config(_STRICT)
class EmbeddingKeys(TypedDict, total=False):
    url: Annotated[
        Text,
        Field(description="It ends before /embeddings. Without it, the model runs in crawladmin."),
    ]
    model: Annotated[Text, Field(examples=["all-MiniLM-L6-v2"])]
    token: Text


@with_config(ConfigDict(extra="allow", allow_inf_nan=False))
class OutputKeys(TypedDict, total=False):
    """With the settings of its kind, such as `url` and `index`."""

    name: Text
    kind: Annotated[Text, Field(examples=["opensearch"])]
    authority: Text
    field_names: Table
    markdown: bool
    passages: bool
    embedding: EmbeddingKeys | None
    restricted: Annotated[
        Literal["withheld", "filtered", "unfiltered", "undecided"],
        Field(description="Whether it gets the documents that not everyone may find."),
    ]
    batch_documents: int
    batch_mb: float
    audit_every: Length | None
    repairs: bool


@with_config(_STRICT)
class HostRuleKeys(TypedDict, total=False):
    pattern: Text
    connections: int | None
    delay: float | None
    per_round: int | None
    delay_expression: Text
    count_expression: Text
    table: Text


@with_config(_STRICT)
class AlertChannelKeys(TypedDict, total=False):
    name: Text
    url: Text
    team: Text | None


_Members = Annotated[List[Text], Field(description="Each is `group:NAME` or `person:NAME`.")]


@with_config(_STRICT)
class TeamKeys(TypedDict, total=False):
    name: Text
    editors: _Members
    operators: _Members


SynonymGroup = List[_Scalar]


@with_config(_STRICT)
class SearchSettingsKeys(TypedDict, total=False):
    open_to_visitors: bool
    sites: Annotated[List[Text], Field(description="They may embed the page and call its API.")]
    searches_a_minute: int


@with_config(_STRICT)
class SearchKeys(SearchSettingsKeys, total=False):
    synonyms: List[SynonymGroup]


@with_config(_STRICT)
class PromotedResultKeys(TypedDict, total=False):
    queries: List[_Scalar]
    title: Text
    address: Text
    description: Text
    for_visitors: Annotated[bool, Field(description="For an address outside all content sources.")]


class _SignInKeys(TypedDict, total=False):
    authority: Text
    administrator_groups: List[Text]
    operator_groups: List[Text]
    viewer_groups: List[Text]
    searcher_groups: List[Text]
    admits_others: bool


@with_config(_STRICT)
class DirectoryKeys(_SignInKeys, total=False):
    servers: List[Text]
    user: Text
    password: Text
    account_base: Text
    group_base: Text
    name_attribute: Text


@with_config(_STRICT)
class ProviderKeys(_SignInKeys, total=False):
    name: Text
    issuer: Text
    client_id: Text
    client_secret: Text
    groups_claim: Text
    directory_claim: Text
    scopes: Text
    proxy: Text


_KEYS = {
    "rules": CrawlRuleKeys,
    "schedules": ScheduleKeys,
    "properties": PropertyKeys,
    "login": LoginKeys,
    "embedding": EmbeddingKeys,
}
# Our wording for each type of pydantic's errors. The names in braces come from its context.
_TOLD = {
    "value_error": "{error}",
    "literal_error": "It must be {expected}.",
    "enum": "It must be {expected}.",
    "greater_than": "It must be greater than {gt}.",
    "greater_than_equal": "It must be greater than or equal to {ge}.",
    "less_than": "It must be less than {lt}.",
    "less_than_equal": "It must be less than or equal to {le}.",
    "finite_number": "It must be a finite number.",
    "int_from_float": "Give a whole number.",
    "uuid_type": "Give a UUID.",
    "uuid_parsing": "Give a UUID.",
    "missing": "It is needed.",
    "string_pattern_mismatch": "It is empty, or not of the form that is needed.",
    "string_type": "Give text.",
    "dict_type": "Give keys with their values.",
    "list_type": "Give a list.",
    "bool_type": "Give true or false.",
    "bool_parsing": "Give true or false.",
    "int_type": "Give a whole number.",
    "int_parsing": "Give a whole number.",
    "float_type": "Give a number.",
    "float_parsing": "Give a number.",
}
_adapter = cache(TypeAdapter)


def type_of(field: forms.Field) -> Any:
    """The type of the values that a form field takes."""
    if isinstance(field, forms.BooleanField):
        return bool
    if isinstance(field, forms.IntegerField):
        if isinstance(field, forms.FloatField | forms.DecimalField):
            return float if field.required else _OptionalFloat
        return int if field.required else _OptionalInteger
    return List[_Scalar] if isinstance(field, forms.MultipleChoiceField) else _Scalar


def read(schema: Any, given: object) -> Any:
    """Text is read as the type that its key has. Raises Invalid."""
    try:
        return _adapter(schema).validate_python(given)
    except ValidationError as error:
        raise Invalid(*(problem(found, found["loc"], schema) for found in error.errors())) from None


def problem(error: Any, path: Path, schema: Any = None) -> Problem:
    """From one of pydantic's errors. It never repeats the value, which may be a secret."""
    if error["type"] == "extra_forbidden":
        keys = getattr(_KEYS.get(str(path[0])) if path[1:] else schema, "__annotations__", ())
        return Problem(path, unknown_key(str(path[-1]), list(keys)))
    wording = _TOLD.get(error["type"])
    told = wording.format_map(error.get("ctx", {})) if wording else error["msg"]
    return Problem(path, f"{told.rstrip('.')}.")

"""The options of the `crawl` command that are saved on the source and its job."""

import math
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django import forms

from jobs.config import sources, variables
from jobs.config.source_validation import validate
from jobs.config.values import Invalid, Problem, Values, invalid
from jobs.connectors.common_settings import COMMON_SETTINGS, OTHER_KEYS
from jobs.forms.fields import LengthField, LinesField
from jobs.forms.source_fields import JOB_KEYS, form_field
from jobs.models import ContentSource
from jobs.policy.access.audience import Audience
from jobs.policy.common.durations import DurationError, parse_duration
from jobs.policy.rendering.record import RenderingMode
from jobs.policy.scope.crawl_rules import CrawlSetting
from jobs.store import db_clock

_OPTIONS = {key: place.option for key, place in COMMON_SETTINGS.items() if place.option}
# These two are the same as --set user_agent=TEXT and --set rendering=MODE.
_OPTIONS |= {"user_agent": "--user-agent", "rendering": "--rendering"}
_INTERVALS = {key for key in JOB_KEYS if key in _OPTIONS} - {"continuous", "outputs"}


def seconds(text: str) -> float:
    value = float(text)
    if not 0 <= value < math.inf:
        raise ArgumentTypeError("give a number of seconds, 0 or more")
    return value


def number(text: str) -> int | None:
    return None if text == "none" else int(text)


def interval(text: str) -> timedelta | None:
    try:
        return None if text == "none" else parse_duration(text)
    except DurationError as error:
        raise ArgumentTypeError(str(error)) from None


def key_and_value(text: str) -> tuple[str, str]:
    key, has_sign, value = text.partition("=")
    if not has_sign:
        raise ArgumentTypeError("give a key, an = and a value")
    if key in (*COMMON_SETTINGS, *OTHER_KEYS):
        raise ArgumentTypeError(f"all sources have {key}: use its own option, or `apply`")
    return key, value


def add_to(parser: ArgumentParser) -> None:
    add: Callable[..., object] = parser.add_argument_group(
        "saved on the source and its job", argument_default=SUPPRESS
    ).add_argument
    for key in (key for key in COMMON_SETTINGS if key in _OPTIONS):
        field = form_field(key)
        add(_OPTIONS[key], dest=key, help=str(field.label).lower(), **_reading(field))
    add(_OPTIONS["user_agent"], metavar="TEXT", help="user agent")
    add(_OPTIONS["rendering"], choices=list(map(str, RenderingMode)), help="run JavaScript")
    add(
        "--set",
        action="append",
        type=key_and_value,
        metavar="KEY=VALUE",
        help="a setting of the source's kind; ${NAME} reads an environment variable",
    )


def _reading(field: forms.Field) -> dict[str, Any]:
    """How argparse turns an option's text into the type of its field."""
    if isinstance(field, forms.BooleanField):
        return {"action": BooleanOptionalAction}
    if isinstance(field, forms.ModelMultipleChoiceField):
        return {"action": "append", "metavar": "NAME|none"}
    if isinstance(field, LinesField):
        return {"action": "append", "metavar": "group:NAME|person:NAME"}
    if isinstance(field, forms.ChoiceField):
        choices: Any = field.choices
        return {"choices": [value or "default" for value, _ in choices]}
    if isinstance(field, LengthField):
        return {"type": interval, "metavar": "TIME|none"}
    if isinstance(field, forms.FloatField):
        return {"type": float, "metavar": "SECONDS"}
    if field.required:
        return {"type": int, "metavar": "N"}
    return {"type": number, "metavar": "N|none"}


def save(source: ContentSource, addresses: list[str], options: dict[str, Any]) -> list[str]:
    """Adds the source if it is new. Returns remarks on its audience, and on unused options.

    Raises Invalid, which `explained` puts in terms of the options.
    """
    given = _given(source, options) | ({} if source.pk else {"start_addresses": addresses})
    if not given:
        return []
    clean = validate(source, given, is_trusted=True)
    saved = sources.store(source, clean, db_clock.now())
    # The values are valid, but this run would end without having used them.
    if not saved.job.continuous and (unused := sorted(_INTERVALS & given.keys())):
        raise invalid(unused[0], "It is for a continuous job. Add --continuous.")
    if names := variables.names_in(dict(options.get("set", ()))):
        ContentSource.objects.filter(pk=source.pk).update(variables=source.variables | names)
    return [*clean.own.remarks, *saved.remarks]


def start_addresses_with(typed: list[str], options: dict[str, Any]) -> list[str]:
    """Those of a new source whose start address follows from its settings. Raises Invalid."""
    given = _given(new := ContentSource(), options) | {"start_addresses": typed}
    return validate(new, given, is_trusted=True).start_addresses


def _given(source: ContentSource, options: dict[str, Any]) -> Values:
    """The options as values by their YAML keys. Some also choose a crawl setting or audience."""
    lists: dict[str, list[str]] = {}
    for key, value in options.get("set", ()):
        lists.setdefault(key, []).append(value)
    given = variables.expanded({k: v if v[1:] else v[0] for k, v in lists.items()}, {})
    given |= {key: options[key] for key in _OPTIONS if key in options}
    if "outputs" in given:
        given["outputs"] = [name for name in given["outputs"] if name != "none"]
    if given.get("audience") == "default":
        given["audience"] = ""
    elif "readers" in given:
        given.setdefault("audience", Audience.CHOSEN.value)
    has_hops = "max_server_hops" in given
    if has_hops and (given["max_server_hops"] != 0 or source.crawl_setting == CrawlSetting.SERVER):
        given["crawl_setting"] = CrawlSetting.CUSTOM.value
    elif "max_depth" in given and source.crawl_setting == CrawlSetting.PAGE:
        given["crawl_setting"] = CrawlSetting.SERVER.value
    return given


def explained(error: Invalid, addresses: int) -> str:
    """`addresses`: how many were given."""
    return " ".join(_place(problem, addresses) + problem.message for problem in error.problems)


def _place(problem: Problem, addresses: int) -> str:
    match problem.path:
        case ("start_addresses", int(position)) if addresses > 1:
            return f"Address {position + 1}: "
        case (str(key), *_) if key in _OPTIONS:
            return f"{_OPTIONS[key]}: "
        case (str(key), *_) if key not in (*COMMON_SETTINGS, *OTHER_KEYS):
            return f"--set {key}: "
    return ""

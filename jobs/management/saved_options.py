"""The options of the `crawl` command that are saved on the source and its job."""

import math
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError

from jobs.engine.manage import outputs, sources
from jobs.models import ContentSource, Job, Output
from jobs.policy.common.durations import DurationError, parse_duration
from jobs.policy.scope.crawl_rules import CrawlSetting
from jobs.store import db_clock

_OF_SOURCE = {
    "depth": "max_depth",
    "server_hops": "max_server_hops",
    "delay": "delay",
    "connections": "connections",
    "user_agent": "user_agent",
}
_OF_JOB = ["continuous", "min_interval", "max_interval", "checks_a_day"]
_NONE = object()


def seconds(text: str) -> float:
    value = float(text)
    if not 0 <= value < math.inf:
        raise ArgumentTypeError("give a number of seconds, 0 or more")
    return value


def number(text: str) -> int | object:
    return _NONE if text == "none" else int(text)


def interval(text: str) -> timedelta | object:
    try:
        return _NONE if text == "none" else parse_duration(text)
    except DurationError as error:
        raise ArgumentTypeError(str(error)) from None


def add_to(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("saved on the source and its job").add_argument
    add("--depth", type=number, metavar="N|none", help="links from a start address")
    add("--server-hops", type=number, metavar="N|none", help="changes of server")
    add("--delay", type=seconds, metavar="SECONDS", help="between requests")
    add("--connections", type=int, metavar="N", help="for each host")
    add("--user-agent", metavar="TEXT")
    add("--output", action="append", metavar="NAME|none", help="where documents go (search)")
    add("--continuous", action=BooleanOptionalAction, help="keep rechecking until stopped")
    add("--min-interval", type=interval, metavar="TIME|none", help="such as 90s, 15m or 1d (1h)")
    add("--max-interval", type=interval, metavar="TIME|none", help="between two checks (7d)")
    add("--checks-a-day", type=number, metavar="N|none", help="a budget for the rechecks")


def save(source: ContentSource, options: dict[str, Any]) -> None:
    """Raises ValidationError, which `explained` puts in terms of the options."""
    of_job = {name: options[name] for name in _OF_JOB if options[name] is not None}
    given = {
        field: options[name] for name, field in _OF_SOURCE.items() if options[name] is not None
    }
    hops = given.get("max_server_hops")
    if hops or (hops == 0 and source.crawl_setting == CrawlSetting.SERVER):
        given["crawl_setting"] = CrawlSetting.CUSTOM
    elif "max_depth" in given and source.crawl_setting == CrawlSetting.PAGE:
        given["crawl_setting"] = CrawlSetting.SERVER
    if not (given or of_job or options["output"]):
        return
    with sources.editing(source, db_clock.now()) as work:
        for row, values in ((source, given), (work.job, of_job)):
            for field, value in values.items():
                setattr(row, field, None if value is _NONE else value)
        if not work.job.continuous and of_job.keys() - {"continuous"}:
            raise ValidationError("The intervals are those of a continuous job. Add --continuous.")
        source.clean_fields()
        work.job.clean_fields({field.name for field in Job._meta.fields} - {"checks_a_day"})
        source.save(update_fields=given)
        if options["output"]:
            work.job.outputs.set([_output(name) for name in options["output"] if name != "none"])


def _output(name: str) -> Output:
    if output := outputs.living().filter(name=name).first():
        return output
    known = ", ".join([*outputs.living().values_list("name", flat=True), "none"])
    raise ValidationError(f"There is no output named “{name}”. Give one of: {known}.")


def explained(error: ValidationError) -> str:
    if not hasattr(error, "error_dict"):
        return " ".join(message.replace("Line ", "Address ", 1) for message in error.messages)
    names = _OF_SOURCE | {name: name for name in _OF_JOB}
    flags = {field: f"--{name.replace('_', '-')}" for name, field in names.items()}
    return " ".join(f"{flags.get(f, f)}: {' '.join(m)}" for f, m in error.message_dict.items())

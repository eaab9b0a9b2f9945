"""The one check of a source's settings, for the screens, YAML, the API, Django admin and `crawl`.

`validate` takes typed values by their YAML keys. `jobs.config.sources.store` saves its result.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError

from jobs.config import (
    audiences,
    connector_settings,
    kind_settings,
    properties,
    stale_addresses,
    start_addresses,
)
from jobs.config.connector_settings import CleanSettings
from jobs.config.values import Given, Invalid, Problem, Problems, Values, invalid
from jobs.connectors import UninstalledConnector, kind_named, kinds
from jobs.connectors.common_settings import is_offered
from jobs.engine.manage import outputs
from jobs.forms.crawl_rules import RULE_KEYS
from jobs.forms.source_fields import COLUMNS, JOB_KEYS, form_field, model_field
from jobs.models import ContentSource, CrawlRule, Job
from jobs.policy.addresses.patterns import MOST_RULES, parse_pattern
from jobs.policy.common.text import one_line
from jobs.policy.content.properties import PropertyMapping
from jobs.policy.scheduling.recrawl import interval_errors
from jobs.policy.scope.crawl_rules import CrawlSetting
from jobs.policy.scope.hops import HopLimits, HopMode
from jobs.policy.scope.misread_patterns import misreading


@dataclass(frozen=True)
class CleanSource:
    """What a source is to be. A list that is None stays as it is stored."""

    kind: str
    start_addresses: list[str]
    # The fields of the source and of its job that are to be written.
    columns: Values
    own: CleanSettings
    output_ids: list[int] | None
    rules: list[Values] | None
    properties: list[PropertyMapping] | None


def validate(
    source: ContentSource, given: Given, is_trusted: bool = False, is_a_move: bool = False
) -> CleanSource:
    """Holds `given` against the stored source, or against the defaults if it is new.

    A key that is left out stays as it is. Nothing is changed. Raises Invalid.
    `is_trusted`: the values come from someone with a shell. `is_a_move`: the documents follow them.
    """
    stored = ContentSource.objects.get(pk=source.pk) if source.pk else ContentSource()
    saved = [start.address for start in stored.start_addresses.all()] if stored.pk else []
    problems, kind, starts = Problems(), "", saved
    if (named := given.get("kind", stored.kind)) not in (*kinds(), stored.kind):
        raise invalid("kind", f"There is no kind “{named}”. Use: {', '.join(kinds())}.")
    if kind := start_addresses.kind_without_any(given, stored):
        with problems.under():
            given = start_addresses.moved_to_setting(kind, given)
    else:
        with problems.under("start_addresses"):
            known = set(saved)
            starts = start_addresses.read(given.get("start_addresses", saved), known, is_trusted)
            kind = start_addresses.kind_of(starts, known, stored.kind)
            if not is_a_move:
                stale_addresses.check_addresses(stored, known, starts)
    columns = _identity(stored, given, kind, problems) | _columns(stored, given, kind, problems)
    if not problems:
        columns |= _check_together(stored, kind, columns, problems)

    own, output_ids, rules, mappings = CleanSettings({}, None, []), None, None, None
    if kind:
        with problems.under():
            own = connector_settings.clean(stored, kind, given, saved, starts)
            if kind_named(kind).address_setting:
                starts = start_addresses.from_settings(kind, own.settings, given, saved, is_trusted)
        logs_in = bool(own.secrets) or kind_named(kind).borrows_credentials(own.settings)
        columns |= audiences.clean(stored, kind, columns, logs_in, problems)
    if "outputs" in given:
        output_ids = _output_ids(given["outputs"], problems)
    if "rules" in given:
        with problems.under("rules"):
            rules = _rules(stored, given["rules"], starts if kind else [])
            if not is_a_move:
                stale_addresses.check_rules(stored, rules)
    if "properties" in given:
        with problems.under("properties"):
            mappings = properties.clean(stored, given["properties"])
    problems.raise_if_any()
    return CleanSource(kind, starts, columns, own, output_ids, rules, mappings)


def _identity(stored: ContentSource, given: Given, kind: str, problems: Problems) -> Values:
    if kind and given.get("kind", kind) != kind:
        problems.add("kind", f"The start addresses decide it, and theirs is {kind}.")
    if "uuid" not in given:
        return {}
    if stored.pk and given["uuid"] != stored.uuid:
        told = f"The source of this name has the UUID {stored.uuid}, which never changes."
        problems.add("uuid", told)
    elif not stored.pk and ContentSource.objects.filter(uuid=given["uuid"]).exists():
        problems.add("uuid", "A source has it already, or is still being deleted.")
    return {"uuid": given["uuid"]}


def _columns(stored: ContentSource, given: Given, kind: str, problems: Problems) -> Values:
    """Checks each common setting on its own."""
    columns = {}
    if kind and kind != stored.kind:  # no form of the new kind could undo these
        hidden = (key for key in COLUMNS if not is_offered(key, kind_named(kind).traits))
        columns = {key: model_field(key).get_default() for key in hidden}
        if stored.delay == kind_named(stored.kind).default_delay:
            columns["delay"] = kind_named(kind).default_delay
    for key in (key for key in COLUMNS if key in given):
        with problems.under(key):
            columns[key] = _column(key, given[key])
    if name := one_line(columns.pop("name", "")):
        columns["name"] = name
        if ContentSource.objects.filter(name=name).exclude(pk=stored.pk).exists():
            problems.add("name", "Another content source has this name.")
    return columns


def _column(key: str, value: Any) -> Any:
    value = kind_settings.cleaned(form_field(key), value)
    try:
        model_field(key).run_validators(value)
    except ValidationError as error:
        raise Invalid(*(Problem((), message) for message in error.messages)) from None
    return value


def _check_together(
    stored: ContentSource, kind: str, columns: Values, problems: Problems
) -> Values:
    """The rules that span several settings. Returns the further columns that must be written."""
    source, job = unsaved_copy(stored, kind, columns)
    hops_before = stored.max_server_hops if stored.crawl_setting == CrawlSetting.CUSTOM else 0
    hops = columns.get("max_server_hops", hops_before)
    if source.crawl_setting != CrawlSetting.CUSTOM:
        # Whoever leaves the custom setting need not also clear the number that it had.
        if hops and hops != hops_before:
            problems.add("max_server_hops", "It counts only with the custom crawl setting.")
        hops = 0  # so that choosing "custom" later does not open the whole web
    source.max_server_hops = hops

    keys = {"minimum": "min_interval", "maximum": "max_interval"}
    for name, told in interval_errors(job.intervals).items():
        problems.add(keys[name], told)

    if not job.store_links and kind_named(kind) is not UninstalledConnector:
        if source.traits.lists_completely:
            told = "This kind of source needs its links to tell what was deleted."
            problems.add("store_links", told)
        elif job.hop_mode != HopMode.KEEP_FOREVER or source.hop_limits != HopLimits():
            told = "Storing links can be switched off only with “keep forever” and no hop limits."
            problems.add("store_links", told)
    return {"max_server_hops": hops}


def unsaved_copy(stored: ContentSource, kind: str, columns: Values) -> tuple[ContentSource, Job]:
    """A source and a job with the stored common settings, and `columns` in their place."""
    stored_job = Job.objects.get(source=stored) if stored.pk else Job()
    source, job = ContentSource(kind=kind), Job()
    for key in COLUMNS:
        old, new = (stored_job, job) if key in JOB_KEYS else (stored, source)
        setattr(new, key, columns.get(key, getattr(old, key)))
    return source, job


def _output_ids(names: Sequence[str], problems: Problems) -> list[int]:
    known = dict(outputs.living().values_list("name", "id"))
    if unknown := [name for name in names if name not in known]:
        problems.add("outputs", f"There is no output “{unknown[0]}”. Use: {', '.join(known)}.")
    return [known[name] for name in names if name in known]


def _rules(stored: ContentSource, entries: Sequence[Given], starts: list[str]) -> list[Values]:
    """A pattern that would be misread is refused, unless it is stored already."""
    if len(entries) > MOST_RULES:
        raise Invalid(Problem((), f"A source may have {MOST_RULES:,} crawl rules."))
    saved = set(stored.rules.values_list("pattern", flat=True)) if stored.pk else set()
    rules, problems = [], []
    for number, entry in enumerate(entries):
        rule = CrawlRule(**{**entry, "pattern": entry["pattern"].strip()})
        try:
            rule.full_clean(exclude=["source"])
        except ValidationError as error:
            found = error.message_dict.items()
            problems += [Problem((number, key), told) for key, each in found for told in each]
            continue
        is_new = starts and rule.pattern not in saved
        if is_new and (why := misreading(parse_pattern(rule.pattern), starts)):
            problems.append(Problem((number, "pattern"), why))
        rules.append({key: getattr(rule, key) for key in RULE_KEYS})
    if problems:
        raise Invalid(*problems)
    return rules

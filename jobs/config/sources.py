"""Describing a content source by its YAML keys, and saving one that `validate` has passed."""

import contextlib
from datetime import datetime
from typing import NamedTuple

from django.db import transaction

from jobs.config import audiences, connector_settings, logins, schedules
from jobs.config.source_validation import CleanSource, validate
from jobs.config.values import Given, Values, fields_of, under
from jobs.engine.core.profiles import read_profile
from jobs.engine.lifecycle import control
from jobs.engine.manage import scope_preview, sources
from jobs.forms.crawl_rules import RULE_KEYS
from jobs.forms.properties import set_properties
from jobs.forms.source_fields import COLUMNS, JOB_KEYS
from jobs.models import ContentSource, CrawlRule, Job, Login, Output
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.text import amount, every
from jobs.policy.politeness.priority import Priority
from jobs.policy.profile import Profile, full_crawl_cause, scope_differs
from jobs.policy.scope.crawl_rules import CrawlSetting
from jobs.sealing import sealed

RELATED = [
    *("team", "start_addresses", "rules", "properties", "login"),
    *("job__outputs", "job__schedules"),
]
"""The rows that `describe` reads, for `prefetch_related`."""


def describe(source: ContentSource) -> Values:
    job, login = source.job, getattr(source, "login", None)
    described = logins.describe(login) if login else None
    values: Values = {
        "name": source.name,
        "uuid": str(source.uuid),
        "kind": source.kind,
        "start_addresses": [start.address for start in source.start_addresses.all()],
    }
    for key in COLUMNS:
        values |= fields_of(job if key in JOB_KEYS else source, key)
    if source.crawl_setting != CrawlSetting.CUSTOM:
        values["max_server_hops"] = 0  # so that choosing "custom" does not open the whole web
    return values | {
        "team": source.team_name,
        "priority": Priority(job.priority).name.lower(),
        **audiences.describe(source),
        **connector_settings.describe(source),
        "outputs": [output.name for output in job.outputs.all()],
        "rules": [fields_of(rule, *RULE_KEYS) for rule in source.rules.all()],
        "schedules": [schedules.describe(schedule) for schedule in job.schedules.all()],
        "properties": [fields_of(p, "name", "type", "crawled") for p in source.properties.all()],
        "login": None if described == logins.describe(Login()) else described,
    }


class SavedSource(NamedTuple):
    """The job after an edit, and its profile before and after. `remarks` are on its audience."""

    job: Job
    before: Profile
    after: Profile
    remarks: list[str]


@transaction.atomic
def store(
    source: ContentSource, clean: CleanSource, now: datetime, staying: int | None = None
) -> SavedSource:
    """Adds the source or changes it, and starts no crawl. Raises NotNow.

    `staying` is that of `engine.manage.sources.editing`.
    """
    stored = audiences.as_stored(source)
    if source.pk is None:
        _set_fields(source, clean)
        sources.create(source, clean.start_addresses, now)
    with sources.editing(source, now, staying) as work:
        before = read_profile(work.job)
        write(source, clean)
    return SavedSource(
        work.job, before, work.profile, audiences.remarks(stored, source, clean.columns)
    )


def write(source: ContentSource, clean: CleanSource) -> None:
    """The part of `store` that runs inside `sources.editing`. A preview makes it and undoes it."""
    of_another_kind = Login.objects.filter(source=source).exclude(source__kind=clean.kind)
    of_another_kind.delete()
    source.save(update_fields=_set_fields(source, clean))
    sources.set_start_addresses(source, clean.start_addresses)
    job = Job.objects.filter(source=source)  # the rest of its row is live state
    job.update(**{key: value for key, value in clean.columns.items() if key in JOB_KEYS})
    if clean.output_ids is not None:
        job.get().outputs.set(clean.output_ids)
    if clean.rules is not None and clean.rules != list(source.rules.values(*RULE_KEYS)):
        source.rules.all().delete()
        CrawlRule.objects.bulk_create(
            CrawlRule(source=source, position=position, **rule)
            for position, rule in enumerate(clean.rules)
        )
    if clean.properties is not None:
        set_properties(source, clean.properties)


def _set_fields(source: ContentSource, clean: CleanSource) -> list[str]:
    """Returns the names of the fields that it has set."""
    values = {key: value for key, value in clean.columns.items() if key not in JOB_KEYS}
    values |= {"kind": clean.kind, "settings": clean.own.settings}
    if (secrets := clean.own.secrets) is not None:
        values["sealed_secrets"] = sealed({name: one.value for name, one in secrets.items()})
        values["variables"] = {k: name for k, name in source.variables.items() if k in secrets}
    for name, value in values.items():
        setattr(source, name, value)
    return list(values)


def start_if_made_continuous(saved: SavedSource, now: datetime) -> bool:
    """Returns whether a crawl has started."""
    if saved.after.intervals and not saved.before.intervals:
        with contextlib.suppress(NotNow):
            control.start(saved.job.pk, now)
            return True
    return False


@transaction.atomic
def save(source: ContentSource, given: Given, is_trusted: bool, now: datetime) -> list[str]:
    """Validates and stores an entry of a YAML file or the API, with its login and schedules.

    Returns sentences that say what follows from it. Raises Invalid, or NotNow.
    """
    given = connector_settings.flattened(given)
    is_new, clean = source.pk is None, validate(source, given, is_trusted)
    before = {"start_addresses": [], "outputs": []} if is_new else describe(source)
    stored = audiences.as_stored(source)
    saved = store(source, clean, now)
    if "login" in given:
        with sources.editing(source, now) as work, under("login"):
            has_moved = clean.start_addresses != before["start_addresses"]
            without_login = audiences.as_stored(source)
            logins.save(source, given["login"], has_moved)
            if "audience" not in given:
                audiences.ask_again(without_login)
        saved = saved._replace(job=work.job, after=work.profile)
    if "schedules" in given:
        with under("schedules"):
            schedules.replace(saved.job, given["schedules"], now)
    follows = [*clean.own.remarks, *audiences.remarks(stored, source, given)]
    if not is_new and (cause := full_crawl_cause(saved.before, saved.after)):
        documents = amount(saved.job.indexed, "document")
        follows.append(f"A full crawl of {documents} is due, because {cause}.")
    if saved.job.indexed:
        follows += _removals(saved, before["outputs"], now)
    if start_if_made_continuous(saved, now):
        follows.append("Its continuous crawl starts.")
    return follows


def _removals(saved: SavedSource, outputs_before: list[str], now: datetime) -> list[str]:
    job, told = saved.job, []
    kept = set(Output.objects.filter(jobs=job).values_list("name", flat=True))
    if dropped := ", ".join(name for name in outputs_before if name not in kept):
        told.append(f"This takes {every(job.indexed, 'document')} out of: {dropped}.")
    if scope_differs(saved.before, saved.after) and job.known <= scope_preview.MOST_AT_ONCE:
        outlook = scope_preview.outlook_of(scope_preview.ask(job, saved.after, now))
        if outlook and outlook.leaving:
            told.append(f"Documents that leave at the end of the next crawl: {outlook.leaving:,}.")
    return told

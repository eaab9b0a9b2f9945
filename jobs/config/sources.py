import contextlib
import re
from datetime import datetime

from django.db import transaction

from jobs.config import logins, schedules
from jobs.config.values import (
    Given,
    Invalid,
    Problem,
    Values,
    check,
    fields_of,
    invalid,
    problems_of,
    under,
)
from jobs.engine.core.profiles import read_profile
from jobs.engine.lifecycle import control
from jobs.engine.manage import outputs, scope_preview, sources
from jobs.forms.properties import PropertyForm, SelectorsForm, set_properties
from jobs.forms.source import JOB_SETTINGS, SourceEditor, SourceForm
from jobs.models import ContentSource, Job, Login, Output
from jobs.policy.common.job_states import NotNow
from jobs.policy.content.properties import BUILT_IN, PropertyMapping
from jobs.policy.politeness.priority import Priority
from jobs.policy.profile import Profile, full_crawl_cause, scope_differs
from jobs.policy.scope.crawl_rules import CrawlSetting


def describe(source: ContentSource) -> Values:
    job, login = source.job, getattr(source, "login", None)
    described = logins.describe(login) if login else None
    return {
        "name": source.name,
        "uuid": str(source.uuid),
        "start_addresses": [start.address for start in source.start_addresses.all()],
        **_settings(source, job),
        "outputs": [output.name for output in job.outputs.all()],
        "rules": [fields_of(r, "action", "pattern", "match_case") for r in source.rules.all()],
        "schedules": [schedules.describe(schedule) for schedule in job.schedules.all()],
        "properties": [fields_of(p, "name", "type", "crawled") for p in source.properties.all()],
        "login": None if described == logins.describe(Login()) else described,
    }


RELATED = ["start_addresses", "rules", "properties", "login", "job__outputs", "job__schedules"]


def _settings(source: ContentSource, job: Job) -> Values:
    is_custom = source.crawl_setting == CrawlSetting.CUSTOM
    return {
        **fields_of(source, *SourceForm.Meta.fields, "property_selectors"),
        # So that choosing "custom" does not open the web.
        "max_server_hops": source.max_server_hops if is_custom else 0,
        **fields_of(job, *JOB_SETTINGS),
        "priority": Priority(job.priority).name.lower(),
    }


@transaction.atomic
def save(source: ContentSource, given: Given, is_trusted: bool, now: datetime) -> list[str]:
    """Returns what follows from it. Raises Invalid, or NotNow."""
    is_new = source.pk is None
    if is_new:
        before = _settings(source, Job()) | {"start_addresses": [], "rules": []}
        before["outputs"] = [output.name for output in sources.default_outputs()]
        source.uuid = given.get("uuid", source.uuid)
    else:
        before = describe(source)
    _check_identity(source, given)
    editor = _editor(source, before | dict(given), is_trusted)
    addresses = editor.source.cleaned_data["addresses"]
    job = sources.create(source, addresses, now) if is_new else Job.objects.get(source=source)
    profile = read_profile(job)
    with sources.editing(source, now) as work:
        if "property_selectors" in given:
            check(SelectorsForm(dict(given), instance=source))
        editor.apply()
        if "properties" in given:
            with under("properties"):
                set_properties(source, _mappings(source, given["properties"]))
        if "login" in given:
            with under("login"):
                logins.save(source, given["login"], addresses != before["start_addresses"])
    if "schedules" in given:
        with under("schedules"):
            schedules.replace(job, given["schedules"], now)
    cause = "" if is_new else full_crawl_cause(profile, work.profile)
    follows = [f"A full crawl of {job.indexed:,} documents is due, because {cause}."] * bool(cause)
    if job.indexed:
        follows += _removals(job, before["outputs"], profile, work.profile, now)
    if work.job.continuous and not before["continuous"]:
        with contextlib.suppress(NotNow):
            control.start(job.pk, now)
            follows.append("Its continuous crawl starts.")
    return follows


def _removals(job: Job, outputs: list[str], old: Profile, new: Profile, now: datetime) -> list[str]:
    kept = set(Output.objects.filter(jobs=job).values_list("name", flat=True))
    dropped = ", ".join(name for name in outputs if name not in kept)
    told = [f"All {job.indexed:,} documents are taken out of: {dropped}."] * bool(dropped)
    if scope_differs(old, new) and job.known <= scope_preview.MOST_AT_ONCE:
        outlook = scope_preview.outlook_of(scope_preview.ask(job, new, now))
        if outlook and outlook.leaving:
            told.append(f"Documents that leave at the end of the next crawl: {outlook.leaving:,}.")
    return told


def _check_identity(source: ContentSource, given: Given) -> None:
    if given.get("uuid", source.uuid) != source.uuid:
        raise invalid(
            "uuid", f"The source of this name has the UUID {source.uuid}, which never changes."
        )
    if source.pk is None and ContentSource.objects.filter(uuid=source.uuid).exists():
        raise invalid("uuid", "A source has it already, or is still being deleted.")


def _editor(source: ContentSource, values: Values, is_trusted: bool) -> SourceEditor:
    if values["max_server_hops"] and values["crawl_setting"] != CrawlSetting.CUSTOM:
        if source.crawl_setting != CrawlSetting.CUSTOM:
            raise invalid("max_server_hops", "It counts only with crawl_setting: custom.")
        values["max_server_hops"] = 0
    known = dict(outputs.living().values_list("name", "id"))
    if unknown := [name for name in values["outputs"] if name not in known]:
        raise invalid("outputs", f"There is no output “{unknown[0]}”. Use: {', '.join(known)}.")
    if not values["start_addresses"]:
        raise invalid("start_addresses", "Give at least one address.")
    data = values | {
        "addresses": "\n".join(values["start_addresses"]),
        "priority": Priority[values["priority"].upper()].value,
        "outputs": [known[name] for name in values["outputs"]],
    }
    data["rules-TOTAL_FORMS"] = len(values["rules"])
    data |= {f"rules-{n}-{k}": v for n, rule in enumerate(values["rules"]) for k, v in rule.items()}
    editor = SourceEditor(data, source, is_trusted=is_trusted)
    if not editor.is_valid():
        problems = problems_of(editor.source, {"addresses": "start_addresses"})
        problems = [*map(_of_its_address, problems), *problems_of(editor.job)]
        for number, row in enumerate(editor.rules):
            problems += [Problem(("rules", number, *p), told) for p, told in problems_of(row)]
        raise Invalid(*problems)
    return editor


def _of_its_address(problem: Problem) -> Problem:
    line = problem.path == ("start_addresses",) and re.match(r"Line (\d+): (.*)", problem.message)
    return Problem((*problem.path, int(line[1]) - 1), line[2]) if line else problem


def _mappings(source: ContentSource, entries: list[Values]) -> list[PropertyMapping]:
    found: dict[str, PropertyMapping] = {}
    for number, given in enumerate(entries):
        usual = BUILT_IN.get(given["name"].strip().lower())
        data = {"type": usual.type if usual else "text", **given}
        form = PropertyForm(data | {"crawled": " ".join(given["crawled"])}, source=source)
        with under(number):
            check(form)
            mapping = PropertyMapping(**form.cleaned_data)
            if usual and mapping.type != usual.type:
                raise invalid("type", f"This built-in property is of the type {usual.type}.")
            if found.setdefault(mapping.name, mapping) is not mapping:
                raise invalid("name", "Another property has this name.")
    return list(found.values())

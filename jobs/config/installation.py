"""A whole installation's configuration: `dump` and `apply`."""

import contextlib
from collections.abc import Callable, Iterator
from datetime import datetime
from difflib import get_close_matches
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction

from jobs.config import (
    alert_channels,
    connector_settings,
    history,
    host_rules,
    outputs,
    schemas,
    search,
    sign_in,
    sources,
    teams,
    variables,
)
from jobs.config.history import Actor, Record
from jobs.config.source_schema import source_keys
from jobs.config.values import Invalid, Problem, Values, invalid, under
from jobs.config.yaml_file import File
from jobs.engine.core import rulebook
from jobs.engine.manage import hosts, quotas
from jobs.engine.manage import outputs as live_outputs
from jobs.engine.manage import sources as live_sources
from jobs.models import (
    AlertChannel,
    ContentSource,
    Directory,
    HostRule,
    Job,
    Login,
    Output,
    Provider,
    Quota,
    SearchSettings,
    SynonymList,
    Team,
)
from jobs.models.output import BUILT_IN
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.text import one_line
from jobs.policy.imports.quota_list import ListError

_MOST_PROBLEMS = 20
# Sources name outputs and teams, so those come first.
_NAMED = {
    "outputs": Output,
    "teams": Team,
    "sources": ContentSource,
    "alert_channels": AlertChannel,
}
_SCHEMAS = {Output: schemas.OutputKeys, Team: schemas.TeamKeys, ContentSource: source_keys()}
_SCHEMAS |= {Directory: schemas.DirectoryKeys, Provider: schemas.ProviderKeys}


def dump() -> Values:
    named = _named()
    listed = {name: [v for row, v in named.items() if type(row) is m] for name, m in _NAMED.items()}
    return {
        "outputs": listed["outputs"],
        **({"teams": listed["teams"]} if listed["teams"] else {}),
        "sources": listed["sources"],
        "quotas": [str(quota) for quota in Quota.objects.all()],
        "host_rules": [
            variables.with_variables(host_rules.describe(rule), {}, set())
            for rule in HostRule.objects.all()
        ],
        **({"alert_channels": listed["alert_channels"]} if listed["alert_channels"] else {}),
        **{
            section: _dumped_service(section, service)
            for section, model in sign_in.SECTIONS.items()
            if (service := model.current())
        },
        **variables.with_variables(search.dumped(), {}, set()),
    }


def _dumped_service(section: str, service: Any) -> Values:
    known = {service.SECRET: f"{section}_{service.SECRET}".upper()} | service.variables
    return variables.with_variables(sign_in.describe(service), known, set())


def _named() -> dict[Any, Values]:
    """By row, in an order that does not depend on the database."""
    describers: list[tuple[Any, Callable[[Any], Values]]] = [
        (live_outputs.living(), outputs.describe),
        (live_sources.living().prefetch_related(*sources.RELATED), sources.describe),
        (Team.objects.all(), teams.describe),
        (AlertChannel.objects.all(), alert_channels.describe),
    ]
    described = {
        row: describe(row) for rows, describe in describers for row in sorted(rows, key=str)
    }
    known = {row: _variables_of(row) for row in described}
    taken = {name for names in known.values() for name in names.values()}
    return {row: variables.with_variables(v, known[row], taken) for row, v in described.items()}


def _variables_of(row: Any) -> dict[str, str]:
    """By key, the environment variables that its secrets were read from."""
    login = getattr(row, "login", None)
    return (login.variables if login else {}) | getattr(row, "variables", {})


def _remember_variables(row: Any, names: dict[str, str]) -> None:
    """A login's variables are stored with the login, so that they go when it does."""
    of_login = {key: name for key, name in names.items() if key.startswith("login.")}
    own = {key: name for key, name in names.items() if key not in of_login}
    keepers = [(type(row).objects.filter(pk=row.pk), own)]
    if of_login:
        keepers.append((Login.objects.filter(source=row), of_login))
    for rows, new in keepers:
        for stored in rows:
            rows.update(variables=stored.variables | new)


class AppliedChange(NamedTuple):
    subject: str
    record: Record
    follows: list[str]


class Applied(NamedTuple):
    steps: list[AppliedChange]
    quotas: quotas.QuotaChanges


def apply(file: File, actor: Actor, is_dry: bool, now: datetime) -> Applied:
    """All or nothing. Raises ListError."""
    with transaction.atomic():
        rulebook.lock()
        list(Job.objects.select_for_update(no_key=True).order_by("pk").only("id"))
        run = _Run(actor, now)
        for section in (*_NAMED, "host_rules", "promoted_results", *file.single):
            if section == "search":
                run.apply_search(file.single[section])
            elif section == "promoted_results":
                run.apply_promoted(file.entries.get(section, []))
            elif section in file.single:
                run.apply_service(section, file.single[section])
            else:
                run.apply(section, file.entries.get(section, []))
            if problems := run.problems:  # later ones might only follow from these
                left = len(problems) - _MOST_PROBLEMS
                more = [f"And {left:,} more."] if left > 0 else []
                raise ListError(*map(file.told, problems[:_MOST_PROBLEMS]), *more)
        changes = quotas.changes_for(file.quotas, replace=False)
        if any(changes):
            with history.recording(actor, Quota):
                quotas.save_list(file.quotas, replace=False, now=now)
        transaction.set_rollback(is_dry)
    return Applied(run.steps, changes)


class _Run:
    def __init__(self, actor: Actor, now: datetime) -> None:
        self.steps: list[AppliedChange] = []
        self.problems: list[Problem] = []
        self._actor, self._now = actor, now
        self._dumped = _named()
        self._seen: list[Any] = []

    def apply(self, section: str, entries: list[Any]) -> None:
        if section in _NAMED:
            for number, entry in enumerate(entries):
                with self._entry(section, number):
                    self._named(_NAMED[section], entry)
        elif entries:
            with history.recording(self._actor, HostRule) as record:
                for number, entry in enumerate(entries):
                    with self._entry(section, number):
                        self._host_rule(
                            schemas.read(schemas.HostRuleKeys, variables.expanded(entry, {}))
                        )
                hosts.put_in_order([r for r in self._seen if isinstance(r, HostRule)], self._now)
            self.steps.append(AppliedChange("Host rules", record, host_rules.warnings()))

    def apply_service(self, section: str, entry: Any) -> None:
        model = sign_in.SECTIONS[section]
        service = (stored := model.current()) or model(pk=1)
        with self._entry(section):
            dumped = _dumped_service(section, stored) if stored else {}
            given = schemas.read(_SCHEMAS[model], variables.expanded(entry, dumped))
            with transaction.atomic():
                with history.recording(self._actor, service) as record:
                    sign_in.save(service, given, self._now)
                transaction.set_rollback(not record.differences)
            _remember_variables(service, variables.names_in(entry))
            self.steps.append(AppliedChange(str(service), record, []))

    def apply_search(self, entry: Any) -> None:
        with self._entry("search"):
            given = schemas.read(schemas.SearchKeys, variables.expanded(entry, {}))
            synonyms = given.pop("synonyms", None)
            if given:
                with self._step(SearchSettings.objects.get_or_create(pk=1)[0]):
                    search.save_settings(given)
            if synonyms is not None:
                with self._step(SynonymList.objects.get_or_create(pk=1)[0]):
                    search.save_synonyms(synonyms)

    def apply_promoted(self, entries: list[Any]) -> None:
        for number, entry in enumerate(entries):
            with self._entry("promoted_results", number):
                given = schemas.read(schemas.PromotedResultKeys, variables.expanded(entry, {}))
                result = search.promoted_at(given.get("address", ""))
                if result.pk and result in self._seen:
                    raise invalid("address", "An earlier entry is for the same one.")
                with self._step(result, "Promoted result “{}”"):
                    search.save_promoted(result, given)
                self._seen.append(result)

    @contextlib.contextmanager
    def _step(self, row: Any, name: str = "{}") -> Iterator[None]:
        with history.recording(self._actor, row) as record:
            yield
        self.steps.append(AppliedChange(name.format(row), record, []))

    @contextlib.contextmanager
    def _entry(self, *path: str | int) -> Iterator[None]:
        try:
            with under(*path), transaction.atomic():
                yield
        except Invalid as error:
            self.problems += error.problems
        except NotNow as error:
            self.problems.append(Problem(path, str(error)))

    def _host_rule(self, given: Values) -> None:
        """Two may have one pattern, and are then told apart by their order."""
        twins = HostRule.objects.filter(pattern=given.get("pattern", "").strip())
        rule = next((rule for rule in twins if rule not in self._seen), HostRule())
        host_rules.save(rule, given, self._now)
        self._seen.append(rule)

    def _named(self, model: Any, entry: Any) -> None:
        row = _find(model, entry)
        if row.pk and row in self._seen:
            raise invalid("name", "An earlier entry is for the same one.")
        entry = connector_settings.flattened(entry) if model is ContentSource else entry
        dumped = self._dumped.get(row, {}) if row.pk else {}
        schema = _SCHEMAS.get(model, schemas.AlertChannelKeys)
        given, follows = schemas.read(schema, variables.expanded(entry, dumped)), []
        with transaction.atomic():
            with history.recording(self._actor, row) as record:
                if isinstance(row, AlertChannel):
                    alert_channels.save(row, given)
                elif isinstance(row, Team):
                    follows = teams.save(row, given)
                else:
                    save: Any = outputs.save if model is Output else sources.save
                    follows = save(row, given, True, self._now)
            # Work under way need not hear of an edit that changes nothing.
            transaction.set_rollback(not (record.differences or follows))
        if not isinstance(row, Team):  # it has no secrets
            _remember_variables(row, variables.names_in(entry))
        self._seen.append(row)
        self.steps.append(
            AppliedChange(f"{history.kind_of(row).capitalize()} “{row}”", record, follows)
        )


def _find(model: Any, entry: Any) -> Any:
    """By a source's UUID, which lets it be renamed, or else by name. A new one is not saved."""
    if not isinstance(entry, dict):
        raise Invalid(Problem((), "Give keys with their values, such as name: Intranet."))
    with under("name"):
        name = one_line(schemas.read(schemas.Text, variables.expanded(entry.get("name"), {})))
    rows: Any = live_sources.living() if model is ContentSource else model.objects.all()
    if model is Output and entry.get("kind") == BUILT_IN:
        return rows.get(kind=BUILT_IN)
    with contextlib.suppress(ValueError, ContentSource.DoesNotExist):
        if model is ContentSource:
            return rows.get(uuid=UUID(str(entry.get("uuid"))))
    if not name:
        raise invalid("name", "It is needed, to tell which one is meant.")
    if found := rows.filter(name=name).first():
        return found
    if model is ContentSource and entry.keys().isdisjoint(("start_addresses", "kind")):
        close = get_close_matches(name, rows.values_list("name", flat=True), 1)
        hint = (
            f"Did you mean “{close[0]}”?"
            if close
            else "A new one needs start_addresses, or a kind."
        )
        raise invalid("name", f"No source has that name. {hint}")
    return model()

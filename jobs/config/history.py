"""Who changed what, with old and new values, and who did what."""

import getpass
import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db import connection, models, transaction
from django.db.models import QuerySet

from jobs.config import (
    alert_channels,
    differences,
    earlier_settings,
    host_rules,
    outputs,
    search,
    sign_in,
    sources,
    teams,
)
from jobs.config.differences import ChangedValue
from jobs.config.values import Values, fields_of
from jobs.engine.core import log_events, rulebook
from jobs.engine.documents import removals
from jobs.engine.manage import outputs as live_outputs
from jobs.engine.manage import sources as live_sources
from jobs.engine.people import accounts
from jobs.models import (
    AlertChannel,
    Assignment,
    ContentSource,
    Directory,
    EarlierSettings,
    HistoryEntry,
    HostRule,
    Invitation,
    Job,
    Output,
    PromotedResult,
    Provider,
    Quota,
    Retention,
    SearchSettings,
    SynonymList,
    Team,
    Token,
)
from jobs.models.history import EditKind
from jobs.policy.addresses.identity import digest
from jobs.policy.common.roles import Role
from jobs.store import db_clock
from jobs.store.trimming import NOT_SHOWN, Trimming

_MOST_DIFFERENCES = 200
# The keys of differences that name documents.
_ADDRESS, _RULES, PART_OF_AN_ADDRESS = "address", "rules", "part of the address"
_OF_PEOPLE = (Directory, Provider, User, Team, Token, Invitation)
# These may hold words of restricted documents.
_OF_THE_SEARCH = (PromotedResult, SynonymList)
_WITH_GUARDED_SETTINGS = (Output, AlertChannel)


class Actor(NamedTuple):
    who: str
    through: str


def shell(command: str) -> Actor:
    try:
        return Actor(getpass.getuser(), command)
    except (OSError, KeyError):  # a container's user may have no name
        return Actor("someone with a shell", command)


def _quotas() -> Values:
    rows = Quota.objects.values_list("site", "per_hour")
    return {site: "disallowed" if most is None else f"{most} an hour" for site, most in rows}


def _host_rules() -> Values:
    rules: Values = {}
    for rule in HostRule.objects.all():
        name = f"{rule.pattern} (rule {len(rules) + 1})" if rule.pattern in rules else rule.pattern
        rules[name] = host_rules.describe(rule)
    return rules | {"order": list(rules) if len(rules) > 1 else []}


def _person(user: User) -> Values:
    invited = accounts.open_invitations(db_clock.now()).filter(made_by=user).order_by("pk")
    assigned = Assignment.objects.filter(user=user).first() or Assignment()
    return fields_of(user, "username", "is_active") | {
        **fields_of(assigned, "groups", "names", "unix_account", "directory_account"),
        "role": accounts.role_of(user).label,
        "invitations": [invitation.name for invitation in invited],
    }


_LISTS: dict[Any, tuple[str, Callable[[], Values]]] = {
    Quota: ("Quota sites", _quotas),
    HostRule: ("Host rules", _host_rules),
}
_ROWS: dict[Any, tuple[Callable[[], QuerySet[Any]], Callable[[Any], Values]]] = {
    ContentSource: (live_sources.living, sources.describe),
    Output: (live_outputs.living, outputs.describe),
    AlertChannel: (AlertChannel.objects.all, alert_channels.describe),
    Directory: (Directory.objects.all, sign_in.describe),
    Provider: (Provider.objects.all, sign_in.describe),
    User: (User.objects.all, _person),
    Team: (Team.objects.all, teams.describe),
    Retention: (
        Retention.objects.all,
        lambda row: fields_of(row, "log_days", "history_days", "search_days"),
    ),
    SearchSettings: (SearchSettings.objects.all, search.describe_settings),
    SynonymList: (SynonymList.objects.all, search.describe_synonyms),
    PromotedResult: (PromotedResult.objects.all, search.describe_promoted),
}

Subject = models.Model | type[Quota] | type[HostRule]


def kind_of(subject: Any) -> str:
    return str(subject._meta.verbose_name)


def _describe(subject: Any) -> Values | None:
    """As it is stored, whatever a form has done to the instance."""
    if isinstance(subject, type):
        return _LISTS[subject][1]()
    living, describe = _ROWS[type(subject)]
    row = living().filter(pk=subject.pk).first() if subject.pk else None
    return describe(row) if row else None


@dataclass
class Record:
    """Filled in when the block ends, but for `before`, which is known when it begins.

    `before` and `after` are the subject's described values, or None if it does not exist. The
    block may set `action`, which the entry then has in place of “Changed”.
    """

    before: Values | None = field(default=None, repr=False)
    after: Values | None = field(default=None, repr=False)
    action: str = ""
    edit: EditKind | None = None
    differences: list[ChangedValue] = field(default_factory=list)


@contextmanager
def recording(actor: Actor, subject: Subject) -> Iterator[Record]:
    """Around an edit, an adding or a deleting. Quotas and host rules are each one list."""
    with transaction.atomic():
        _lock(subject)
        pk, before = getattr(subject, "pk", None), _describe(subject)
        yield (record := Record(before))
        record.after = after = _describe(subject)
        record.differences = list(differences.between(before or {}, after or {}))
        if record.differences:
            of_existing = EditKind.DELETED if after is None else EditKind.CHANGED
            record.edit = edit = EditKind.ADDED if before is None else of_existing
            entry = _note(
                actor, subject, record.action or edit.label, record.differences, edit.value, pk
            )
            if isinstance(subject, ContentSource) and before and after:
                earlier_settings.store(entry, before, after)
            elif isinstance(subject, ContentSource) and before:
                earlier = of(ContentSource(pk=pk))
                EarlierSettings.objects.filter(entry__in=earlier).delete()
        elif isinstance(subject, ContentSource):
            removals.sign(subject.pk, actor.who, actor.through, [])


def _lock(subject: Subject) -> None:
    """So that edits of one subject take turns. SQLite has one writer anyway."""
    if isinstance(subject, type):
        rulebook.lock()
    elif isinstance(subject, ContentSource) and subject.pk:
        list(Job.objects.filter(source=subject).select_for_update(no_key=True).only("id"))
    elif subject.pk and connection.vendor == "postgresql":
        # Not the row's own lock, which the engine takes in an order of its own.
        with connection.cursor() as cursor:
            key = digest(f"{kind_of(subject)} {subject.pk}")
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [key])


def note(
    actor: Actor, subject: Any, action: str | EditKind, found: Collection[ChangedValue] = ()
) -> None:
    edit, label = (action.value, action.label) if isinstance(action, EditKind) else ("", action)
    _note(actor, subject, label, found, edit)


def _note(
    actor: Actor,
    subject: Any,
    action: str,
    found: Collection[ChangedValue],
    edit: str,
    pk: Any = None,
) -> HistoryEntry:
    is_list = isinstance(subject, type)
    name = _LISTS[subject][0] if is_list else str(subject)
    kept = list(found)[:_MOST_DIFFERENCES]
    if more := len(found) - len(kept):
        kept.append(ChangedValue(f"and {more:,} more", "", ""))
    if isinstance(subject, ContentSource):
        removals.sign(subject.pk, actor.who, actor.through, kept)
    subject_id = None if is_list else subject.pk or pk
    return _write(actor, kind_of(subject), subject_id, name, action, kept, edit)


def _write(
    actor: Actor,
    kind: str,
    pk: int | None,
    name: str,
    action: str,
    found: list[ChangedValue],
    edit: str = "",
) -> HistoryEntry:
    entry = HistoryEntry.objects.create(
        at=db_clock.now(),
        **actor._asdict(),
        kind=kind,
        subject_id=pk,
        subject=name,
        action=action,
        edit=edit,
        differences=found,
    )
    told = f"{action}: {name}, by {actor.who} ({actor.through})"
    log_events.tell("history", told, logging.INFO, subject=name, action=action, **actor._asdict())
    return entry


def note_command(command: str, action: str) -> None:
    """For what concerns the whole installation."""
    _write(shell(command), "installation", None, "The installation", action, [])


def note_checks(actor: Actor, source: ContentSource, action: str, addresses: Iterable[str]) -> None:
    note(actor, source, action, [ChangedValue(_ADDRESS, "", address) for address in addresses])


def open_to(role: Role, entries: QuerySet[HistoryEntry]) -> QuerySet[HistoryEntry]:
    """Whatever shows entries takes them from here, and their differences from `shown_to`."""
    return (
        entries
        if role == Role.ADMINISTRATOR
        else entries.exclude(kind__in=[kind_of(model) for model in (*_OF_PEOPLE, *_OF_THE_SEARCH)])
    )


def shown_to(role: Role, visible: Trimming, entry: HistoryEntry) -> list[Any]:
    if entry.kind == kind_of(ContentSource) and not visible.reader.sees_everything:
        return trimmed(visible, visible.job_of(entry.subject_id), entry.differences)
    is_withheld = entry.kind in map(kind_of, _WITH_GUARDED_SETTINGS) and not role.sees_settings
    return [] if is_withheld else entry.differences


def trimmed(visible: Trimming, job_id: int, found: list[Any]) -> list[Any]:
    """The differences of a source's entry or of a `Removal`, less hidden documents' addresses."""
    if visible.sees_all_of(job_id):
        return found
    hidden = visible.hidden_among(job_id, [new for key, _, new in found if key == _ADDRESS])

    def shown(key: str, value: str) -> str:
        if key == _RULES:
            return visible.of_rules(job_id, value)
        is_hidden = key == PART_OF_AN_ADDRESS or (key == _ADDRESS and value in hidden)
        return NOT_SHOWN if value and is_hidden else value

    return [[key, shown(key, old), shown(key, new)] for key, old, new in found]


def of(subject: Any) -> QuerySet[HistoryEntry]:
    """Of a row, or of all rows of a model."""
    entries = HistoryEntry.objects.filter(kind=kind_of(subject))
    return entries if isinstance(subject, type) else entries.filter(subject_id=subject.pk)


def version_of(subject: Any) -> int:
    """An editor carries this, to find out on saving what has happened since it was opened."""
    edits = of(subject).filter(edit__in=[EditKind.ADDED, EditKind.CHANGED]).order_by("-id")
    return edits.values_list("id", flat=True).first() or 0


def since(
    subject: Subject, version: int, keys: Collection[str] | None = None
) -> list[HistoryEntry]:
    """The later edits of any of these keys or, with None, of any at all."""
    later = of(subject).filter(edit=EditKind.CHANGED, id__gt=version).order_by("id")
    return [entry for entry in later if keys is None or _may_touch(entry, keys)]


def _may_touch(entry: HistoryEntry, keys: Collection[str]) -> bool:
    """The key of a host rule is its pattern, and its number if an earlier rule has the same."""
    is_cut_short = len(entry.differences) > _MOST_DIFFERENCES
    return any(
        is_cut_short or changed == key or changed.startswith((f"{key}.", f"{key} (rule "))
        for changed, _, _ in entry.differences
        for key in keys
    )

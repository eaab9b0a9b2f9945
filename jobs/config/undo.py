"""Putting a source's settings back as they were before a change, as far as that can be done."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db import transaction

from jobs.config import (
    audiences,
    connector_settings,
    differences,
    earlier_settings,
    logins,
    schedules,
    schemas,
    sources,
)
from jobs.config.differences import ChangedValue
from jobs.config.earlier_settings import PastSettings, Vanished, secrets_in
from jobs.config.source_schema import source_keys
from jobs.config.source_validation import CleanSource, validate
from jobs.config.sources import SavedSource
from jobs.config.values import KEPT, Given, Invalid, Values, key_of, masked, under
from jobs.connectors import kind_named
from jobs.engine.access.audiences import in_words
from jobs.engine.manage.sources import editing
from jobs.models import ContentSource, HistoryEntry, Login
from jobs.policy.access.audience import Audience
from jobs.policy.access.editor_limits import is_within
from jobs.policy.addresses.urls import origin_of

_SCHEMA = source_keys()
_NOUNS = {"outputs": "The output", "team": "The team", "readers": "The person"}
_NO_SECRETS = "the history stores no secrets"
_STAYS_CLOSED = (
    "It is not opened to everyone again, since its stored texts may have been read with other "
    "credentials. To open it, choose its audience."
)
_MOST_ORIGINS = 5


class UndoEffect(NamedTuple):
    """`widening`: who may find the documents now and afterwards, if more people would.

    `is_a_move`: start addresses both go and come.
    """

    differences: list[ChangedValue]
    widening: tuple[str, str] | None
    remarks: list[str]
    is_a_move: bool


@dataclass(frozen=True)
class Undo:
    """`changes`: how many it takes back. `left_out`: a sentence for each thing that stays."""

    source_id: int
    given: Given
    clean: CleanSource
    changes: int
    left_out: list[str]

    def write(self) -> None:
        """The part of `save` that a preview makes, inside `sources.editing`."""
        source = self._source()
        sources.write(source, self.clean)
        if "login" in self.given:
            _save_login(source, self.given["login"])

    @transaction.atomic
    def save(self, now: datetime, staying: int | None = None) -> SavedSource:
        """Raises Invalid, or NotNow."""
        with editing(self._source(), now, staying) as work:
            before = work.profile
            self.write()
        if "schedules" in self.given:
            with under("schedules"):
                schedules.replace(work.job, self.given["schedules"], now)
        return SavedSource(work.job, before, work.profile, [])

    def effect(self, now: datetime) -> UndoEffect:
        """Saves it in a transaction, looks at the outcome, and rolls it back. Raises as `save`."""
        old = self._source()
        was, readers = sources.describe(old), in_words(old)
        with transaction.atomic():
            self.save(now)
            values = sources.describe(new := self._source())
            is_wider = not is_within(new.audience_in_force, old.audience_in_force)
            widening = (readers, in_words(new)) if is_wider else None
            remarks = audiences.remarks(old, new, self.given) + _of_origins(new, was, values)
            transaction.set_rollback(True)
        starts, starts_before = set(values["start_addresses"]), set(was["start_addresses"])
        return UndoEffect(
            list(differences.between(was, values)),
            widening,
            remarks + _of_deleted_secrets(was, values),
            bool(starts - starts_before and starts_before - starts),
        )

    def _source(self) -> ContentSource:
        return ContentSource.objects.select_related("login").get(pk=self.source_id)


def plan(source: ContentSource, entry: HistoryEntry, is_alone: bool = False) -> Undo:
    """`is_alone`: later changes stay. Raises Invalid if the settings are not valid any more.

    Raises NotNow if the history cannot tell what they were.
    """
    current = sources.describe(source)
    past, today = earlier_settings.before(entry, current, is_alone), masked(current)
    values, left_out = past.values, list[str]()
    _drop_vanished(values, today, left_out)
    _settle_audience(source, past, today, left_out)
    if ContentSource.objects.filter(name=values["name"]).exclude(pk=source.pk).exists():
        left_out.append(f"Another source is called “{values.pop('name')}” now, so the name stays.")
    for key in sorted(key for key in past.lost_secrets if values.get(key) == KEPT):
        left_out.append(f"The earlier {key} does not come back: {_NO_SECRETS}. Enter it again.")
    if values["schedules"] == today["schedules"]:
        del values["schedules"]
    given = schemas.read(_SCHEMA, values)
    if why := _why_the_login_stays(source, given["login"], past):
        left_out.append(f"The login stays as it is. {why}")
    if why or values["login"] == today["login"]:
        del given["login"]
    return Undo(source.pk, given, validate(source, given), past.changes, left_out)


def _drop_vanished(values: Values, today: Values, left_out: list[str]) -> None:
    for key, noun in _NOUNS.items():
        named = values.get(key)
        items = named if isinstance(named, list) else [named]
        if gone := [item.name for item in items if isinstance(item, Vanished)]:
            left_out += [
                f"{noun} “{name}” has been deleted, and cannot come back." for name in gone
            ]
            rest = [item for item in items if not isinstance(item, Vanished)]
            values[key] = rest if isinstance(named, list) else today[key]


def _settle_audience(
    source: ContentSource, past: PastSettings, today: Values, left_out: list[str]
) -> None:
    values = past.values
    if values["audience"] != Audience.CHOSEN:
        values["readers"] = []
    elif not values["readers"]:
        values["audience"] = Audience.ADMINISTRATORS.value
    may_have_read_more = _has_had_other_credentials(source, past)
    is_restricted = source.audience_in_force.kind != Audience.EVERYONE
    if values["audience"] == Audience.EVERYONE and is_restricted and may_have_read_more:
        values["audience"] = ""
        left_out.append(_STAYS_CLOSED)
    # An empty audience never opens a source that was crawled while it was restricted. So everyone
    # is chosen outright if that is what it meant, and nothing was read with credentials since.
    kind = kind_named(values["kind"])
    needs_none = not (kind.traits.has_permissions or kind.borrows_credentials(values))
    had_none = not (source.has_credentials or may_have_read_more)
    was_everyone = not values["audience"] and needs_none and had_none
    if was_everyone and today["audience"] not in ("", Audience.EVERYONE):
        values["audience"] = Audience.EVERYONE.value


def _has_had_other_credentials(source: ContentSource, past: PastSettings) -> bool:
    """Whether they, or the kind that they are for, have changed at any time since."""
    secrets = connector_settings.secrets_of(source).keys()
    return bool(past.secrets_lost_since or past.keys_since & {"login", "kind", *secrets})


def _why_the_login_stays(source: ContentSource, given: Given | None, past: PastSettings) -> str:
    if given is None or "login" not in past.keys:
        return ""
    # An earlier user name with a later password would be refused, and might lock the account.
    if any(key.startswith("login.") for key in past.secrets_lost_since):
        return f"It had another secret then, and {_NO_SECRETS}. Enter it on the Login tab."
    before = _destinations(source)
    with transaction.atomic():
        try:
            _save_login(source, given)
            others = _destinations(source) - before
        except Invalid as error:
            return " ".join(f"{key_of(path)}: {told}" for path, told in error.problems)
        finally:
            transaction.set_rollback(True)
    told = f"Its stored secrets would go to {_some(others)}. To allow that, use the Login tab."
    return told if others else ""


def _save_login(source: ContentSource, given: Given | None) -> None:
    """The start addresses' origins that get the credentials stay the same."""
    stored = Login.objects.filter(source=source)
    origins = stored.values_list("origins", flat=True).first()
    logins.save(source, given, has_moved=False)
    if origins is not None:
        stored.update(origins=origins)


def _destinations(source: ContentSource) -> set[str]:
    """Where the secrets of the source's login may be sent, or be sent through."""
    login = Login.objects.filter(source=source).first()
    if not (login and login.sealed_secrets):
        return set()
    return {*login.access().credentials.origins, *login.origins, login.proxy} - {""}


def _of_origins(new: ContentSource, was: Values, values: Values) -> list[str]:
    login = getattr(new, "login", None)
    if not (login and login.has_credentials):
        return []
    added = set(values["start_addresses"]) - set(was["start_addresses"])
    unserved = set(map(origin_of, added)) - login.access().credentials.origins
    told = f"The credentials are not sent to {_some(unserved)} until you save the Login tab."
    return [told] if unserved else []


def _of_deleted_secrets(was: Values, values: Values) -> list[str]:
    gone = sorted(secrets_in(was).keys() - secrets_in(values).keys())
    return [f"The stored {key} is deleted, and no undo can bring it back." for key in gone]


def _some(origins: set[str]) -> str:
    more = f" and {len(origins) - _MOST_ORIGINS:,} more" if len(origins) > _MOST_ORIGINS else ""
    return ", ".join(sorted(origins)[:_MOST_ORIGINS]) + more

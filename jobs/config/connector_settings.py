"""The values of the settings that a source's connector declares, with its secrets."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from jobs.config import kind_settings
from jobs.config.kind_settings import Declared
from jobs.config.values import (
    KEPT,
    Given,
    Problems,
    SecretValue,
    Values,
    invalid,
    masked,
    under,
    unknown_key,
)
from jobs.connectors import UninstalledConnector, kind_named, kinds
from jobs.connectors.common_settings import COMMON_SETTINGS, OTHER_KEYS
from jobs.fields import Address, Secret
from jobs.forms.stored_secrets import ask_again, destination
from jobs.models import ContentSource
from jobs.sealing import unsealed


class CleanSettings(NamedTuple):
    """`secrets`: all that the source is to have, or None if the stored ones stay untouched.

    `remarks`: a sentence for each key that was given and has no effect.
    """

    settings: Values
    secrets: dict[str, SecretValue] | None
    remarks: list[str]


def secrets_of(source: ContentSource) -> dict[str, str]:
    """Includes those that were stored as plain settings, before the kind declared them secret."""
    declared = kind_named(source.kind).settings
    plain = {n: v for n, v in source.settings.items() if v and isinstance(declared.get(n), Secret)}
    return plain | (unsealed(source.sealed_secrets) or {})


def describe(source: ContentSource) -> Values:
    kind, secrets = kind_named(source.kind), secrets_of(source)
    if kind is UninstalledConnector:
        hidden = {name: SecretValue(secret) for name, secret in secrets.items()}
        return dict(sorted((source.settings | hidden).items()))
    values = kind_settings.describe(kind.settings, source.settings, secrets)
    # A field may store its text in another form than the one that people type.
    texts = {name: value for name, value in values.items() if isinstance(value, str)}
    return values | {name: kind.settings[name].prepare_value(text) for name, text in texts.items()}


def flattened(given: Given) -> Given:
    """A kind's settings may stand under `settings`, as well as beside the other keys.

    Raises Invalid.
    """
    if "settings" not in given:
        return given
    others, problems = dict(given), Problems()
    if not isinstance(nested := others.pop("settings"), Mapping):
        raise invalid("settings", "Give keys with their values, such as user: crawler.")
    known = [name for kind in kinds().values() for name in kind.settings]
    with under("settings"):
        for key in nested:
            if key not in known:
                problems.add(key, unknown_key(key, known))
            elif key in others:
                problems.add(key, "It is also given outside settings. Give it once.")
        problems.raise_if_any()
    return others | dict(nested)


def clean(
    source: ContentSource, kind: str, given: Given, saved: Collection[str], starts: Collection[str]
) -> CleanSettings:
    """Takes the keys of `given` that are not common to all sources. Raises Invalid.

    `saved` and `starts` are the start addresses before and after the edit.
    """
    given = {k: v for k, v in given.items() if k not in COMMON_SETTINGS and k not in OTHER_KEYS}
    declared, problems = kind_named(kind).settings, Problems()
    is_same_kind = source.pk is not None and kind == source.kind
    old = source if is_same_kind else ContentSource(kind=kind)
    if kind_named(kind) is UninstalledConnector:
        _refuse_changes(describe(old), given, problems)
        problems.raise_if_any()
        return CleanSettings(old.settings, None, [])

    remarks = _remarks_on_other_keys(kind, given, problems)
    stored = secrets_of(old)
    settings = {name: value for name, value in old.settings.items() if name not in stored}
    kept = {name: secret for name, secret in stored.items() if given.get(name, KEPT) == KEPT}
    secrets = dict(kept)
    for name, field in declared.items():
        if name in kept or (name in settings and name not in given):
            continue
        default = kind_settings.default_of(field)
        with problems.under(name):
            is_given = name in given and not (isinstance(field, Secret) and given[name] == KEPT)
            value = kind_settings.typed(field, given[name]) if is_given else default
            value = kind_settings.cleaned(field, value)
            if isinstance(field, Secret):
                secrets |= {name: value} if value else {}
            # Storing a default that is in force anyway could make a needless full crawl due.
            elif name in settings or value != default or not is_same_kind:
                settings[name] = value

    if not problems:
        connector = kind_named(kind)(settings | secrets)
        for name, told in connector.problems_with(connector.values).items():
            problems.add(name, told)
    if kind_named(kind).address_setting:
        problems.raise_if_any()
        starts = [kind_named(kind).start_for(settings)]
    before = _destinations(declared, old.settings | stored, saved)
    has_moved = not _destinations(declared, settings | secrets, starts) <= before
    for name in kept.keys() & declared.keys() if has_moved else ():
        problems.add(name, ask_again(declared[name]))
    problems.raise_if_any()
    if is_same_kind and not has_moved and secrets == (unsealed(old.sealed_secrets) or {}):
        return CleanSettings(settings, None, remarks)
    hidden = {n: SecretValue(v) for n, v in secrets.items() if n in declared or not has_moved}
    return CleanSettings(settings, hidden, remarks)


def _destinations(declared: Declared, values: Values, starts: Iterable[str]) -> set[str]:
    """The servers that a source with these values may send its secrets to."""
    fields = {name: field for name, field in declared.items() if isinstance(field, Address)}
    addresses = [
        values.get(name, field.initial) or field.if_empty for name, field in fields.items()
    ]
    return {destination(address) for address in (*starts, *addresses) if address}


def _refuse_changes(described: Values, given: Given, problems: Problems) -> None:
    """Without its connector, nothing can check a new value. The source's own dump is accepted."""
    shown = masked(described)
    for key, value in given.items():
        stored = described.get(key)
        same = (shown.get(key), stored.value if isinstance(stored, SecretValue) else stored)
        if key not in described or _as_text(value) not in map(_as_text, same):
            problems.add(key, f"It cannot be changed. {UninstalledConnector.PROBLEM}")


def _as_text(value: Any) -> Any:
    """As a YAML file gives it, which is as text."""
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    return str(value).lower() if isinstance(value, bool) else str(value)


def _remarks_on_other_keys(kind: str, given: Mapping[str, Any], problems: Problems) -> list[str]:
    """Older files give every source the keys of all kinds, so another kind's key is no error."""
    own, remarks = kind_named(kind).settings, []
    for key in (key for key in given if key not in own):
        fields = [other.settings[key] for other in kinds().values() if key in other.settings]
        if not fields:
            problems.add(key, unknown_key(key, [*COMMON_SETTINGS, *OTHER_KEYS, *own]))
        elif not any(kind_settings.is_default(field, given[key]) for field in fields):
            remarks.append(f"{key} has no effect on a source of the kind {kind}, and is not saved.")
    return remarks

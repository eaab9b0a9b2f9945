"""A source's `audience` and `readers`: as they are typed, as they are stored, and what follows.

A reader is typed as `group:NAME` or `person:NAME`. A dump writes a person as `person:NAME#ID`, so
that a file never admits someone who has taken the name of a removed person.
"""

import re
from collections.abc import Collection, Sequence

from django.contrib.auth.models import User

from jobs.config.values import Given, Invalid, Problem, Problems, Values
from jobs.connectors import kind_named
from jobs.engine.access import audiences, identity_names
from jobs.models import ContentSource
from jobs.policy.access import identities
from jobs.policy.access.audience import Audience
from jobs.policy.logins.credentials import Method
from jobs.sealing import unsealed

_MOST_READERS = 1000
_STAYS_RESTRICTED = (
    "Only administrators find its documents, since it was restricted before. To change that, "
    "choose its audience."
)
_READER = re.compile(r"(?:(group|person)\s*:\s*)?(.*)", re.IGNORECASE)
# A user name itself may end in a space, a # and a number.
_WITH_ID = re.compile(r"(.*?)(?:(?<! )#([0-9]{1,18}))?$")


def describe(source: ContentSource) -> Values:
    return {"readers": identity_names.as_typed(source.readers, with_ids=True)}


def clean(
    stored: ContentSource, kind: str, columns: Values, has_secrets: bool, problems: Problems
) -> Values:
    """The two columns, as far as they are to be written. In `columns`, readers are as typed."""
    has_permissions = kind_named(kind).traits.has_permissions
    audience = columns.get("audience", stored.audience)
    if "audience" not in columns:
        reads_more = kind != stored.kind or (has_secrets and not stored.has_credentials)
        if audience == Audience.EVERYONE and reads_more:
            audience = ""
        elif audience == Audience.PERMISSIONS and not has_permissions:
            audience = Audience.ADMINISTRATORS.value
    elif audience == Audience.PERMISSIONS and not has_permissions:
        problems.add("audience", f"A source of the kind {kind} has no permissions of its own.")

    found = {"audience": audience} if "audience" in columns or audience != stored.audience else {}
    with problems.under("readers"):
        readers = _readers(stored, audience, columns.get("readers"))
        found |= {"readers": readers} if found or "readers" in columns else {}
    return found


def _readers(stored: ContentSource, audience: str, typed: Sequence[str] | None) -> list[str]:
    if audience != Audience.CHOSEN:
        if typed:
            raise _refusal("They count only with the audience “chosen”.")
        return []
    removed = identity_names.removed_people(stored.readers)
    present = set(stored.readers) - removed
    readers = present if typed is None else identities_typed(typed, removed)
    if readers == present and stored.audience == Audience.CHOSEN:
        return list(stored.readers)  # a new list would have every document sent again
    if not readers:
        raise _refusal("Name a group or a person, or make the source for administrators only.")
    return sorted(readers)


def identities_typed(typed: Sequence[str], removed: Collection[str]) -> set[str]:
    if len(typed) > _MOST_READERS:
        raise _refusal(f"Name at most {_MOST_READERS:,}. A group can hold any number of people.")
    found, problems = set(), Problems()
    for text in typed:
        with problems.under():
            found.add(_identity(text, removed))
    problems.raise_if_any()
    return found.difference(removed)


def _identity(text: str, removed: Collection[str]) -> str:
    prefix, name = _READER.findall(text)[0]
    if prefix.lower() == "person":
        return _person(name, removed)
    if not name:
        raise _refusal(f"“{text}” lacks the group’s name.")
    if not prefix and name.partition(":")[0].lower() in ("unix", "uid", "gid", "sid", "user"):
        raise _refusal(f"“{text}” is neither group:NAME nor person:NAME.")
    if not prefix and User.objects.filter(username__iexact=name).exists():
        raise _refusal(f"A person has the name “{name}”. Write person:{name} or group:{name}.")
    return identities.group(name)


def _person(text: str, removed: Collection[str]) -> str:
    name, number = _WITH_ID.findall(text)[0]
    if number and identities.person(int(number)) in removed:
        return identities.person(int(number))
    if (user := User.objects.filter(username=name).first()) is None:
        raise _refusal(f"Nobody has the user name “{name}”. System, People lists them all.")
    if number and int(number) != user.pk:
        raise _refusal(
            f"“{text}” is not the {name} who is here now. If you mean them, drop the #{number}."
        )
    return identities.person(user.pk)


def _refusal(message: str) -> Invalid:
    return Invalid(Problem((), message))


def as_stored(source: ContentSource) -> ContentSource:
    """A copy with its login, which later edits leave alone."""
    rows = ContentSource.objects.select_related("login")
    return rows.get(pk=source.pk) if source.pk else ContentSource()


def ask_again(before: ContentSource) -> None:
    """For use inside `sources.editing`, after a login was saved with no word on the audience.

    Whoever chose everyone did so for what the earlier credentials, or a stranger, can read.
    """
    if credentials_of(as_stored(before)) - credentials_of(before):
        ContentSource.objects.filter(pk=before.pk, audience=Audience.EVERYONE).update(audience="")


def credentials_of(source: ContentSource) -> set[str]:
    """Names each thing for which the source may show more. A new password is no new thing."""
    names = {"any"} if source.has_credentials else set()
    if login := getattr(source, "login", None):
        secrets = unsealed(login.sealed_secrets) or {}
        names |= {f"{kind} {n}" for kind in ("headers", "cookies") for n in secrets.get(kind, ())}
        names |= {"certificate"} if secrets.get("certificate") else set()
        names |= set() if login.method == Method.NONE else {f"account {login.user}"}
    return names


def remarks(before: ContentSource, source: ContentSource, given: Given) -> list[str]:
    """What an edit means for who finds the documents, where that may be unexpected."""
    after, told = as_stored(source), []
    if audiences.awaits_a_choice(after):
        told += [] if audiences.awaits_a_choice(before) else [audiences.UNCHOSEN]
    elif after.audience == Audience.EVERYONE:
        if credentials_of(after) - credentials_of(before):
            told.append("Everyone who may search finds all that its credentials can read.")
    elif after.audience != given.get("audience", before.audience):
        reset = f"Its audience is now the default: {audiences.label_of(after).lower()}."
        told.append(_STAYS_RESTRICTED if after.audience else reset)
    return told + remarks_on_groups(set(after.readers) - set(before.readers))


def remarks_on_groups(added: Collection[str]) -> list[str]:
    """A group that nobody is in may be mistyped."""
    groups = {name for kind, name in map(identities.parts, added) if kind == "group"}
    unheld = sorted(groups - identity_names.held_groups()) if groups else []
    return [f"Nobody is known to be in the group “{name}” yet." for name in unheld]

"""Identities as people know them: accounts and groups by name."""

import contextlib
import grp
import pwd
import re
from collections.abc import Collection, Iterable
from itertools import chain

from django.contrib.auth.models import User

from jobs.engine.people import company_names
from jobs.models import Assignment, CompanyAccount, ContentSource
from jobs.policy.access import identities
from jobs.policy.access.well_known import name_of_sid
from jobs.store import db_clock

_MOST_SUGGESTED = 2000
# DOMAIN\NAME, or a DN that begins with the name.
_GROUP_ALIAS = re.compile(r"group:(?:[^\\=]+\\(.+)|\w+=([^,]+),.+)")


def user_names(held: Iterable[str]) -> dict[str, str]:
    """By identity, the user names of the people among them who still exist."""
    ids = [int(value) for kind, value in map(identities.parts, held) if kind == "person"]
    rows = User.objects.filter(pk__in=ids).values_list("pk", "username")
    return {identities.person(pk): name for pk, name in rows}


def removed_people(held: Collection[str]) -> set[str]:
    people = {identity for identity in held if identities.parts(identity)[0] == "person"}
    return people - user_names(people).keys()


def as_typed(readers: Collection[str], with_ids: bool = False) -> list[str]:
    """A source's readers as `group:NAME` and `person:NAME`. Removed people are left out."""
    return sorted(typed_forms(readers, with_ids).values())


def typed_forms(held: Collection[str], with_ids: bool) -> dict[str, str]:
    """`as_typed`, by identity."""
    typed = {identity: identity for identity in held if identities.parts(identity)[0] != "person"}
    for identity, name in user_names(held).items():
        typed[identity] = f"person:{name}" + (
            f"#{identities.parts(identity)[1]}" if with_ids else ""
        )
    return typed


def names_of(held: Collection[str]) -> dict[str, str]:
    """By identity, words that fit into a sentence, such as "the Unix group staff (50)"."""
    known = user_names(held) | _from_the_directory(held)
    return {identity: known.get(identity) or _name_of(identity) for identity in held}


def _from_the_directory(held: Collection[str]) -> dict[str, str]:
    sids = [value for kind, value in map(identities.parts, held) if kind == "sid"]
    if not (unnamed := [sid for sid in sids if not name_of_sid(sid)]):
        return {}
    names = company_names.names_of_sids(unnamed, db_clock.now())
    return {identities.sid(sid): f"{name} ({sid})" for sid, name in names.items()}


def _name_of(identity: str) -> str:
    match identities.parts(identity):
        case "person", _:
            return "a removed person"
        case "group", name:
            return f"the group {name}"
        case "name", name:
            return f"the person named {name}"
        case "unix", _:
            return "any other Unix account"
        case "uid", number:
            with contextlib.suppress(KeyError):
                return f"the Unix account {pwd.getpwuid(int(number)).pw_name} ({number})"
            return f"the Unix account {number}"
        case "gid", number:
            with contextlib.suppress(KeyError):
                return f"the Unix group {grp.getgrgid(int(number)).gr_name} ({number})"
            return f"the Unix group {number}"
        case "own", sid:
            return f"the account itself ({sid})"
        case "sid", sid:
            return f"{name} ({sid})" if (name := name_of_sid(sid)) else sid
    return identity


def held_groups() -> set[str]:
    """The names of the groups that somebody is known to be in."""
    assigned = chain.from_iterable(Assignment.objects.values_list("groups", flat=True))
    lists = chain(
        Assignment.objects.values_list("directory_identities", flat=True),
        CompanyAccount.objects.values_list("identities", flat=True).iterator(),
    )
    held = map(identities.parts, set(chain.from_iterable(lists)))
    return {*assigned, *(name for kind, name in held if kind == "group")}


def without_aliases(held: Collection[str]) -> set[str]:
    """For showing: leaves out the longer spellings of the groups that are among them by name."""
    matches = filter(None, map(_GROUP_ALIAS.fullmatch, held))
    return set(held) - {m[0] for m in matches if identities.group(m[1] or m[2]) in held}


def known_groups() -> list[str]:
    """Those that somebody is in, or that an audience names."""
    audiences = ContentSource.objects.values_list("readers", flat=True)
    held = without_aliases(set(map(identities.group, held_groups())))
    known = map(identities.parts, held.union(*audiences))
    return sorted(name for kind, name in known if kind == "group")


def known_readers() -> list[str]:
    """Suggestions for an audience, as they are typed."""
    people = User.objects.filter(is_active=True).order_by("username")
    names = people.values_list("username", flat=True)[:_MOST_SUGGESTED]
    groups = known_groups()[:_MOST_SUGGESTED]
    return [*map(identities.group, groups), *(f"person:{name}" for name in names)]

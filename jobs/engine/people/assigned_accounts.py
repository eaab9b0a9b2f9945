"""The directory account that an administrator assigns to a person, and keeping it current."""

from datetime import datetime
from typing import Any

from jobs.engine.people import company_names, company_refresh
from jobs.engine.people.company_services import Services, is_paused, noting
from jobs.models import Assignment
from jobs.policy.access.identities import Reader
from jobs.policy.access.memberships import HOLDS_FOR, Membership, NoAnswer


def assign(assigned: Assignment, name: str, now: datetime) -> None:
    """Sets the fields, and does not save. An empty name takes the account away. Raises NoAnswer."""
    membership = company_names.in_directory(name, now) if name else Membership("", "")
    if membership is None:
        raise NoAnswer(f"The directory has no account “{name}”.")
    if membership.barred:
        raise NoAnswer(membership.barred)
    assigned.directory_account, assigned.directory_key = membership.name, membership.key
    for field, value in _answer(membership, now).items():
        setattr(assigned, field, value)


def reader_of(assigned: Assignment, now: datetime) -> Reader:
    """The directory's last answer holds as long as it does for those who sign in with it."""
    age = abs(now - assigned.confirmed_at) if assigned.confirmed_at else None
    last = Reader(frozenset(assigned.directory_identities), doubt=assigned.directory_doubt)
    if age is not None and age < company_refresh.IN_A_REQUEST_AFTER:
        return last
    try:
        membership = _ask(assigned.directory_key, now)
    except NoAnswer:
        if age is not None and age <= HOLDS_FOR:
            return last
        # The directory's error may name its servers, and the person is shown this doubt.
        return Reader(doubt=f"The groups of {assigned.directory_account} cannot be asked for now.")
    answer = _answer(membership, now)
    Assignment.objects.filter(pk=assigned.pk, directory_key=assigned.directory_key).update(**answer)
    return Reader(frozenset(answer["directory_identities"]), doubt=answer["directory_doubt"])


def _ask(key: str, now: datetime) -> Membership:
    with Services(now) as services:
        if is_paused(services.directory, now):
            raise NoAnswer(services.directory.error)
        with noting(services.directory, now):
            return services.by_key(key)


def _answer(membership: Membership, now: datetime) -> dict[str, Any]:
    doubt = membership.barred or membership.doubt
    return {
        "directory_identities": [] if doubt else sorted(membership.identities),
        "directory_doubt": f"The assigned directory account does not count. {doubt}"
        if doubt
        else "",
        "confirmed_at": now,
    }

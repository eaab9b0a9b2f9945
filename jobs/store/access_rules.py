"""Storing each distinct access rule once, and finding the rules that a person passes."""

from collections.abc import Collection, Iterable
from functools import lru_cache

from jobs.models import StoredAccessRule
from jobs.policy.access.rules import OPEN, AccessRule
from jobs.store import bulk

# A rule's id is its hash, so what is cached by id never goes out of date.
_read: dict[int, AccessRule] = {OPEN: AccessRule()}


def save(rules: Iterable[AccessRule]) -> None:
    # Sorted, so that two jobs that add the same rules cannot deadlock.
    by_id = {rule.id: rule for rule in rules if rule.id != OPEN}
    rows = [(pk, by_id[pk].lists, by_id[pk].problem) for pk in sorted(by_id)]
    bulk.insert(StoredAccessRule, ["id", "lists", "problem"], rows, "(id) DO NOTHING")


def by_id(ids: Collection[int]) -> dict[int, AccessRule]:
    """Leaves out the ids that name no rule, such as UNREAD."""
    if unknown := [pk for pk in ids if pk > OPEN and pk not in _read]:
        _read.update(
            (row.pk, row.rule) for row in StoredAccessRule.objects.filter(id__among=unknown)
        )
    return {pk: _read[pk] for pk in ids if pk in _read}


def passed_by(identities: frozenset[str]) -> frozenset[int]:
    """The ids of the rules that let in someone with these identities."""
    (checksum,) = bulk.query("SELECT count(*), sum(id %% 4294967291) FROM jobs_storedaccessrule")
    return _passed_by(identities, checksum)


@lru_cache(maxsize=256)
def _passed_by(identities: frozenset[str], checksum: object) -> frozenset[int]:
    rules = by_id([OPEN, *StoredAccessRule.objects.values_list("id", flat=True)])
    return frozenset(pk for pk, rule in rules.items() if rule.admits(identities))

"""Which documents one reader may see. Every screen, route and search trims through this module."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from django.db.models import Q

from jobs.connectors import kind_named
from jobs.models import ContentSource, Login
from jobs.models.content_source import has_own_credentials
from jobs.policy.access.audience import EVERYONE_KEY, Audience, SourceAudience, in_force, key_of
from jobs.policy.access.identities import Reader
from jobs.policy.access.rules import OPEN, REFUSED
from jobs.store import access_rules, bulk


def audiences() -> dict[int, SourceAudience]:
    """The audience in force, by job id. It makes no model of a source, as most requests ask."""
    logins = Login.objects.filter(source__audience="").only("source", "method", "sealed_secrets")
    with_login = {login.source_id for login in logins if login.has_credentials}
    rows = (
        ContentSource.objects.filter(job__isnull=False)
        .order_by()
        .values_list("pk", "job__id", "kind", "audience", "readers", "settings", "sealed_secrets")
    )
    return {
        job_id: in_force(
            audience,
            readers,
            kind_named(kind).traits.has_permissions,
            pk in with_login or has_own_credentials(kind, settings, secrets),
        )
        for pk, job_id, kind, audience, readers, settings, secrets in rows
    }


class Visibility:
    """Make one for each request. It reads the database only when it is asked something."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader

    @cached_property
    def _audiences(self) -> dict[int, SourceAudience]:
        return audiences()

    @cached_property
    def whole_jobs(self) -> frozenset[int]:
        """The jobs whose audience the reader is in. Only their refused documents are withheld."""
        rules = ((audience, audience.rule) for audience in set(self._audiences.values()))
        passed = {one for one, rule in rules if rule and rule.admits(self.reader.identities)}
        return frozenset(pk for pk, audience in self._audiences.items() if audience in passed)

    @cached_property
    def ruled_jobs(self) -> frozenset[int]:
        """The jobs in which each document's own rule decides."""
        found = self._audiences.items()
        return frozenset(pk for pk, audience in found if audience.kind == Audience.PERMISSIONS)

    @cached_property
    def rule_ids(self) -> frozenset[int]:
        return access_rules.passed_by(self.reader.identities) if self.ruled_jobs else frozenset()

    @property
    def access_keys(self) -> list[str] | None:
        """The values of `access` that the reader may find in an output. None: all, or no value."""
        if self.reader.sees_everything:
            return None
        of_jobs = (self._audiences[pk].access_key(OPEN) for pk in self.whole_jobs)
        return sorted({EVERYONE_KEY, *of_jobs, *map(key_of, self.rule_ids)})

    def allows(self, job_id: int, rule_id: int) -> bool:
        return bool(self.allowed([(0, job_id, rule_id)]))

    def allowed(self, rows: Sequence[tuple[int, int, int]]) -> list[int]:
        """Of rows of an id, a job's id and a rule's id, the ids that the reader may see."""
        if self.reader.sees_everything:
            return [pk for pk, *_ in rows]
        ruled, whole = self.ruled_jobs, self.whole_jobs
        rules = access_rules.by_id({rule for _, job, rule in rows if job in ruled})
        passed = {pk for pk, rule in rules.items() if rule.admits(self.reader.identities)}
        return [
            pk
            for pk, job, rule in rows
            if (rule in passed if job in ruled else job in whole and rule != REFUSED)
        ]

    def condition(self, document: str = "") -> Q:
        """A filter for documents or, given a relation's name such as "child", for other rows."""
        if self.reader.sees_everything:
            return Q()
        job, rule = (f"{document}__{name}".lstrip("_") for name in ("job_id", "rule_id"))
        whole = Q((f"{job}__among", self.whole_jobs)) & ~Q((rule, REFUSED))
        return whole | Q((f"{job}__among", self.ruled_jobs), (f"{rule}__among", self.rule_ids))

    def sql(self, table: str) -> tuple[str, list[Any]]:
        """The same filter, with its parameters, for a table that has `job_id` and `rule_id`."""
        if self.reader.sees_everything:
            return "TRUE", []
        job, rule = f"{table}.job_id", f"{table}.rule_id"
        return (
            f"(({bulk.among(job)} AND {rule} != {REFUSED}) "
            f"OR ({bulk.among(job)} AND {bulk.among(rule)}))",
            [bulk.numbers(ids) for ids in (self.whole_jobs, self.ruled_jobs, self.rule_ids)],
        )

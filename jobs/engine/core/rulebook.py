"""The rulebook: all quotas and host rules, and how an edit reaches the running turns."""

import contextlib
import uuid
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache, partial
from typing import NamedTuple

from django.db import transaction

from jobs.connectors import unpaced_prefixes
from jobs.engine.core.unit_of_work import working_on
from jobs.models import HostQueue, HostRule, Job, Quota, RulebookState
from jobs.policy.politeness.host_rules import PaceRule, rule_for
from jobs.policy.politeness.quotas import Line, QuotaIndex
from jobs.store import prepared


class Rulebook(NamedTuple):
    revision: uuid.UUID | None
    quotas: QuotaIndex
    rules: list[PaceRule]

    def rule_for(self, origin: str) -> PaceRule | None:
        is_paced = self.rules and not origin.startswith(unpaced_prefixes())
        return rule_for(self.rules, origin) if is_paced else None


_revisions = prepared.rows(lambda: RulebookState.objects.values_list("revision"))


def current() -> Rulebook:
    return _read(next((revision for (revision,) in _revisions()), None))


@lru_cache(maxsize=1)
def _read(revision: uuid.UUID | None) -> Rulebook:
    """Reading rows newer than `revision` is harmless: the next revision reads them again."""
    if revision is None:
        return Rulebook(None, QuotaIndex(()), [])
    lines = map(Line._make, Quota.objects.values_list(*Line._fields))
    rules = [row.as_rule(number) for number, row in enumerate(HostRule.objects.all(), 1)]
    return Rulebook(revision, QuotaIndex(lines, unpaced_prefixes()), rules)


@contextlib.contextmanager
def changing(now: datetime) -> Iterator[RulebookState]:
    """Wraps an edit of quotas, host rules or a host, and tells running jobs of it afterwards."""
    with transaction.atomic():
        yield (state := lock())
        state.revision = uuid.uuid4()
        state.save()
    wake_all(now)
    if transaction.get_connection().in_atomic_block:
        transaction.on_commit(partial(wake_all, now))


def lock() -> RulebookState:
    """Locks the rulebook. To avoid deadlocks, take this lock before any job's lock."""
    return RulebookState.objects.select_for_update().get_or_create(pk=1)[0]


def wake_all(now: datetime) -> None:
    """Makes every waiting host queue due, so that turns apply the new rules to it.

    An edit calls this after its commit, and a turn calls it when it notices the edit. One of the
    two calls therefore ends any wait that was written under the old rules.
    """
    resting = HostQueue.objects.filter(due_at__gt=now)
    for job_id in sorted(set(resting.values_list("job", flat=True))):
        with contextlib.suppress(Job.DoesNotExist), working_on(job_id, now):
            resting.filter(job_id=job_id).update(due_at=now, waits_for="")

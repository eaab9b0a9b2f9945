"""Indexed documents that no longer belong in the index, and why."""

from collections.abc import Collection, Mapping
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from django.db.models import Case, Count, Max, Q, QuerySet, Value, When

from jobs.models import Document, Removal
from jobs.models.document import State
from jobs.policy.common.job_states import JobState
from jobs.policy.content.results import Answer
from jobs.policy.scope.crawl_rules import Action
from jobs.store import documents, prepared


class RemovalCause(NamedTuple):
    label: str
    condition: Q


# A document's cause is the first whose condition it meets.
CAUSES = {
    "excluded": RemovalCause(
        "Excluded by a crawl rule or the crawl settings", Q(verdict=Action.EXCLUDE)
    ),
    "not_found": RemovalCause(
        "They answer with the site’s “not found” page", Q(not_found_key__isnull=False)
    ),
    "gone": RemovalCause("The server answers 404 or 410", Q(answer=Answer.GONE)),
    "disallowed": RemovalCause(
        "Disallowed by robots.txt or a quota line", Q(answer=Answer.DISALLOWED)
    ),
    "noindex": RemovalCause("Marked noindex", Q(answer=Answer.NOINDEX)),
    "redirect": RemovalCause("Became a redirect", Q(answer=Answer.REDIRECT)),
    "given_up": RemovalCause("Failed for longer than allowed", Q(answer=Answer.GIVEN_UP)),
    "other_type": RemovalCause("No longer of a listed file type", ~Q(answer=Answer.PAGE)),
    "unreachable": RemovalCause("No page in scope links to them", Q(depth=None)),
    "too_far": RemovalCause("Beyond a hop limit", Q(in_scope=False)),
    "follow": RemovalCause("A crawl rule only follows their links", Q(verdict=Action.FOLLOW)),
    "duplicate": RemovalCause("Became copies of another page", Q(copy_of__isnull=False)),
}
_CAUSE = Case(*(When(cause.condition, then=Value(name)) for name, cause in CAUSES.items()))
INDEXABLE = Q(in_scope=True, answer=Answer.PAGE, verdict=Action.INCLUDE)
BELONGS = INDEXABLE & Q(copy_of=None)
# Documents that are out of scope only for lack of a link, which an unread page may supply.
MAY_RETURN = Q(in_scope=False) & ~Q(verdict=Action.EXCLUDE)


def held(job_id: int) -> QuerySet[Document]:
    return documents.of_job(job_id).filter(state=State.HELD)


def held_for(job_id: int, causes: Collection[str]) -> QuerySet[Document]:
    return held(job_id).alias(cause=_CAUSE).filter(cause__in=causes)


def approved(job_id: int, shown: Mapping[str, int]) -> QuerySet[Document]:
    """The held documents that an approval covers. `shown`: the last `held_stamp` by cause."""
    covered = (Q(cause=cause, held_stamp__lte=stamp) for cause, stamp in shown.items())
    return held(job_id).alias(cause=_CAUSE).filter(reduce(or_, covered))


def booked() -> QuerySet[Removal]:
    """The edits and approvals that have removed something, the newest first."""
    return Removal.objects.filter(removed__gt=0).exclude(job__state=JobState.DELETING)


@prepared.rows
def _held_by_cause(job_id: int) -> QuerySet[Any]:
    by_cause = held(job_id).exclude(BELONGS).annotate(cause=_CAUSE).values_list("cause")
    return by_cause.annotate(count=Count("*"), last=Max("held_stamp"))


def census_of_held(job_id: int) -> dict[str, object]:
    """How many are held for each cause, and the last `held_stamp` among them."""
    rows = _held_by_cause(job_id)
    return {
        "held": {cause: count for cause, count, _ in rows},
        "held_stamp": max((last for _, _, last in rows), default=0),
    }

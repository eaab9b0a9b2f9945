"""Indexed documents that no longer belong in the index, and why."""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Case, Count, Q, QuerySet, Value, When

from jobs.models import Document
from jobs.models.document import State
from jobs.policy.results import Answer
from jobs.policy.scope import Action
from jobs.store import documents


class Cause(NamedTuple):
    label: str
    condition: Q


# The first that holds is a document's cause.
CAUSES = {
    "excluded": Cause("Excluded by a crawl rule or the crawl settings", Q(verdict=Action.EXCLUDE)),
    "gone": Cause("The server answers 404 or 410", Q(answer=Answer.GONE)),
    "disallowed": Cause("Disallowed by robots.txt or a quota line", Q(answer=Answer.DISALLOWED)),
    "noindex": Cause("Marked noindex", Q(answer=Answer.NOINDEX)),
    "redirect": Cause("Became a redirect", Q(answer=Answer.REDIRECT)),
    "given_up": Cause("Failed for longer than allowed", Q(answer=Answer.GIVEN_UP)),
    "other_type": Cause("No longer of a listed file type", ~Q(answer=Answer.PAGE)),
    "unreachable": Cause("No page in scope links to them", Q(depth=None)),
    "too_far": Cause("Beyond a hop limit", Q(in_scope=False)),
    "follow": Cause("A crawl rule only follows their links", Q(verdict=Action.FOLLOW)),
    "duplicate": Cause("A canonical page stands for them", Q(duplicate=True)),
}
_CAUSE = Case(*(When(cause.condition, then=Value(name)) for name, cause in CAUSES.items()))
BELONGS = Q(in_scope=True, answer=Answer.PAGE, verdict=Action.INCLUDE, duplicate=False)
# Another page, which has yet to be read, may still link to these.
MAY_RETURN = Q(in_scope=False) & ~Q(verdict=Action.EXCLUDE)


def held(job_id: int) -> QuerySet[Document]:
    return documents.of_job(job_id).filter(state=State.HELD)


def held_for(job_id: int, causes: Collection[str]) -> QuerySet[Document]:
    return held(job_id).alias(cause=_CAUSE).filter(cause__in=causes)


def held_by_cause(job_id: int) -> dict[str, int]:
    counts = held(job_id).exclude(BELONGS).annotate(cause=_CAUSE).values_list("cause")
    return dict(counts.annotate(count=Count("*")))

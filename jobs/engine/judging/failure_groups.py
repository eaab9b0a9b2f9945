"""The groups of documents that fail for one cause."""

from django.db.models import Count, Q, QuerySet

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.models import Document, FailureGroup
from jobs.policy.judging.judge import SHARED_ANSWERS, FailureCause
from jobs.policy.judging.text_comparison import MOST_CHARACTERS, TextChange, Version


def begin(
    work: UnitOfWork,
    cause: FailureCause,
    reason: str,
    sample: TextChange,
    target: str = "",
    key: int | None = None,
) -> FailureGroup:
    return work.job.failure_groups.create(
        cause=cause,
        key=key,
        began_at=work.now,
        address=sample.address,
        reason=reason,
        target=target,
        before=_stored(sample.before),
        after=_stored(sample.after),
    )


def _stored(version: Version) -> dict[str, str]:
    names = ("title", "text", "link_text")
    return {name: getattr(version, name)[:MOST_CHARACTERS] for name in names}


def suspected() -> QuerySet[FailureGroup]:
    return FailureGroup.objects.filter(accepted=False, size__gt=0)


def recount(work: UnitOfWork) -> None:
    """Updates the groups' sizes, and deletes the empty ones.

    An accepted group of a shared answer stays, so that other documents may give that answer later.
    """
    if not (sizes := dict(work.job.failure_groups.values_list("id", "size"))):
        return
    work.flush()
    failing = Document.objects.filter(failure_group__among=sizes, in_scope=True)
    counted = dict(failing.values_list("failure_group").annotate(Count("id")))
    for pk, size in sizes.items():
        if counted.get(pk, 0) != size:
            FailureGroup.objects.filter(pk=pk).update(size=counted.get(pk, 0))
    stays = Q(accepted=True, cause__in=SHARED_ANSWERS)
    if ended := list(work.job.failure_groups.filter(~stays, size=0).values_list("id", flat=True)):
        left_scope = Document.objects.filter(failure_group__among=ended)
        left_scope.update(failure_group=None, doubted_since=None)
        FailureGroup.objects.filter(id__among=ended).delete()

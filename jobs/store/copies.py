"""Finding the pages of a job that have the same content."""

from collections.abc import Collection

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, When, Window
from django.db.models.functions import Length, RowNumber

from jobs.models import Document
from jobs.store import documents
from jobs.store.documents import DocumentFilter
from jobs.store.removals import INDEXABLE

# A choice is made among this many addresses of one content: those most likely to be chosen.
_MOST_CANDIDATES = 20


def pages(job_id: int) -> QuerySet[Document]:
    return documents.of_job(job_id).filter(INDEXABLE)


def has_a_twin(job_id: int, column: str = "content_key") -> Q:
    """Whether another page has the same value in this column."""
    others = pages(job_id).filter(Q((column, OuterRef(column)))).exclude(pk=OuterRef("pk"))
    return Q(Q((f"{column}__isnull", False)), Exists(others))


def is_an_unsettled_copy(job_id: int) -> Q:
    """Whether the page is a copy, unless it plainly has the content of an indexed original."""
    original = pages(job_id).filter(
        key=OuterRef("copy_of"), indexed=True, copy_of=None, rule_id=OuterRef("rule_id")
    )
    # Written as a sum, so that the database looks the original up by its key.
    is_equal = Exists(
        original.alias(same=F("content_key") + 0).filter(same=OuterRef("content_key"))
    )
    names_no_other = Q(points_to=None) | Q(points_to=F("copy_of"))
    return Q(copy_of__isnull=False) & ~Q(is_equal, names_no_other, indexed=False)


def candidates(job_id: int, column: str, keys: Collection[int]) -> QuerySet[Document]:
    """For each of these keys in `column`, the pages among which one is chosen."""
    standing = Case(When(failed_crawls=0, then=1), When(indexed=True, then=0), default=2)
    order = (standing, Case(When(depth=0, then=0), default=1), F("names_itself").desc())
    place = Window(
        RowNumber(),
        partition_by=(F(column), F("rule_id")),
        order_by=(*order, Length("address"), "address"),
    )
    found = pages(job_id).filter(Q((f"{column}__among", keys)))
    first = found.alias(place=place).filter(place__lte=_MOST_CANDIDATES)
    return Document.objects.filter(
        id__among=list(first.values_list("id", flat=True) if keys else ())
    )


def of(original: Document) -> QuerySet[Document]:
    """The copies that this document stands for."""
    return documents.of_job(original.job_id).filter(DocumentFilter(copy_of=original.key).condition)

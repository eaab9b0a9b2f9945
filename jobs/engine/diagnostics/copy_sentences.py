"""What Explain says of a page's canonical address and of its copies."""

from jobs.models import Document
from jobs.store import copies
from jobs.store.trimming import Trimming

UNDECIDED = "It may be a copy of another page. That is decided when the crawl applies its removals."
_MOST_NAMED = 5


def of_an_original(document: Document, named: Document | None) -> str:
    """`named` is the document at its canonical address, if that is known."""
    if document.points_to is None:
        return "It does not redirect, and is no copy."
    if named and named.copy_of == document.key:
        return "The canonical page that it names is a copy of it."
    if named and named.indexable and not (document.failed_crawls or named.failed_crawls):
        return f"Its canonical address is ignored, since that page differs from it: {named.address}"
    return "The canonical page that it names is not indexed in its place, so it stands for itself."


def of_its_copies(document: Document, visible: Trimming) -> str:
    found = visible.rows(copies.of(document), document.job_id)
    if not (named := list(found.order_by("id").values_list("address", flat=True)[:_MOST_NAMED])):
        return ""
    more = found.count() - len(named)
    rest = f" and {more:,} more" if more else ""
    return f"It is indexed in the place of {', '.join(named)}{rest}"

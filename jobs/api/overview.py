"""What has changed in a document or a crawl, and a source's map."""

from datetime import datetime
from typing import Annotated, Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from jobs.api.base import USUAL_LIMIT, Id, Limit, ResultPage, answers, router
from jobs.engine.overview import folder_counting, summaries
from jobs.models import Crawl, DocumentText
from jobs.policy.common.text import one_line
from jobs.policy.content.word_difference import RunKind
from jobs.store.folder_tree import FolderTree
from jobs.views.access import visible_to
from jobs.views.documents.last_change import last_change
from jobs.views.documents.visible_documents import document_or_404
from jobs.views.shared import job_or_404

routes = router("Changes and the map")


class ShownFolder(BaseModel):
    address: str
    known: int = Field(description="All addresses in the folder and in those below it.")
    indexed: int
    failed: int
    excluded: int
    copies: int
    has_subfolders: bool


class FolderPage(ResultPage[ShownFolder]):
    counted_at: datetime | None = Field(description="Null until the first count has ended.")
    is_behind: bool = Field(description="Documents have changed since, and are counted again.")


class ShownFigure(BaseModel):
    before: int | None
    after: int | None


class ShownFolderChange(BaseModel):
    address: str
    before: int
    after: int


class ShownComparison(BaseModel):
    at: datetime
    earlier_crawl: int | None = Field(description="A continuous crawl may name itself.")
    earlier_at: datetime | None
    figures: dict[str, ShownFigure] = Field(
        description="documents and errors. Unless the crawl is continuous, also added, changed, "
        "removed and seconds."
    )
    folders: list[ShownFolderChange] | None = Field(
        description="Those that grew or shrank most. Null if they are not counted, or if the "
        "token’s maker may not open all of the source’s documents."
    )


class ShownRun(BaseModel):
    kind: RunKind
    start: str
    folded: int = Field(description="How many words are left out between `start` and `end`.")
    end: str


class ShownChange(BaseModel):
    at: datetime
    added: int
    removed: int
    title: list[ShownRun]
    text: list[ShownRun]
    is_cut: bool = Field(description="The difference goes on beyond these runs.")


@routes.get("/sources/{source_id}/map", response=answers(FolderPage))
def list_folders(
    request: HttpRequest,
    source_id: Id,
    folder: Annotated[str, Query(description="An item’s `address`. Empty: list the hosts.")] = "",
    cursor: Annotated[str, Query(description="The `next` of the page before.")] = "",
    limit: Limit = USUAL_LIMIT,
) -> Any:
    """The subfolders of a folder, by name. Documents that the token may not read do not count."""
    job = job_or_404(source_id)
    tree, standing = FolderTree(job.pk, visible_to(request)), folder_counting.standing_of(job)
    found, following = tree.subfolders(one_line(folder), limit, one_line(cursor))
    items = [branch._asdict() for branch in found]
    return {"items": items, "next": following or None, **standing._asdict()}


@routes.get("/crawls/{crawl_id}/comparison", response=answers(ShownComparison))
def compare_crawl(request: HttpRequest, crawl_id: Id) -> Any:
    """The crawl beside the one before it."""
    crawl = get_object_or_404(Crawl, pk=crawl_id)
    job_or_404(crawl.job.source_id)
    if (found := summaries.compare(crawl, visible_to(request))) is None:
        raise HttpError(404, "That crawl is under way, was replaced, or checked chosen documents.")
    return {
        "at": found.summary.at,
        "earlier_crawl": found.earlier and found.earlier.crawl_id,
        "earlier_at": found.earlier and found.earlier.at,
        "figures": {figure.name: figure._asdict() for figure in found.figures},
        "folders": found.folders and [change._asdict() for change in found.folders],
    }


@routes.get("/documents/{document_id}/change", response=answers(ShownChange | None))
def get_last_change(request: HttpRequest, document_id: Id) -> Any:
    """Its last change in words, or null. Only administrators get the removed words."""
    document = document_or_404(request, document_id)
    if not (change := last_change(request, DocumentText.objects.filter(pk=document.pk).first())):
        return None
    runs = {name: [r._asdict() for r in getattr(change, name).runs] for name in ("title", "text")}
    counts = {"added": change.added, "removed": change.removed}
    return {"at": change.at, "is_cut": change.text.is_cut, **counts, **runs}

"""The tool `search`."""

import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from jobs.api.assistants.tools import AssistantTool, Line, ToolArguments, ToolRefusal
from jobs.engine.search.answers import Order, Question
from jobs.engine.search.searching import search
from jobs.policy.content.properties import PropertyType
from jobs.policy.content.typed_values import UnreadableValue
from jobs.policy.search.filters import PropertyFilter, filter_for
from jobs.policy.search.query import QueryError
from jobs.store.search.facets import SOURCE
from jobs.store.search.hits import SearchHit
from jobs.store.search.ranking import MOST_HITS
from jobs.store.trimming import Trimming

_MOST_NAMED = 50
_Names = Annotated[list[Line], Field(max_length=_MOST_NAMED)]


class SearchArguments(ToolArguments):
    query: Line = Field(
        "",
        description='Words or a question. Also "an exact phrase", one OR another, prefix* and '
        "-without. It may be empty if a filter is given.",
    )
    sources: _Names = Field([], description="Only in these content sources, by name.")
    types: _Names = Field([], description="Only these file types, such as html, pdf or docx.")
    date_from: datetime.date | None = Field(None, description="Only documents dated then or later.")
    date_to: datetime.date | None = Field(None, description="Only documents dated then or earlier.")
    order: Order = Order.RELEVANCE
    limit: int = Field(10, ge=1, le=25)
    offset: int = Field(0, ge=0, lt=MOST_HITS, description="The `next_offset` of an earlier call.")


class FoundDocument(BaseModel):
    document: int = Field(description="Its id, for read_document.")
    title: str
    link: str = Field(description="Its address, which leads to the section or page that matched.")
    source: str
    type: str
    date: datetime.date | None = None
    section: str = Field("", description="The heading of the section that matched.")
    page: int | None = Field(None, description="The page of a PDF that matched.")
    snippet: str
    missing_words: list[str] = Field([], description="Words of the query that it does not hold.")


class Recommendation(BaseModel):
    document: int | None = Field(None, description="Its id, if it can be read.")
    title: str
    link: str
    description: str = ""


class SearchFindings(BaseModel):
    promoted: list[Recommendation] = Field(
        [], description="What an administrator has chosen for this query. No hit repeats one."
    )
    hits: list[FoundDocument]
    total: int = Field(description=f"Counted up to {MOST_HITS + 1}.")
    with_every_word: int = Field(description="How many of the hits hold every word of the query.")
    corrected_query: str = Field("", description="What was searched instead, to mend a typo.")
    next_offset: int | None = None
    sources: dict[str, int] = Field({}, description="The number of hits in each content source.")
    types: dict[str, int] = Field({}, description="The number of hits of each file type.")
    note: str = Field("", description="Why the hits may be fewer or ranked worse than usual.")


def find(visible: Trimming, asked: SearchArguments) -> SearchFindings:
    filters, source_ids = _filters(asked), _source_ids(visible, asked.sources)
    if not (asked.query or filters or source_ids):
        raise ToolRefusal("Give a query, or a filter.")
    question = Question(
        asked.query,
        source_ids,
        filters,
        asked.order,
        asked.offset,
        min(asked.limit, MOST_HITS - asked.offset),
        facets=[("type", PropertyType.TEXT)],
    )
    try:
        # A model tries many wordings, which would drown people's queries in the reports.
        found, promoted = search(visible, question, is_counted=False)
    except QueryError as error:
        raise ToolRefusal(str(error)) from None
    end = asked.offset + asked.limit
    return SearchFindings(
        promoted=[
            Recommendation(
                document=one.document_id,
                title=one.title,
                link=one.address,
                description=one.description,
            )
            for one in promoted
        ],
        hits=[_shown(hit) for hit in found.hits],
        total=found.total,
        with_every_word=found.complete,
        corrected_query=found.corrected,
        next_offset=end if end < min(found.total, MOST_HITS) else None,
        sources={one.label: one.hits for one in found.facets.get(SOURCE, ())},
        types={one.label: one.hits for one in found.facets.get("type", ())},
        note=f"{visible.reader.doubt} {found.note}".strip(),
    )


def _filters(asked: SearchArguments) -> list[PropertyFilter]:
    days = ((">=", asked.date_from), ("<=", asked.date_to))
    try:
        return [
            filter_for("type", PropertyType.TEXT, "is", one.lstrip("*.")) for one in asked.types
        ] + [filter_for("date", PropertyType.DATE, test, str(day)) for test, day in days if day]
    except UnreadableValue as error:
        raise ToolRefusal(f"A filter’s value {error}.") from None


def _source_ids(visible: Trimming, names: list[str]) -> list[int] | None:
    """A source in which the reader finds nothing is answered like one that does not exist."""
    if not names:
        return None
    known = dict(visible.sources_with_hits().order_by("name").values_list("name", "id"))
    ids = {name.casefold(): pk for name, pk in known.items()} | known
    found = [ids.get(name) or ids.get(name.casefold()) for name in names]
    if None in found:
        listed = ", ".join(f"“{name}”" for name in list(known)[:_MOST_NAMED]) or "none"
        raise ToolRefusal(f"There is no such content source. You may search: {listed}.")
    return [pk for pk in found if pk]


def _shown(hit: SearchHit) -> FoundDocument:
    return FoundDocument(
        document=hit.document_id,
        title="".join(piece.text for piece in hit.title),
        link=hit.link,
        source=hit.source,
        type=hit.file_type,
        date=hit.date,
        section=hit.section,
        page=hit.page,
        snippet="".join(piece.text for piece in hit.snippet),
        missing_words=hit.missing,
    )


TOOL = AssistantTool(
    "search",
    "Search the documents",
    "Searches the organisation's web pages and files that the user may open. A few telling words "
    "work best, in the language of the documents. Other forms of a word are found too, and a typo "
    "is corrected. Where few documents hold every word, others follow, and `missing_words` says "
    "what each lacks: do not take such a hit as proof of those words. A snippet is only an "
    "excerpt, so call read_document before you rely on a hit. A filter by date leaves out the "
    "documents that have no date.",
    SearchArguments,
    SearchFindings,
    find,
)

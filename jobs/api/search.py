"""Searching, and suggestions. `search_access` lets visitors and other sites call both."""

import datetime
from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from jobs.api.base import As, BearerToken, Cursor, Error, ResultPage, answers, visible_as
from jobs.config.values import invalid
from jobs.engine.search.answers import Order, Question
from jobs.engine.search.plain_answers import plain_answer
from jobs.engine.search.searching import search
from jobs.policy.common.roles import Role
from jobs.policy.common.text import one_line
from jobs.policy.search.query import QueryError, parse_query
from jobs.store.search.equal_files import MOST_PLACES
from jobs.store.search.ranking import MOST_HITS
from jobs.views.search_page.search import suggested
from jobs.views.search_page.search_access import is_visitor
from jobs.views.search_page.search_filters import MOST_CHOICES, SearchFilters
from jobs.views.shared import LARGEST_ID

routes = Router(auth=[BearerToken(Role.SEARCHER), is_visitor], tags=["Search"])

Sources = Annotated[
    list[Annotated[int, Field(ge=0, le=LARGEST_ID)]] | None,
    Query(max_length=MOST_CHOICES, description="A source's id. Repeat it for several."),
]


class EqualFile(BaseModel):
    document: int
    source: str
    url: str


class Hit(BaseModel):
    document: int
    source: str
    url: str
    link: str = Field(description="The address, with the anchor of the section that matched.")
    title: str
    snippet: str = Field(description="Plain text.")
    section: str = Field(description="The heading of the section that matched, if any.")
    page: int | None = Field(description="The page of a PDF that matched.")
    missing: list[str] = Field(description="The words of the query that the document lacks.")
    date: datetime.date | None
    type: str = Field(examples=["pdf"])
    also_at: list[EqualFile] = Field(
        description=f"Up to {MOST_PLACES} equal files that the reader may open too."
    )
    other_places: int = Field(description="How many such files there are.")


class PromotedHit(BaseModel):
    document: int | None = Field(description="If its address is indexed.")
    url: str
    title: str
    description: str


class FacetCount(BaseModel):
    value: str = Field(description="What `source` or `NAME.is` takes to choose it.")
    label: str
    count: int


class Hits(ResultPage[Hit]):
    total: int = Field(description=f"Counted up to {MOST_HITS + 1}.")
    complete: int = Field(description="How many of those hold every word.")
    corrected: str = Field(description="The query that ran in place of a mistyped one.")
    promoted: list[PromotedHit] = Field(
        description="To show above the first page. No page repeats one among its `items`."
    )
    facets: dict[str, list[FacetCount]]
    facets_are_estimates: bool
    note: str = Field(description="Why the hits are not ranked as usual, if they are not.")
    doubt: str = Field(description="Why restricted documents are left out for now, if they are.")


class Suggestions(BaseModel):
    items: list[str] = Field(description="Whole queries.")


@routes.get("/search", response=answers(Hits) | {429: Error})
def search_documents(
    request: Any,
    q: Annotated[str, Query(example="holiday")] = "",
    source: Sources = None,
    sort: Order = Order.RELEVANCE,
    facets: Annotated[bool, Query(description="Count the hits by source and property.")] = False,
    correct: Annotated[bool, Query(description="Correct a word that finds nothing.")] = True,
    strict: Annotated[
        bool,
        Query(description="Only the hits with every word, with nothing corrected or promoted."),
    ] = False,
    count: Annotated[bool, Query(description="Count the query for the reports.")] = True,
    cursor: Cursor = "",
    limit: Annotated[int, Query(ge=1, le=100)] = 10,
    name: As = None,
) -> Any:
    """In the built-in search. Words, "a phrase", prefix*, this OR that, and -without.

    `NAME.has`, `NAME.from` and `NAME.to` filter by a managed property, with or without words.
    `NAME.is` takes an exact value or a date's year, and may be repeated to allow several.

    It finds what the token's maker may find or, with `as`, what the person named there may. A
    front end does that with a read-only token that may search as others. If the search is open to
    visitors, a request without a token finds what they may.
    """
    filters, visible = SearchFilters(request), visible_as(request, name)
    known = filters.parameters
    if unknown := [name for name in request.GET if "." in name and name not in known]:
        raise invalid(one_line(unknown[0]), f"The filters are: {', '.join(sorted(known))}.")
    offset = min(int(cursor or 0), MOST_HITS)
    # A front end's `as` is a person who searches. An administrator's is a trial.
    is_counted = count and (name is None or request.token.searches_as_others)
    try:
        question = Question(
            one_line(q),
            source or None,
            filters.read(),
            sort,
            offset,
            limit,
            needs_every_word=strict,
            corrects=correct,
            facets=filters.facets if facets else None,
        )
        if not question.filters:
            parse_query(question.text)  # it says why an empty query cannot run
        found = search(visible, question, is_counted)
    except QueryError as error:
        raise invalid("q", str(error)) from None
    has_more = offset + limit < min(found.answer.total, MOST_HITS)
    after = str(offset + limit) if has_more else None
    return plain_answer(found) | {"next": after, "doubt": visible.reader.doubt}


@routes.get("/search/suggestions", response=answers(Suggestions) | {429: Error})
def suggest_queries(
    request: HttpRequest,
    q: Annotated[str, Query(example="holi", description="What is typed so far.")] = "",
    source: Sources = None,
    name: As = None,
) -> Any:
    """They come from documents that the reader may find, and never from other people's queries."""
    return Suggestions(items=suggested(q, visible_as(request, name), source or None))

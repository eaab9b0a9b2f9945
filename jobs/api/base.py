"""What all operations share: roles, errors and paging."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Path, Query, Router
from ninja.errors import HttpError
from ninja.security import HttpBearer
from pydantic import BaseModel, Field

from jobs.config.values import invalid
from jobs.engine.people import readers
from jobs.policy.common.roles import Role
from jobs.policy.common.teams import TeamRole
from jobs.policy.common.text import one_line
from jobs.store import db_clock, keyset
from jobs.store.visibility import Visibility
from jobs.views.access import (
    MAY_NOT_SEARCH_AS_OTHERS,
    READING,
    may_search_as_others,
    refusal_of,
    visible_to,
)
from jobs.views.shared import LARGEST_ID

T = TypeVar("T")
Id = Annotated[int, Path(ge=0, le=LARGEST_ID)]
Filter = Annotated[int | None, Query(ge=0, le=LARGEST_ID)]
Cursor = Annotated[
    str, Query(pattern=r"^[0-9]{0,18}$", description="The `next` of the page before.")
]
Limit = Annotated[int, Query(ge=1, le=1000)]
As = Annotated[
    str | None,
    Query(
        alias="as",
        description="Answer for someone else: a person's user name, a directory account, or "
        "`unix:ACCOUNT`. An unknown or empty name is an error. It needs an administrator's token.",
    ),
]
USUAL_LIMIT = 100


class BearerToken(HttpBearer):
    """`access.with_token` has let it in. This holds a router to its roles, and tells the docs."""

    def __init__(self, to_write: Role | TeamRole, to_read: Role = Role.SEARCHER) -> None:
        super().__init__()
        self._to_read, self._to_write = to_read, to_write

    def authenticate(self, request: Any, token: str) -> object:
        needed = self._to_read if request.method in READING else self._to_write
        if told := refusal_of(request, needed, request.resolver_match.kwargs):
            raise HttpError(403, "The token is read-only." if request.token.read_only else told)
        return request.token


def router(
    tag: str, to_write: Role | TeamRole = Role.ADMINISTRATOR, to_read: Role = Role.SEARCHER
) -> Router:
    return Router(auth=BearerToken(to_write, to_read), tags=[tag])


def visible_as(request: HttpRequest, name: str | None) -> Visibility:
    if name is None:
        return visible_to(request)
    if not may_search_as_others(request):
        raise HttpError(403, MAY_NOT_SEARCH_AS_OTHERS)
    try:
        return Visibility(readers.named(one_line(name), db_clock.now()))
    except readers.UnknownName as error:
        raise invalid("as", str(error)) from None


class FieldProblem(BaseModel):
    key: str
    message: str


class Error(BaseModel):
    error: str
    problems: list[FieldProblem]


def answers(schema: Any, status: int = 200) -> dict[Any, Any]:
    return {status: schema, frozenset({400, 401, 403, 404, 409, 412, 422}): Error}


def example(**body: object) -> dict[str, Any]:
    """For `openapi_extra`. Without one, the docs make up a body that no operation would take."""
    return {"requestBody": {"content": {"application/json": {"example": body}}}}


class ResultPage(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")


def page(
    rows: QuerySet[Any],
    cursor: str,
    limit: int,
    show: Callable[[list[Any]], Sequence[Any]],
    newest_first: bool = False,
) -> dict[str, Any]:
    """One page of `rows` as a ResultPage. `show` turns the page's rows into its items."""
    return page_from(keyset.reader(rows, "-pk" if newest_first else "pk"), cursor, limit, show)


def page_from(
    read: keyset.Reader[Any], cursor: str, limit: int, show: Callable[[list[Any]], Sequence[Any]]
) -> dict[str, Any]:
    rows, last = keyset.page(read, int(cursor) if cursor else None, limit)
    return {"items": list(show(rows)), "next": None if last is None else str(last)}


def each(show: Callable[[Any], Any]) -> Callable[[list[Any]], list[Any]]:
    return lambda rows: [show(row) for row in rows]

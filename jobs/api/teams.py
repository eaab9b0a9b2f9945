"""Teams, with their members."""

from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Body, Status

from jobs.api.base import (
    USUAL_LIMIT,
    Cursor,
    Id,
    Limit,
    ResultPage,
    answers,
    example,
    page,
    router,
)
from jobs.config import schemas, teams
from jobs.config.values import Values
from jobs.models import Team
from jobs.policy.common.roles import Role
from jobs.views.editing import recording
from jobs.views.people.teams import delete

routes = router("Teams", to_read=Role.ADMINISTRATOR)


class StoredTeam(schemas.TeamKeys, total=False):
    id: int
    follows: list[str]


def _all_shown(some: list[Team]) -> list[Values]:
    return [
        {"id": team.pk, **one} for team, one in zip(some, teams.describe_all(some), strict=True)
    ]


def _shown(team: Team) -> Values:
    return _all_shown([team])[0]


def _save(request: HttpRequest, team: Team, given: schemas.TeamKeys) -> Values:
    with recording(request, team):
        follows = teams.save(team, given)
    return _shown(team) | {"follows": follows}


@routes.get("/teams", response=answers(ResultPage[StoredTeam]))
def list_teams(request: HttpRequest, cursor: Cursor = "", limit: Limit = USUAL_LIMIT) -> Any:
    return page(Team.objects.all(), cursor, limit, _all_shown)


@routes.post(
    "/teams",
    response=answers(StoredTeam, 201),
    openapi_extra=example(name="Helpdesk", editors=["group:Helpdesk leads"]),
)
def add_team(request: HttpRequest, given: Body[schemas.TeamKeys]) -> Any:
    return Status(201, _save(request, Team(), given))


@routes.get("/teams/{team_id}", response=answers(StoredTeam))
def get_team(request: HttpRequest, team_id: Id) -> Any:
    return _shown(get_object_or_404(Team, pk=team_id))


@routes.patch(
    "/teams/{team_id}",
    response=answers(StoredTeam),
    openapi_extra=example(operators=["group:Helpdesk"]),
)
def edit_team(request: HttpRequest, team_id: Id, given: Body[schemas.TeamKeys]) -> Any:
    """A list replaces the stored one."""
    return _save(request, get_object_or_404(Team, pk=team_id), given)


@routes.delete("/teams/{team_id}", response=answers(None, 204))
def delete_team(request: HttpRequest, team_id: Id) -> Any:
    """Its sources stay, with no team. Its alert channels are deleted."""
    with recording(request, team := get_object_or_404(Team, pk=team_id)):
        delete(request, team)
    return Status(204, None)

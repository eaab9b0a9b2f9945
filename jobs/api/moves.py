"""Moving a content source to a new address."""

from typing import Any

from django.http import HttpRequest
from pydantic import BaseModel, ConfigDict, Field

from jobs import tasks
from jobs.api.base import Id, answers, example, router
from jobs.config import moves
from jobs.engine.moving import offer
from jobs.policy.common.teams import TeamRole
from jobs.store import db_clock
from jobs.views.access import actor_of, visible_to
from jobs.views.editing import recording
from jobs.views.shared import job_or_404
from jobs.views.source_settings.move import mover_of

routes = router("Content sources", to_write=TeamRole.EDITOR)


class MovePrefixes(BaseModel):
    old: str = Field(description="The server or folder that the addresses were under.")
    new: str = Field(description="What takes its place.")


class MoveRequest(MovePrefixes):
    model_config = ConfigDict(extra="forbid")

    send_credentials: bool = Field(
        False, description="Confirms that the stored credentials go to the new origin."
    )
    dry_run: bool = Field(False, description="Only tell what would change.")


class RewrittenSetting(BaseModel):
    key: str
    old: str
    new: str


class ShownMove(MovePrefixes):
    started: bool = Field(description="False after a dry run.")
    addresses: int = Field(description="The known addresses that move.")
    documents: int = Field(description="The indexed documents among them.")
    already_there: int = Field(description="The known addresses under the new prefix.")
    staying: int = Field(description="The indexed documents under neither prefix.")
    settings: list[RewrittenSetting]
    credentials_to: str | None = Field(description="The origin that needs `send_credentials`.")
    warnings: list[str] = Field(description="What the next crawl would add or remove.")
    notes: list[str]


class MoveState(BaseModel):
    percent: int | None = Field(description="How far the move under way has come, if there is one.")
    offer: MovePrefixes | None = Field(description="What a start address’s redirect points to.")


@routes.get("/sources/{source_id}/move", response=answers(MoveState))
def get_move(request: HttpRequest, source_id: Id) -> Any:
    """Whether a move is under way, and whether a crawl has found that the site has moved."""
    progress, found, _ = offer.state_of(job_or_404(source_id), visible_to(request))
    return {
        "percent": progress and progress.percent,
        "offer": found and {"old": str(found.move.old), "new": str(found.move.new)},
    }


@routes.post(
    "/sources/{source_id}/move",
    response=answers(ShownMove),
    openapi_extra=example(
        old="https://intranet.example.com/", new="https://staff.example.com/", dry_run=True
    ),
)
def move_source(request: HttpRequest, source_id: Id, wanted: MoveRequest) -> Any:
    """Rewrites the settings at once. A worker then moves the documents, which keep their ids."""
    source, mover = job_or_404(source_id).source, mover_of(request)
    found = moves.plan(source, wanted.old, wanted.new, mover)
    if not wanted.dry_run:
        with recording(request, source):
            actor, now = actor_of(request), db_clock.now()
            moves.carry_out(found, mover, actor, wanted.send_credentials, now)
        tasks.wake()
    return ShownMove(
        old=str(found.move.old),
        new=str(found.move.new),
        started=not wanted.dry_run,
        addresses=found.counts.addresses,
        documents=found.counts.indexed,
        already_there=found.counts.arrived,
        staying=found.counts.staying,
        settings=[RewrittenSetting(**one._asdict()) for one in found.differences],
        credentials_to=found.asks_for or None,
        warnings=found.warnings,
        notes=found.notes,
    )

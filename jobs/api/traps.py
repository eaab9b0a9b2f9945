"""A job's suspected traps, and the parts of addresses that its crawls drop."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from pydantic import BaseModel, Field

from jobs import tasks
from jobs.api.base import USUAL_LIMIT, Cursor, Id, Limit, ResultPage, answers, each, page, router
from jobs.config import history
from jobs.engine.manage import traps
from jobs.policy.common.teams import TeamRole
from jobs.policy.scope.families import FamilyKind
from jobs.store import db_clock
from jobs.views.access import actor_of, visible_to
from jobs.views.shared import job_or_404

routes = router("Jobs and crawls", to_write=TeamRole.OPERATOR)


class ShownTrap(BaseModel):
    id: int
    kind: FamilyKind = Field(description="`needless` is a part of addresses that is dropped.")
    text: str
    sample: str = Field(description="One of its addresses.")
    cut: int = Field(description="How many known addresses are not fetched, up to 10,000.")
    rule: str = Field(description="A pattern for a crawl rule that excludes it, if there is one.")
    since: datetime | None


@routes.get("/jobs/{source_id}/traps", response=answers(ResultPage[ShownTrap]))
def list_traps(
    request: HttpRequest, source_id: Id, cursor: Cursor = "", limit: Limit = USUAL_LIMIT
) -> Any:
    """What the source's crawls have stopped following."""
    job = job_or_404(source_id)
    show = each(lambda row: ShownTrap(**traps.described(job, row)._asdict()))
    return page(traps.in_force(job, visible_to(request)), cursor, limit, show)


@routes.post("/jobs/{source_id}/traps/{trap_id}/lift", response=answers(ShownTrap))
def lift_trap(request: HttpRequest, source_id: Id, trap_id: Id) -> Any:
    """Has crawls follow its addresses from now on. The answer shows it as it was."""
    job = job_or_404(source_id)
    row = get_object_or_404(traps.in_force(job, visible_to(request)), pk=trap_id)
    shown = ShownTrap(**traps.described(job, row)._asdict())
    traps.lift(job.source, row, db_clock.now())
    history.note(actor_of(request), job.source, traps.LIFT)
    tasks.wake()
    return shown

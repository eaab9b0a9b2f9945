"""Beginning a move, and telling how far it has come. `chore.py` does the work."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from jobs.engine.core import named_servers
from jobs.engine.core.profiles import read_profile
from jobs.engine.core.unit_of_work import changing
from jobs.engine.lifecycle import control, sweep_timing
from jobs.engine.moving import learnt
from jobs.models import ContentSource, Job
from jobs.models.job import ChoreKind
from jobs.policy.addresses.moves import Move
from jobs.policy.common.job_states import NotNow


def between(source: ContentSource, old: str, new: str) -> Move:
    return Move.between(old, new, source.ignore_path_case or source.traits.ignores_case)


def of_job(job: Job) -> list[Move]:
    """The oldest is first."""
    return [between(job.source, old, new) for old, new, _ in job.moves]


class MoveProgress(NamedTuple):
    move: Move
    percent: int


def under_way(job: Job) -> MoveProgress | None:
    if not (job.moves and (chore := job.chores.filter(kind=ChoreKind.MOVE).first())):
        return None
    # The chore goes over the documents twice.
    percent = 50 * chore.details.get("visited", 0) // max(job.known, 1)
    return MoveProgress(of_job(job)[-1], min(percent, 99))


def awaits_a_crawl(job: Job) -> bool:
    """Whether its last crawl was of the old place, so that what it reported is out of date."""
    has_crawled = job.last_crawl_id is not None and job.crawl_id is None
    return has_crawled and bool(job.moves) and job.moves[-1][-1] == job.last_crawl_id


def check_at_rest(job: Job) -> None:
    """Raises NotNow."""
    if under_way(job):
        raise NotNow("The source is still being moved. Try again once that has ended.")


@contextmanager
def moving(source: ContentSource, move: Move, now: datetime) -> Iterator[None]:
    """Takes the place of `sources.editing`, for the block that rewrites the settings.

    The settings mean what they meant before, so no full crawl becomes due. Raises NotNow.
    """
    with changing(Job.objects.values_list("pk", flat=True).get(source=source), now) as work:
        check_at_rest(work.job)
        yield
        learnt.move_needless_parts(source, move)
        named_servers.forget_removed(source.pk)
        work.reload()
        job = work.job
        job.moves, job.revision = [*job.moves, [*move.stored, job.last_crawl_id]], uuid.uuid4()
        work.profile = read_profile(job)
        if move.changes_origin:
            job.cookies = {}
        for kind in (ChoreKind.MOVE, ChoreKind.SEED, ChoreKind.RESCOPE, ChoreKind.RELEASE):
            work.add_chore(kind)
        if work.profile.intervals:
            work.add_chore(ChoreKind.RESCHEDULE)
        # What a crawl has heard at the old place must decide no removal.
        sweep_timing.start_over(work)
        control.replace_crawl(work, is_switched=False)

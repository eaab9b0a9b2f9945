"""What an administrator can tell a job, by name: the same on screens and in Django admin."""

from datetime import datetime
from typing import NamedTuple

from jobs.engine.lifecycle import control
from jobs.models import Job
from jobs.policy.common.job_states import Event, allows


class JobAction(NamedTuple):
    label: str
    event: Event
    full: bool = False

    def applies_to(self, job: Job) -> bool:
        starts = self.event == Event.START
        return job.may_start(self.full) if starts else allows(job.state, self.event)

    def run(self, job_id: int, now: datetime, crawl_id: int | None = None) -> None:
        """`crawl_id` is the crawl that the person's screen showed. Raises NotNow."""
        if self.event == Event.START:
            control.start(job_id, now, self.full)
        else:
            control.send(job_id, self.event, now, crawl_id)


ACTIONS = {
    "incremental": JobAction("Start incremental crawl", Event.START),
    "full": JobAction("Start full crawl", Event.START, full=True),
    "pause": JobAction("Pause", Event.PAUSE),
    "resume": JobAction("Resume", Event.RESUME),
    "stop": JobAction("Stop", Event.STOP),
}

"""A status as the screens show it: a sentence, its tone, and perhaps a time."""

from datetime import datetime
from typing import NamedTuple

from jobs.models import HostQueue
from jobs.policy.politeness.rate_limit import NEVER


class Sentence(NamedTuple):
    """`tone` is one of calm, good, busy, waiting and trouble.

    `then` says what happens at the time `until`, as in "next try". Without `then`, the status
    simply lasts until that time.
    """

    text: str
    tone: str
    then: str = ""
    until: datetime | None = None


def of_wait(queue: HostQueue) -> Sentence:
    until = None if queue.due_at == NEVER else queue.due_at
    then = "next try" if queue.problem else ""
    return Sentence(f"Waiting for {queue.waits_for}", "waiting", then, until)

"""What an error of an output or of its model means: its reason, and when to try again."""

import time
from datetime import datetime
from typing import NamedTuple

from jobs.engine.delivery import output_secrets
from jobs.engine.delivery.steps import STRETCH_SECONDS
from jobs.models import Output
from jobs.models.output import Trouble
from jobs.outputs.base import Busy, Down
from jobs.policy.common.backoff import next_attempt


class Setback(NamedTuple):
    # It may hold settings, so it is for the log. Every role may read `stored_reason`.
    reason: str
    stored_reason: str
    is_slow: bool
    trouble: Trouble
    retry_at: datetime


def setback_of(
    error: Exception, output: Output, failures: int, asked_at: float | None, now: datetime
) -> Setback:
    """`failures` includes this one. `asked_at` is the monotonic time of the last request."""
    reason = output_secrets.full_reason(error, output)
    reason += "" if reason.endswith((".", "?", "!")) else "."  # screens add a sentence after it
    is_slow = asked_at is not None and time.monotonic() - asked_at > STRETCH_SECONDS
    down = Trouble.SILENT if is_slow else Trouble.DOWN
    return Setback(
        reason=reason,
        stored_reason=output_secrets.without_settings(reason, output),
        is_slow=is_slow,
        trouble=Trouble.BUSY if isinstance(error, Busy) else down,
        retry_at=next_attempt(failures, error.retry_at if isinstance(error, Down) else None, now),
    )

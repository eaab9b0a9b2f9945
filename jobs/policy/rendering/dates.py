"""Requests that name the date, as one for today's menu does. Tomorrow the page makes another."""

import re
from datetime import UTC, datetime
from urllib.parse import unquote

from jobs.policy.rendering.record import Load

_FORMS = (
    "{y}",
    r"{y}(?:[-/.]0?{m}|{m:02})",
    r"{y}(?:[-/.]0?{m}[-/.]0?{d}|{m:02}{d:02})|(?:0?{d}[-/.]0?{m}|0?{m}/0?{d})[-/.]{y}",
    "month=0?{m}",
    "day=0?{d}",
)


def count_current_dates(load: Load, now: datetime) -> int:
    """In how many ways the request names this year, month or day, in UTC and in local time.

    Once the count has changed, the request may no longer be the one that its page would make.
    """
    asked = unquote(f"{load.address} {load.body or ''}")
    if load.is_script or str(now.year)[:2] not in asked:
        return 0
    return sum(
        re.search(rf"(?<!\d)(?:{form.format(y=at.year, m=at.month, d=at.day)})(?!\d)", asked)
        is not None
        for at in (now.astimezone(UTC), now.astimezone())
        for form in _FORMS
    )

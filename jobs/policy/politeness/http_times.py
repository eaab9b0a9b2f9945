"""Times that HTTP headers give."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from re import fullmatch, search

_LONGEST = timedelta(days=365)
_LONGEST_PAUSE = timedelta(days=1)  # one wrong header must not shut a host out for good


def retry_after(headers: Mapping[str, str], now: datetime) -> datetime | None:
    value = headers.get("Retry-After", "").strip()
    asked = now + _seconds(value) if fullmatch(r"[0-9]+", value) else _moment(value, headers, now)
    return asked and min(asked, now + _LONGEST_PAUSE)


def fresh_until(headers: Mapping[str, str], now: datetime) -> datetime | None:
    """Until when the site says that its answer will not change."""
    control = headers.get("Cache-Control", "").lower()
    if "no-cache" in control or "no-store" in control:
        return None
    if lifetime := search(r'\bmax-age="?([0-9]+)', control):
        age = fullmatch(r"[0-9]+", headers.get("Age", ""))
        return now + _seconds(lifetime[1]) - _seconds(age[0] if age else "0")
    return _moment(headers.get("Expires", ""), headers, now)


def _seconds(digits: str) -> timedelta:
    return min(timedelta(seconds=int(digits[:10])), _LONGEST)


def _moment(value: str, headers: Mapping[str, str], now: datetime) -> datetime | None:
    """Converts a date from the server's clock to ours. None if it is unreadable or has passed."""
    if not value or (moment := _date(value)) is None:
        return None
    ahead = moment - (_date(headers.get("Date", "")) or now)
    return now + min(ahead, _LONGEST) if ahead > timedelta(0) else None


def _date(value: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

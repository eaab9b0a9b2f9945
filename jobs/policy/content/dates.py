"""Dates as documents, sitemaps and feeds write them. What could be read two ways is not guessed."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import NamedTuple

from dateutil import parser

from jobs.policy.content.date_spellings import respelled
from jobs.policy.content.typed_values import UnreadableValue, plain_characters

_LONGEST = 200
_ISO = re.compile(r"(?i)\d{4}-?(?:\d\d-?\d\d|W\d\d-?\d)(?P<time>[T _].*)?")
_RFC_822 = re.compile(r"\w{3}, \d\d? \w{3} [12]\d{3} \d\d:\d\d:\d\d (?:GMT|\+\d{4})")
_MONTH_OR_YEAR = re.compile(r"\d{4}(?:-\d\d)?")

# RFC 822's zones, and others that have one meaning. IST and BST, for example, have several.
_ZONE_HOURS = {
    "UT": 0, "UTC": 0, "GMT": 0, "Z": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7,
    "MDT": -6, "PST": -8, "PDT": -7, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2,
    "EEST": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip

# Rarer spellings, each with the usual spelling that replaces it.
_RESPELLINGS = [
    (re.compile(spelling, re.IGNORECASE), usual)
    for spelling, usual in (
        (r"(\d{4}) ?[年년] ?(\d{1,2}) ?[月월] ?(\d{1,2}) ?[日일]", r"\1-\2-\3 "),
        (r"^((?:19|20)\d{6})(\d{6})$", r"\1T\2"),
        (r"\b([ap])\.m\.", r"\1m"),
        # XML Schema lets a day have a zone: 2024-03-19+02:00
        (r"^(\d{4}-\d\d-\d\d)(?:Z|[-+]\d\d:\d\d)$", r"\1"),
        # The `date` command puts the year last: Tue Mar 19 10:00:00 CET 2024
        (r"^((?:[a-z]+,? )?[a-z]+ \d\d?) (\d\d?:\d\d\S*(?: \S+)?) (\d{4})$", r"\1 \3 \2"),
        # Mail's format may have a short year, whose century RFC 5322 fixes: 19 Mar 24 10:00
        (r"^((?:[a-z]+, )?\d\d? [a-z]{3} )([0-4]\d \d\d:\d\d)", r"\g<1>20\2"),
        (r"^((?:[a-z]+, )?\d\d? [a-z]{3} )([5-9]\d \d\d:\d\d)", r"\g<1>19\2"),
        # dateutil would take GMT+2 as POSIX does, for two hours behind.
        (rf"(?:{'|'.join(_ZONE_HOURS)})([+-][\d:]+)(?: \(.*\))?", r"\1"),
    )
]

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAY, _DAY, _MONTH, _YEAR = (
    r"(?:[a-z]+\.?,? ?)?",
    r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?",
    r"\b(?P<month>[a-z]{3,9})\.?",
    r"(?P<year>\d{4})",
)
_WORDY = [
    re.compile(rf"{_WEEKDAY}{order}(?P<rest>[ ,].*)?")
    for order in (
        f"{_DAY}(?: of)?[ -]{_MONTH},?[ -]{_YEAR}",
        f"{_MONTH} {_DAY},? {_YEAR}",
        f"{_YEAR}[ -]{_MONTH}[ -]{_DAY}",
    )
]
_NUMERIC = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4})([-/.])(\d{1,2})\2(\d{1,4})(?P<rest>[ ,t].*)?"
)
_PERSIAN_OR_ISLAMIC_YEARS, _BUDDHIST_YEARS = range(1300, 1500), range(2400, 2700)

_NUMERIC_DAY = re.compile(r"\b(?:\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.](?:\d{4}|$))")
_BOUND = re.compile(
    r"^(?:before|after|until|till|since|from|by|circa|around|ab|bis|seit|vor|avant|depuis|desde"
    r"|hasta|dal|tot|vanaf)\b|\bb\.?ce?\b|[~〜]"
)
# The short end of a span, as in "19 March 2024 - 21": a number that is no time of day.
_END_OF_A_SPAN = re.compile(
    r"[ ,]*(?:[-—/&+]|to|and|through|bis) ?\d+(?!\d|[:.]\d\d(?![./\d])|:| ?(?:[ap]\.?m|h|uhr)\b)"
)
_BESIDE_A_NUMBER = re.compile(r"(?:(?<=\d)[a-z.]{0,2}[ -]|\b(?=[a-z]+[.,]?[ -]\d))([a-z]{3,})")


class WrittenDate(NamedTuple):
    """A day, and its `moment` if the text gives a time. The moment has a zone if the text does.

    With `has_unread_end`, the day is certain but what follows it was not understood: an author's
    name, say, or a time in a zone that has several meanings.
    """

    day: date
    moment: datetime | None = None
    has_unread_end: bool = False

    @property
    def iso(self) -> str:
        """As ISO 8601: the day alone or, where the text gives a zone, the time in UTC."""
        if self.moment and self.moment.tzinfo:
            return self.moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
        return self.day.isoformat()


def read_date(text: str) -> WrittenDate:
    """Raises UnreadableValue unless the text names exactly one day."""
    if len(text) > _LONGEST:
        raise UnreadableValue("is not a date")
    try:
        written = _standard(text) or _free_form(text)
        if written.moment and written.moment.tzinfo:
            written.moment.astimezone(UTC)  # overflows at either end of the calendar
    except UnreadableValue:
        raise
    except (ValueError, ArithmeticError):
        raise UnreadableValue("is not a date") from None
    return written


def _standard(text: str) -> WrittenDate | None:
    """ISO 8601 and mail's format, which nearly all dates are in and which are quick to read."""
    with suppress(ValueError):
        if iso := _ISO.fullmatch(text):
            moment = datetime.fromisoformat(text)
            return WrittenDate(moment.date(), moment if iso["time"] else None)
        if _RFC_822.fullmatch(text):
            moment = parsedate_to_datetime(text)
            return WrittenDate(moment.date(), moment)
    return None


@lru_cache(maxsize=256)
def _free_form(text: str) -> WrittenDate:
    text = respelled(plain_characters(text))
    for spelling, usual in _RESPELLINGS:
        text = spelling.sub(usual, text).strip()
    if written := _standard(text):
        return written
    if _is_a_span(text.lower()):
        raise UnreadableValue("is not a single date")
    day, rest = _day(text.lower())
    is_early = day.year in _PERSIAN_OR_ISLAMIC_YEARS and _NUMERIC_DAY.match(text)
    if is_early or day.year in _BUDDHIST_YEARS:
        raise UnreadableValue("could be read two ways, as its year may be of another calendar")
    if not rest.strip(" ,."):
        return WrittenDate(day)
    moment = _time_on(day, rest)
    return WrittenDate(day, moment, has_unread_end=moment is None)


def _is_a_span(text: str) -> bool:
    months = [word for word in _BESIDE_A_NUMBER.findall(text) if _month(word)]
    has_two_days = len(months) + len(_NUMERIC_DAY.findall(text)) > 1
    return has_two_days or bool(_BOUND.search(text) or _MONTH_OR_YEAR.fullmatch(text))


def _month(word: str) -> int:
    """The number of the month whose English name starts with the word, or 0."""
    return next((n for n, name in enumerate(_MONTHS.split(), 1) if name.startswith(word)), 0)


def _day(text: str) -> tuple[date, str]:
    """The day that starts the text, and the rest of the text.

    dateutil is not asked for the day, since it guesses the order and fills in what is missing.
    """
    if not (found := next(filter(None, (f.fullmatch(text) for f in (*_WORDY, _NUMERIC))), None)):
        raise UnreadableValue("is not a date")
    if _END_OF_A_SPAN.match(rest := found["rest"] or ""):
        raise UnreadableValue("is not a single date")
    if found.re is not _NUMERIC:
        return date(int(found["year"]), _month(found["month"]), int(found["day"])), rest
    first, middle, last = int(found[1]), int(found[3]), int(found[4])
    if len(found[1]) == 4:
        return date(first, middle, last), rest
    if len(found[4]) != 4:
        raise UnreadableValue("could be read two ways, as its year is not written out")
    if first != middle and max(first, middle) <= 12:
        raise UnreadableValue("could be read two ways, day first or month first")
    return date(last, min(first, middle), max(first, middle)), rest


def _time_on(day: date, text: str) -> datetime | None:
    """None unless the whole text is a time of day, with or without a zone."""
    try:
        moment = parser.parse(f"{day} {text.upper()}", tzinfos=_offset)
        moment.utcoffset()  # refuses an offset of a day or more
    except (ValueError, ArithmeticError):
        return None
    return moment if moment.date() == day else None


def _offset(zone: str | None, seconds: int | None) -> int | None:
    """For dateutil: a zone's seconds ahead of UTC, or None where the text gives no zone."""
    if seconds is not None or zone is None:
        return seconds
    if zone not in _ZONE_HOURS:
        raise ValueError(zone)
    return _ZONE_HOURS[zone] * 3600

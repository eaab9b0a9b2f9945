"""Reading dates and numbers as documents write them. An ambiguous one is refused, not guessed."""

import math
import re
import unicodedata
from datetime import UTC, date, datetime
from decimal import Decimal
from email.utils import parsedate_to_datetime

_MONTHS = "january february march april may june july august september october november december"
_DAY, _MONTH, _YEAR = (
    r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?",
    r"(?P<month>[a-z]{3,9})\.?",
    r"(?P<year>\d{4})",
)
_WORDY = [
    re.compile(rf"(?:[a-z]+,? )?{order}(?P<rest>[ ,].*)?")
    for order in (f"{_DAY}[ -]{_MONTH},?[ -]{_YEAR}", f"{_MONTH} {_DAY},? {_YEAR}")
]
_NUMERIC = re.compile(r"(\d{1,4})([-/.])(\d{1,2})\2(\d{1,4})(?P<rest>[ ,t].*)?")
_EAST_ASIAN = re.compile(r"(\d{4}) ?[年년] ?(\d{1,2}) ?[月월] ?(\d{1,2}) ?[日일]")
_ISO = re.compile(r"(?i)\d{4}-?(?:\d\d-?\d\d|W\d\d-?\d)(?:[T _].*|[-+]\d\d:\d\d)?")
_NUMERIC_DAY = re.compile(r"\b(?:\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.](?:\d{4}|$))")
_BOUND = re.compile(r"^(?:before|after|until|till|since|from|by|circa|around)\b|\bb\.?ce?\b|[~〜]")
# Shows that a date starts a range: a dash or the like, then a number that is no time of day.
_GOES_ON = re.compile(
    r"[ ,]*(?:[-—/&+]|to|and|through|bis) ?\d+(?!\d|[:.]\d\d(?![./\d])|:| ?(?:[ap]\.?m|h|uhr)\b)"
)
_BESIDE_A_NUMBER = re.compile(r"(?:(?<=\d)[a-z.]{0,2}[ -]|\b(?=[a-z]+[.,]?[ -]\d))([a-z]{3,})")
_PERSIAN_OR_ISLAMIC_YEARS, _BUDDHIST_YEARS = range(1300, 1500), range(2400, 2700)
_LONGEST = 100

_CURRENCY, _SUBUNITS = "¤", "¢₥₰"
_SIGNS = {"−": "-", "–": "-", "‐": "-", "‑": "-", "’": "'", "٬": "'", "٫": ".", "٪": "%"}
_SIGNS |= dict.fromkeys("円元원", _CURRENCY)
# Any other sign or word beside the digits may change their value: 5万, <5, (5), 5².
_NUMBER = re.compile(
    r"""["“„«#№]?(?P<sign>[-+]?) ?(?:¤ ?)?(?P<digits>[-+]?[0-9.,' ]*[0-9](?:e[-+]?[0-9]{1,4})?)"""
    r"""[ ¤%°*★"'”“»]*\.?"""
)
_NO_CENTS = re.compile(r"(?<=\d[.,])--?")  # as in 1.299,-
_GROUPED = {
    ",": re.compile(r"\d{1,3}(,\d{3}){2,}|\d{1,3}(,\d{3})+\.\d+|\d\d?(,\d\d)+,\d{3}(\.\d+)?"),
    ".": re.compile(r"\d{1,3}(\.\d{3}){2,}|\d{1,3}(\.\d{3})+,\d+"),
    " ": re.compile(r"\d{1,3}( \d{3})+([.,]\d+)?"),
    "'": re.compile(r"\d{1,3}('\d{3})+([.,]\d+)?"),
}


class UnreadableValue(ValueError):
    """The message follows the value in a sentence, as in: “abc” is not a number."""


def read_date(text: str) -> str:
    """As ISO 8601: a day alone or, where the text gives a zone, a time in UTC."""
    text = _EAST_ASIAN.sub(r"\1-\2-\3 ", _plain(text)).strip()
    if _is_a_span(text.lower()):
        raise UnreadableValue("is not a single date")
    try:
        moment = _moment(text)
        if moment and moment.tzinfo:
            return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
        day = moment.date() if moment else _day(text.lower())
        is_early = day.year in _PERSIAN_OR_ISLAMIC_YEARS and _NUMERIC_DAY.match(text)
        if (is_early or day.year in _BUDDHIST_YEARS) and not _ISO.fullmatch(text):
            raise UnreadableValue("could be read two ways, as its year may be of another calendar")
        return day.isoformat()
    except UnreadableValue:
        raise
    except (ValueError, OverflowError):
        raise UnreadableValue("is not a date") from None


def _plain(text: str) -> str:
    """Replaces the digits of any script with ASCII ones. Unlike NFKC, it does not make 5² 52."""

    def plain(character: str) -> str:
        if unicodedata.decomposition(character).startswith("<wide>"):
            character = unicodedata.normalize("NFKC", character)
        category = unicodedata.category(character)
        if character in _SUBUNITS:
            return character
        if category == "Nd":
            return str(unicodedata.decimal(character))
        return {"Cf": "", "Sc": _CURRENCY}.get(category, _SIGNS.get(character, character))

    return " ".join("".join(map(plain, text)).split())


def _is_a_span(text: str) -> bool:
    months = [word for word in _BESIDE_A_NUMBER.findall(text) if _month(word)]
    return len(months) + len(_NUMERIC_DAY.findall(text)) > 1 or bool(_BOUND.search(text))


def _month(word: str) -> int:
    """The number of the month whose name starts with `word`, or 0."""
    return next((n for n, name in enumerate(_MONTHS.split(), 1) if name.startswith(word)), 0)


def _moment(text: str) -> datetime | None:
    try:
        moment = (datetime.fromisoformat if _ISO.fullmatch(text) else parsedate_to_datetime)(text)
    except (ValueError, OverflowError):
        return None
    return moment if f"{moment.year:04}" in text else None  # or a year of two digits was guessed


def _day(text: str) -> date:
    if not (found := next(filter(None, (f.fullmatch(text) for f in (*_WORDY, _NUMERIC))), None)):
        raise UnreadableValue("is not a date")
    if _GOES_ON.match(found["rest"] or ""):
        raise UnreadableValue("is not a single date")
    if found.re is not _NUMERIC:
        return date(int(found["year"]), _month(found["month"]), int(found["day"]))
    first, middle, last = int(found[1]), int(found[3]), int(found[4])
    if len(found[1]) == 4:
        return date(first, middle, last)
    if len(found[4]) != 4:
        raise UnreadableValue("could be read two ways, as its year is not written out")
    if first != middle and max(first, middle) <= 12:
        raise UnreadableValue("could be read two ways, day first or month first")
    return date(last, min(first, middle), max(first, middle))


def read_number(text: str) -> int | float:
    """Reads a number, which may have a currency sign. A single point is a decimal point."""
    plain = _NO_CENTS.sub("00", _plain(text).lower())
    if len(plain) > _LONGEST or not (found := _NUMBER.fullmatch(plain)):
        raise UnreadableValue("is not a number")
    signed = found["sign"] + found["digits"]
    digits = signed.lstrip("+-")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise UnreadableValue("could be read two ways, with a decimal comma or as thousands")
    between = next((sign for sign, grouped in _GROUPED.items() if grouped.fullmatch(digits)), "")
    try:
        exact = Decimal(signed.replace(between, "").replace(",", "."))
    except ArithmeticError:
        raise UnreadableValue("is not a number") from None
    if not math.isfinite(value := float(exact)) or (exact and not value):
        raise UnreadableValue("is not a number")
    if exact == exact.to_integral_value() and exact != Decimal(repr(value)):
        raise UnreadableValue("has more digits than a number can keep")
    return int(value) if value.is_integer() and abs(value) < 2**53 else value

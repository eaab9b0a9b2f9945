"""Narrowing a search by managed properties.

A value is compared by its words and its signs. C++, C# and A- are words of their own, and differ
from C and A. Any other sign, such as the € of €12, must be there if it is typed.
"""

import re
from datetime import date
from typing import NamedTuple

from jobs.policy.content.dates import read_date
from jobs.policy.content.properties import Properties, PropertyType
from jobs.policy.content.typed_values import UnreadableValue, read_number
from jobs.policy.search.tokens import fold, fold_with_signs

_DAY = re.compile(r"\d{4}-\d\d-\d\d(?=$|T)")
_LETTER = r"[^ +#*.,:/-]"
_TOKEN = re.compile(
    rf"""
    (?<![^ ]) -\d{_LETTER}*                           # -5
    | {_LETTER}{{1,3}} (?:-+|\*+) (?![*-]|{_LETTER})  # A-, AAA-, A*
    | {_LETTER} \#+                                   # C#
    | {_LETTER}+ (?: \+\++ | [+\#]+(?!{_LETTER}) )?   # a word, C++, A+
    | [+\#*]
    | (?<=\d) [.,:/-] (?=\d)                          # in 1.5
    | (?<![^ ]) \. (?={_LETTER})                      # in .NET
    | (?<={_LETTER}) - (?![^ ])                       # after a longer word
    """,
    re.VERBOSE,
)


class PropertyFilter(NamedTuple):
    """`test` is "has", "is", ">=" or "<="."""

    key: str
    test: str
    value: str | float

    @property
    def name(self) -> str:
        return self.key.rpartition("__")[0]


def comparable(properties: Properties) -> dict[str, str | float]:
    """A document's properties, in the form in which filters compare them.

    Each key includes its value's type, so a property whose type has changed is never misread. The
    result is stored, so a change to its form needs a migration.
    """
    values: dict[str, str | float] = {}
    for name, value in properties.items():
        if isinstance(value, int | float):
            values[f"{name}__number"] = value
        elif isinstance(value, list):
            values[f"{name}__list"] = "".join(f"|{_joined(_tokens(item))}|" for item in value)
        else:
            tokens = _tokens(value)
            values[f"{name}__text"] = _joined(words := _words_among(tokens))
            if words != tokens:
                values[f"{name}__signs"] = _joined(tokens)
            if day := _DAY.match(value):
                values[f"{name}__date"] = day[0]
    return values


def day_of(value: object) -> date | None:
    """The day of a property's value, if it is a date."""
    try:
        return date.fromisoformat(str(value)[:10]) if _DAY.match(str(value)) else None
    except ValueError:
        return None


def list_items(items: list[str]) -> dict[str, str]:
    """A list's items, by the form in which `comparable` puts each between bars."""
    return {_joined(_tokens(item)): item for item in items}


def filter_for(name: str, kind: str, test: str, typed: str) -> PropertyFilter:
    """The filter for a typed value. Raises UnreadableValue.

    A text must hold the typed words in that order, and a list must hold that item. With the test
    "is", a text must be the typed words and no more, and a date may be a whole year.
    """
    if kind == PropertyType.NUMBER:
        return PropertyFilter(f"{name}__number", test, float(read_number(typed)))
    if kind == PropertyType.DATE and test == "is" and re.fullmatch(r"[0-9]{4}", typed):
        return PropertyFilter(f"{name}__year", test, typed)
    if kind == PropertyType.DATE:
        return PropertyFilter(f"{name}__date", test, read_date(typed).iso[:10])
    start = typed.rstrip("*").rstrip("-") if typed.endswith("*") and test != "is" else ""
    if not (tokens := _tokens(start or typed)):
        raise UnreadableValue("holds no word")
    if kind == PropertyType.LIST:
        key, value = "list", f"|{_joined(tokens)}|"
    else:
        key, value = "text" if tokens == _words_among(tokens) else "signs", _joined(tokens)
    return PropertyFilter(f"{name}__{key}", test, value.rstrip(" |") if start else value)


def _tokens(text: str) -> list[str]:
    """A value that is nothing but punctuation, such as a lone minus, stands for itself."""
    folded = fold_with_signs(text)
    return _TOKEN.findall(folded) or folded.split()


def _words_among(tokens: list[str]) -> list[str]:
    return [token for token in tokens if not fold(token).isspace()]


def _joined(tokens: list[str]) -> str:
    return f" {' '.join(tokens)} "

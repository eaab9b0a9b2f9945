"""The ways in which content management systems write dates, brought to a usual spelling."""

import re
from datetime import UTC, datetime

# In German, French, Spanish, Italian, Portuguese, Dutch, the Nordic languages and Russian.
_MONTHS = {
    "january": "januar jänner janvier janv enero gennaio janeiro januari января",
    "february": "februar février févr febrero febbraio fevereiro februari февраля",
    "march": "märz mär mrz mars marzo março maart marts марта",
    "april": "avril avr abril aprile апреля",
    "may": "mai mayo maggio maio mei maj мая",
    "june": "juni juin junio giugno junho июня",
    "july": "juli juillet juil julio luglio julho июля",
    "august": "août agosto augustus augusti августа",
    "september": "septembre septiembre settembre setembro сентября",
    "october": "oktober okt octobre octubre ottobre outubro октября",
    "november": "novembre noviembre novembro ноября",
    "december": "dezember dez décembre déc diciembre dicembre dezembro desember декабря",
}
_IN_ENGLISH = {name: month for month, names in _MONTHS.items() for name in names.split()}
_FOREIGN_DAY = re.compile(
    rf"(?i)\b(\d\d?)(?:\.|er|º)?(?: de)? ({'|'.join(_IN_ENGLISH)})\b\.?(?: de\b)?"
)
# Seconds or milliseconds from 2001 to 2030. Higher numbers could be a day and an hour: 2024031910.
_UNIX_TIME = re.compile(r"(?:\\?/Date\()?(1[0-8][0-9]{8})(?:[0-9]{3})?(?:(?:[-+][0-9]{4})?\)\\?/)?")
_RESPELLINGS = [
    (re.compile(spelling, re.IGNORECASE), usual)
    for spelling, usual in (
        (
            r"^(?:first |last )?(?:published|posted|updated|modified|created|date)(?: on| at)?:? ",
            "",
        ),
        # A weekday in any language, which its comma tells from "until" and the like.
        (r"^[^\W\d]+(?:-feira)?\.?, (?:den )?(?=\d)", ""),
        (r"^(\d{1,4})\. (\d\d?)\. (\d{1,4})\b\.?", r"\1.\2.\3"),
        (r"^(\d{4}):(\d\d):(\d\d) ", r"\1-\2-\3 "),
        (r"^((?:19|20)\d{6})(\d{4})$", r"\1T\2"),
        # PHP's format Y-m-dTH:i:s puts the zone's name where the T was meant.
        (r"^(\d{4}-\d\d-\d\d)[a-z]{3,4}(?=\d\d:)", r"\1T"),
        # Go and Java add the zone's name to its offset.
        (r"(:\d\d(?:\.\d+)? ?(?:[-+]\d\d:?\d\d|Z))(?: [a-z]{3,4}|\[[\w/]+\])$", r"\1"),
        # MediaWiki puts the time first.
        (r"^(\d\d?:\d\d), (.*\d{4})$", r"\2 \1"),
    )
]


def respelled(text: str) -> str:
    if unix_time := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(unix_time[1]), UTC).isoformat()
    text = _FOREIGN_DAY.sub(lambda at: f"{at[1]} {_IN_ENGLISH.get(at[2].lower(), at[2])}", text)
    for spelling, usual in _RESPELLINGS:
        text = spelling.sub(usual, text)
    return text

"""What Excel's formats store alike: values, dates, and the codes in headers and footers."""

import re

from xlrd import xldate_as_datetime

_LAST_DAY = 2_957_003  # the end of the year 9999, counted from 1904
# A font, a size, a colour, or a letter: a part of the header, a field or a switch.
_MARGIN_CODE = re.compile(r'&(?:"[^"]*"|\d+|K[\dA-Fa-f]{2}[\dA-Fa-f+-][\dA-Fa-f]{3}|.)')
_MARGIN_TEXTS = {"&&": "&"} | dict.fromkeys(("&L", "&C", "&R"), "\n")


def shown(value: object) -> str:
    # Excel keeps 15 digits. More would show 0.1 + 0.2 as 0.30000000000000004.
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def shown_date(days: float, counts_from_1904: bool) -> str:
    if not 0 <= days <= _LAST_DAY:
        return shown(days)
    moment = xldate_as_datetime(days, counts_from_1904)
    if days < 1:
        return str(moment.time())
    return str(moment if days % 1 else moment.date())


def margin_text(coded: str) -> str:
    """A line for each of the left, middle and right parts of a header or a footer."""
    return _MARGIN_CODE.sub(lambda code: _MARGIN_TEXTS.get(code[0], ""), coded)

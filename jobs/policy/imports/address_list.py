"""Finding the addresses in an uploaded list: one a line, or one column of a table."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, filterfalse, islice
from typing import NamedTuple

from jobs.policy.common.text import one_line
from jobs.policy.imports.quota_list import ListError, numbered

_SEPARATORS = "\t|;,"  # the less usual inside a cell, the earlier
_SAMPLE_ROWS = 2000
_MOST_LINES_IN_A_ROW = 100

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[\s,;|]*', re.IGNORECASE)
_EMPTY = re.compile(r'[\s,;|"]*|\s*#.*|\s*"#[^"]*"[\s,;|"]*')
_HOST = (
    r"(?:(?:[\w-]++\.)+[^\W\d_][\w-]++\.?|\d+(?:\.\d+){3}|localhost|\[[0-9a-f:]+\])(?::\d+)?"
    r"|[a-z][\w-]*+(?::\d+|(?=/(?:$|[\w.-]{2})))"
)
_ADDRESS = re.compile(
    rf"https?://[^\s/?#,;|]+(?:[/?#].*)?|(?:/|file:).+|(?:{_HOST})(?:[/?#]\S*)?", re.IGNORECASE
)
_ATTEMPT = re.compile(r"\S*(?::/|//|:\\)|h?t+ps?\b\S|www\b|(?=\S++$).*\w[.@]++\w", re.IGNORECASE)
_NUMBER = re.compile(r"\d[\d.,]*")
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?", re.IGNORECASE)
_PATH = re.compile(r"/|file:", re.IGNORECASE)
_PATH_PARAMETER = re.compile(r"[\w.-]+=")
_REMARK = re.compile(r"\s#(?:\s.*)?$")
_HEADING = re.compile(
    r"(?:(?:start|seed|page|web|site)[ _-]?)?(?:ur[li]s?|address(?:es)?|links?)|loc|web ?sites?",
    re.IGNORECASE,
)
_VAGUE_HEADING = re.compile(
    r"(?:site|page|domain|host|seed|path|folder|location)s?|\w+_urls?", re.IGNORECASE
)


class _Row(NamedTuple):
    number: int
    line: str
    cells: list[str]


def address_lines(text: str) -> list[tuple[int, str]]:
    """Each candidate with its line number: "" for a row that lacks one. Raises ListError."""
    lines = [line for _, line in numbered(text.replace("\ufeff", "").replace("\u200b", ""))]
    separator = _take_separator_line(lines) or _separator(lines)
    if separator:
        return _from_table(lines, separator)
    found = [(n, _bare(line)) for n, line in enumerate(lines, 1) if not _EMPTY.fullmatch(line)]
    return _without_titles(found)


def _take_separator_line(lines: list[str]) -> str | None:
    for index, line in enumerate(lines):
        if declared := _SEPARATOR_LINE.fullmatch(line):
            lines[index] = ""
            return declared[1] if declared[1] != '"' else None
        if not _EMPTY.fullmatch(line):
            break
    return None


def _bare(line: str) -> str:
    line = line.strip()
    if "#" in line and not _PATH.match(line):
        line = _REMARK.sub("", line).rstrip()
    if len(line) > 1 and line[0] == line[-1] and line[0] in "\"'":
        return line[1:-1].replace('""', '"').strip()
    return line


def _without_titles(found: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Above the first address, words are a title; what may be meant as an address is kept."""
    first = next((i for i, (_, text) in enumerate(found) if _is_meant(text)), None)
    if first is None:
        return found[1:] if found and _is_heading(found[0][1]) else found
    for index in range(first):
        if _is_heading(found[index][1]):
            return found[index + 1 :]
    host_names = (i for i in range(first) if re.fullmatch(r"[a-z0-9-]+", found[i][1]))
    return found[next(host_names, first) :]


def _is_meant(text: str) -> bool:
    return bool(_ADDRESS.fullmatch(text) or _ATTEMPT.match(text))


def _is_heading(text: str) -> bool:
    return bool(_HEADING.fullmatch(text) or _VAGUE_HEADING.fullmatch(text))


def _rows(lines: list[str], separator: str) -> Iterator[_Row]:
    index = 0
    while index < len(lines):
        line, taken = lines[index], 1
        if not _EMPTY.fullmatch(line):
            cells = line.split(separator)
            if '"' in line:
                cells, taken = _quoted_row(lines[index : index + _MOST_LINES_IN_A_ROW], separator)
            yield _Row(index + 1, line, [cell.strip() for cell in cells])
        index += taken


def _quoted_row(lines: list[str], separator: str) -> tuple[list[str], int]:
    """Its cells, and how many lines it takes. A stray quote must not swallow the next lines."""
    reader = csv.reader(
        (f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return [_bare(cell) for cell in lines[0].split(separator)], 1


def _sample(lines: list[str], separator: str) -> tuple[_Row | None, list[_Row]]:
    """The header, if there is one, and the first rows that hold an address."""
    rows = list(islice(_rows(lines, separator), _SAMPLE_ROWS))
    data = [row for row in rows if any(map(_ADDRESS.fullmatch, row.cells))]
    width = _usual_width(data or rows)
    # A title may name a site too, so a header may stand below the first address.
    for row in rows[:20]:
        if row not in data[:20] and any(map(_HEADING.fullmatch, row.cells)):
            below = [other for other in data if other.number > row.number]
            above = data[: len(data) - len(below)]
            if not any(len(r.cells) == width and all(r.cells) for r in above) and (
                len(row.cells) > 1 or width == 1
            ):
                return row, below
    headers = [row for row in rows if data and row.number < data[0].number and _may_head(row)]
    named = [row for row in headers if any(map(_is_heading, row.cells))]
    fitting = (
        row
        for row in headers
        if len(row.cells) == width and not _is_title(row) and not _NUMBER.fullmatch(row.cells[0])
    )
    return next(chain(filterfalse(_is_title, named), fitting, named), None), data


def _may_head(row: _Row) -> bool:
    return "://" not in row.line and not any(map(_is_meant, row.cells))


def _is_title(row: _Row) -> bool:
    return sum(map(bool, row.cells)) == 1 and not any(map(_is_meant, row.cells))


def _usual_width(rows: list[_Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else 1


def _separator(lines: list[str]) -> str | None:
    """None for a plain list."""
    scores: dict[str, tuple[bool, int, bool]] = {}
    doubtful = None
    for separator in _SEPARATORS:
        header, data = _sample(lines, separator)
        split = [row for row in data if _is_split(row, separator)]
        whole = len(data) - len(split)
        certain = sum(not _may_be_one_address(row, separator) for row in split)
        names = header.cells if header and len(header.cells) > 1 else []
        named = any(map(_HEADING.fullmatch, names))
        # A title such as "Sites, March" is no header.
        spaced = header is not None and f"{separator} " in header.line
        headed = bool(names and split) and not whole and not spaced
        if named or headed or certain > whole:
            scores[separator] = (named, len(split), headed)
        elif split and not whole and len({len(row.cells) for row in split}) == 1:
            one_column = header and len(header.cells) == 1
            if not one_column and (len(split) > 1 or "?" not in split[0].cells[0]):
                doubtful = split[0], separator
    if scores:
        return max(scores, key=scores.__getitem__)
    if doubtful:
        row, separator = doubtful
        raise ListError(
            f"Line {row.number}: the “{separator}” in “{one_line(row.line)[:80]}” may be part of "
            f"the address or may end it. Add a first line “url” if each line is one address, or "
            f"“sep={separator}” if the file has columns."
        )
    return None


def _is_split(row: _Row, separator: str) -> bool:
    """Not so for `/a;jsessionid=1`."""
    return len(row.cells) > 1 and not (
        separator == ";" and all(map(_PATH_PARAMETER.match, row.cells[1:]))
    )


def _may_be_one_address(row: _Row, separator: str) -> bool:
    line = row.line.strip(" ")
    return bool(
        separator != "\t"
        and all(row.cells)
        and '"' not in line
        and _ADDRESS.fullmatch(line)
        and (_PATH.match(line) or len(line.split()) == 1)
    )


def _from_table(lines: list[str], separator: str) -> list[tuple[int, str]]:
    header, data = _sample(lines, separator)
    column = _column(header, data)
    width = max(len(header.cells) if header else 0, _usual_width(data))
    named = header is not None and any(map(_is_heading, header.cells))
    found: list[tuple[int, str]] = []
    for row in _rows(lines, separator):
        if header and row.number <= header.number:
            if named or _may_head(row):
                continue
        elif not header and not found and _is_title(row):
            continue
        elif len(row.cells) > width:
            _refuse_if_cut(row, column, width, separator)
        if column < len(row.cells):
            cell = row.cells[column]
        else:
            cell = row.line.strip() if _ADDRESS.fullmatch(row.line.strip()) else ""
        if not _TOTAL.fullmatch(row.cells[0]) or _is_meant(cell):
            found.append((row.number, cell))
    return found


def _column(header: _Row | None, data: list[_Row]) -> int:
    names = header.cells if header else []
    counts = Counter(
        column for row in data for column, cell in enumerate(row.cells) if _ADDRESS.fullmatch(cell)
    )
    named = [column for column, name in enumerate(names) if _HEADING.fullmatch(name)]
    most = max(counts.values(), default=0)
    full = sorted(column for column, count in counts.items() if count * 2 > most)
    # An "Address" may be a street's, but a "URL" is meant even if its cells are bad.
    columns = (
        [column for column in named if names[column].lower() == "url"]
        or [column for column in named if counts[column]]
        or full
        or named
        or [0]
    )
    if len(columns) > 1:
        raise ListError(
            f"Line {(header or data[0]).number}: columns {columns[0] + 1} and {columns[1] + 1} "
            "both hold addresses. In a header row, name only the one to crawl “url”, or give "
            "each address its own line."
        )
    return columns[0]


def _refuse_if_cut(row: _Row, column: int, width: int, separator: str) -> None:
    """A row with too many cells may have had its address cut at a separator."""
    joined = separator.join(row.cells[column : column + 2])
    if separator != "\t" and any(row.cells[width:]) and joined in row.line and " " not in joined:
        raise ListError(
            f"Line {row.number} has more columns than the others, so it is unclear where the "
            f"address ends. Put double quotes round each cell that holds a “{separator}”."
        )

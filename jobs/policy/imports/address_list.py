"""Finding the addresses in an uploaded list: one a line, or one column of a table."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from statistics import mode

from jobs.policy.common.text import one_line
from jobs.policy.imports.quota_list import ListError, numbered

_SEPARATORS = "\t|;,"  # where several fit, the earliest wins: it is the rarest inside a cell
_SNIFFED_LINES, _SNIFFED_CHARACTERS = 20, 500  # csv.Sniffer is slow on much text with quotes
_SAMPLE_ROWS = 2000

_ANY_SEPARATOR = re.compile(f"[{_SEPARATORS}]")
_SENTENCE = re.compile("[|;,] ")
_EXCEL_HINT = re.compile(rf'\s*"?sep=([{_SEPARATORS}])"?[\s,;|]*', re.IGNORECASE)
_BLANK_OR_COMMENT = re.compile(r'[\s,;|"]*|\s*#.*|\s*"#[^"]*"[\s,;|"]*')
_HOST = (
    r"(?:(?:[\w-]++\.)+[^\W\d_][\w-]++\.?|\d+(?:\.\d+){3}|localhost|\[[0-9a-f:]+\])(?::\d+)?"
    r"|[a-z][\w-]*+(?::\d+|(?=/(?:$|[\w.-]{2})))"
)
_ADDRESS = re.compile(
    rf"https?://[^\s/?#,;|]+(?:[/?#].*)?|(?:/|file:|smb:|\\\\).+|(?:{_HOST})(?:[/?#]\S*)?",
    re.IGNORECASE,
)
_MISTYPED = re.compile(r"\S*(?::/|//|:\\)|h?t+ps?\b\S|www\b|(?=\S++$).*\w[.@]++\w", re.IGNORECASE)
_HEADING = re.compile(
    r"(?:(?:start|seed|page|web|site)[ _-]?)?(?:ur[li]s?|address(?:es)?|links?)|loc|web ?sites?",
    re.IGNORECASE,
)
_COLUMN_NAME = re.compile(r"(?:site|page|domain|host|seed|path|folder|location)s?", re.IGNORECASE)
# One word in lower case, such as "intranet", is a host unless it is a usual name for a column.
_SHORT_HOST = re.compile(rf"(?!{_COLUMN_NAME.pattern}$)(?!\d+$)[a-z0-9-]+")
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?", re.IGNORECASE)

_Line = tuple[int, str]


def address_lines(text: str) -> list[_Line]:
    """Each address with its line number, or "" for a row that lacks one. Raises ListError.

    The caller checks the addresses, so a bad one is returned like any other.
    """
    lines = numbered(text.replace("\ufeff", "").replace("\u200b", ""))
    filled = [(n, line) for n, line in lines if not _BLANK_OR_COMMENT.fullmatch(line)]
    if hint := filled and _EXCEL_HINT.fullmatch(filled[0][1]):
        del filled[0]
    header, body = _header_and_body(filled)
    if not body:
        return []
    separator = hint[1] if hint else _header_separator(header, body)
    if not separator and not (header and _pieces(header[1].lower()) == ["url"]):
        if header and _has_short_host(header[1]) and not _has_heading(header[1]):
            body.insert(0, header)  # it is no header, and may be a row
        header, separator = None, _body_separator(body)
    if separator:
        return _from_table(lines[(header or body[0])[0] - 1 :], separator, bool(header))
    return [(n, _without_remark(line)) for n, line in body]


def _header_and_body(lines: list[_Line]) -> tuple[_Line | None, list[_Line]]:
    """Of the lines above the first address, one may be a header. Those above it are titles."""
    first = next((i for i, (_, line) in enumerate(lines) if _has_address(line)), len(lines))
    above = [_pieces(line) for _, line in lines[:first]]
    other = _header_in_other_words(lines[:first]) if first < len(lines) else None
    if named := [i for i in range(first) if _has_heading(lines[i][1])]:
        at = max(named, key=lambda i: ("url" in map(str.lower, above[i]), i))
        if other is not None and other > at and _is_title(lines[at][1]):  # such as "Links"
            at = at if _has_short_host(lines[other][1]) else other
        return lines[at], lines[at + 1 :]
    if first == len(lines):
        return _header_above_short_hosts(lines)
    if other is not None:
        return lines[other], lines[other + 1 :]
    if above and sum(map(bool, above[-1])) > 1:  # perhaps a header such as "Seite; Titel"
        return lines[first - 1], lines[first:]
    hosts = (i for i in range(first) if _has_short_host(lines[i][1]))
    return None, lines[next(hosts, first) :]


def _header_above_short_hosts(lines: list[_Line]) -> tuple[_Line | None, list[_Line]]:
    """If every host is one word, only a usual name for a column tells a header from a row."""
    for index, (_, line) in enumerate(lines):
        if any(map(_COLUMN_NAME.fullmatch, _pieces(line))) and not _SENTENCE.search(line):
            return lines[index], lines[index + 1 :]
        if _has_short_host(line):
            break
    return None, lines


def _header_in_other_words(above: list[_Line]) -> int | None:
    """The index of a header such as "Seite;Titel" among the lines above the first address.

    Rows whose address is a short host, such as "intranet;Start", may stand below the header.
    """
    found = None
    for index, (_, line) in reversed(list(enumerate(above))):
        if not _is_title(line):
            found = index
        if not _has_short_host(line):
            break
    return found


def _has_heading(line: str) -> bool:
    return any(map(_HEADING.fullmatch, _pieces(line)))


def _has_short_host(line: str) -> bool:
    return any(map(_SHORT_HOST.fullmatch, _pieces(line)))


def _is_title(line: str) -> bool:
    """A title has one cell, or the spacing of a sentence, as in "Sites, March"."""
    return sum(map(bool, _pieces(line))) < 2 or bool(_SENTENCE.search(line))


def _pieces(line: str) -> list[str]:
    """The line cut at every possible separator, for use before the real one is known."""
    return [piece.strip().strip("\"'") for piece in _ANY_SEPARATOR.split(line)]


def _has_address(line: str) -> bool:
    pieces = _pieces(_without_remark(line))
    return any(_ADDRESS.fullmatch(piece) or _MISTYPED.match(piece) for piece in pieces)


def _without_remark(line: str) -> str:
    line = line.strip()
    is_a_path = line.lower().startswith(("/", "file:", "smb:", "\\"))  # which may hold " # "
    if "#" in line and not is_a_path:
        line = re.sub(r"\s#(?:\s.*)?$", "", line).rstrip()
    return _unquoted(line)


def _unquoted(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1].replace('""', '"').strip() if is_quoted else text


def _sniff(lines: list[_Line]) -> str | None:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    sample = "\n".join(line[:_SNIFFED_CHARACTERS] for _, line in lines)
    try:
        return sniffer.sniff(sample, _SEPARATORS).delimiter
    except csv.Error:
        return None


def _header_separator(header: _Line | None, body: list[_Line]) -> str | None:
    """None for a header of one cell, and for a title such as "Sites, March"."""
    if not header or not (separator := _sniff([header])):
        return None
    if "url" in (names := _pieces(header[1].lower())):
        return separator
    is_named = any(_HEADING.fullmatch(name) or name.endswith("_url") for name in names)
    fits = is_named or sum(separator in line for _, line in body) * 2 > len(body)
    return separator if fits and f"{separator} " not in header[1] else None


def _body_separator(body: list[_Line]) -> str | None:
    """None for a plain list. Raises ListError where the addresses may hold the separator."""
    sample = body[:_SNIFFED_LINES]
    separator = _sniff(sample)
    if separator and not all(_may_be_one_address(line, separator) for _, line in sample):
        return separator
    split = [(n, line) for n, line in sample if _ANY_SEPARATOR.search(_without_remark(line))]
    if len(split) * 2 <= len(sample):
        return None
    number, line = split[0]
    sign = separator or _ANY_SEPARATOR.findall(line)[0]
    raise ListError(
        f"Line {number}: it is unclear whether “{one_line(line)[:80]}” is one address or has "
        "columns. Add a first line “url” if each line is one address, or a header row such as "
        f"“url{sign}title” if the file has columns."
    )


def _may_be_one_address(line: str, separator: str) -> bool:
    line = line.strip()
    if separator == "\t" or '"' in line or not all(line.split(separator)):
        return False
    return bool(_ADDRESS.fullmatch(line)) and (" " not in line or line.startswith("/"))


def _rows(lines: list[_Line], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the number of its first line. A quoted cell may span lines."""
    reader = csv.reader(
        (f"{line}\n" for _, line in lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    while reader.line_num < len(lines):
        number, line = lines[reader.line_num]
        try:
            cells = next(reader)
        except csv.Error:
            raise ListError(
                f"Line {number}: a cell that starts with a double quote must end with one. Close "
                "the quote, or remove it."
            ) from None
        if not _BLANK_OR_COMMENT.fullmatch(line):
            yield number, [_unquoted(cell.strip()) for cell in cells]


def _from_table(lines: list[_Line], separator: str, has_header: bool) -> list[_Line]:
    rows = list(_rows(lines, separator))
    names = rows.pop(0)[1] if has_header else []
    sample = [cells for _, cells in rows[:_SAMPLE_ROWS]]
    column = _column(names, sample, lines[0][0])
    if _may_be_a_row(names, column, sample):
        raise ListError(
            f"Line {lines[0][0]}: it is unclear whether “{names[column]}” is a server or the name "
            f"of a column. Write “http://{names[column]}/” for a server, or “url” for the column."
        )
    width = len(names) or mode(map(len, sample))
    found = []
    for number, cells in rows:
        # In a row with too many cells, the separator may have cut the address in two.
        cut = separator.join(cells[column : column + 2])
        is_whole = separator == "\t" or " " in cut or cut not in lines[number - lines[0][0]][1]
        if any(cells[width:]) and not is_whole:
            raise ListError(
                f"Line {number} has more columns than the others, so it is unclear where the "
                f"address ends. Put double quotes round each cell that holds a “{separator}”."
            )
        address = cells[column] if column < len(cells) else ""
        if not _TOTAL.fullmatch(cells[0]) or _has_address(address):
            found.append((number, address))
    return found


def _may_be_a_row(names: list[str], column: int, rows: list[list[str]]) -> bool:
    """Whether a header, such as "intranet;Start", may be a row whose host is one word.

    A header all in lower case, above addresses that are written in full, is taken as one.
    """
    name = names[column] if column < len(names) else ""
    if not _SHORT_HOST.fullmatch(name) or _HEADING.fullmatch(name):
        return False
    addresses = [row[column] for row in rows if column < len(row) and row[column]]
    are_in_full = all("://" in address or address.startswith("/") for address in addresses)
    return not (are_in_full and all(name.islower() for name in names if name))


def _column(names: list[str], rows: list[list[str]], line_number: int) -> int:
    """The column named "url", or else the one that holds addresses."""
    counts = Counter(i for row in rows for i, cell in enumerate(row) if _ADDRESS.fullmatch(cell))
    named = [i for i, name in enumerate(names) if _HEADING.fullmatch(name)]
    full = sorted(i for i, count in counts.items() if count * 2 > max(counts.values()))
    columns = (
        [i for i in named if names[i].lower() == "url"]
        or [i for i in named if counts[i]]  # an "Address" may be a street's
        or full
        or named
        or [i for i, name in enumerate(names) if _COLUMN_NAME.fullmatch(name)][:1]
        or sorted({i for row in rows for i, cell in enumerate(row) if cell})
    )
    if len(columns) != 1 and not (counts or named):
        raise ListError(
            f"Line {line_number}: it is unclear which column holds the addresses. Name it “url” "
            "in a header row."
        )
    if len(columns) > 1:
        raise ListError(
            f"Line {line_number}: columns {columns[0] + 1} and {columns[1] + 1} both hold "
            "addresses. In a header row, name only the one to crawl “url”, or give each address "
            "its own line."
        )
    return columns[0]

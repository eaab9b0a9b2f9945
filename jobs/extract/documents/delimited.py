"""CSV, with any of the usual delimiters."""

import csv
import re
import sys
from collections import Counter
from collections.abc import Iterator
from io import StringIO

from jobs.extract.documents.document import ParsedFile, parsed
from jobs.extract.documents.plain_text import without_terminal_codes
from jobs.extract.documents.raw_file import RawFile
from jobs.extract.documents.sheets import write_rows
from jobs.extract.text_writer import TextWriter
from jobs.policy.common.decoding import decode_plain

_DELIMITERS = "\t;,|"
_EXCEL_HINT = re.compile(r"sep=([\t;,|])\s*\n")


def read_csv(file: RawFile) -> ParsedFile:
    text = without_terminal_codes(decode_plain(file.body, file.content_type).text)
    csv.field_size_limit(sys.maxsize)
    if hint := _EXCEL_HINT.match(text):
        delimiter, text = hint[1], text[hint.end() :]
    else:
        delimiter = max(_DELIMITERS, key=lambda candidate: _fit(text[: 2**16], candidate))
    write_rows(writer := TextWriter(), _rows(text, delimiter))
    return parsed(writer)


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _fit(sample: str, delimiter: str) -> int:
    """How many rows split alike. Unlike `csv.Sniffer`, this bears titles and ragged rows."""
    widths = Counter(len(cells) for cells in _rows(sample, delimiter) if len(cells) > 1)
    return max(widths.values(), default=0)

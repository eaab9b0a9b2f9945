"""Plain text: notes, logs, code, and the plain version of a mail."""

import re
from itertools import groupby

from jobs.extract.documents.document import ParsedFile, parsed
from jobs.extract.documents.raw_file import RawFile
from jobs.extract.text_writer import TextWriter
from jobs.policy.common.decoding import decode_plain
from jobs.policy.content.secret_files import without_private_keys

# ECMA-48: colours and cursor movements; titles and links; the choice of a character set.
_TERMINAL_CODES = re.compile(
    r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[ -/]*+[0-~])"
)
_OVERSTRUCK = re.compile(r".\x08")
_COLUMNS = re.compile(r"\S(?:\t| {3})\s*+\S")
_INDENTS = (" ", "\t")
_LINES_IN_A_BLOCK = 10_000


def read_txt(file: RawFile) -> ParsedFile:
    writer = TextWriter()
    write_plain(writer, decode_plain(file.body, file.content_type).text)
    return parsed(writer)


def without_terminal_codes(text: str) -> str:
    text = _TERMINAL_CODES.sub("", text)
    return _OVERSTRUCK.sub("", text) if "\x08" in text else text


def write_plain(writer: TextWriter, text: str) -> None:
    """Writes a paragraph for each line. Lines that are laid out with spaces are kept as code."""
    text = without_private_keys(without_terminal_codes(text))
    code: list[str] = []
    for is_filled, run in groupby(text.splitlines(), lambda line: bool(line.strip())):
        if not is_filled:
            continue
        lines = list(run)
        if _is_laid_out(lines) or (code and lines[0].startswith(_INDENTS)):
            code += ["", *lines]
            continue
        _write_code(writer, code)
        code.clear()
        for line in lines:
            writer.paragraph(line)
    _write_code(writer, code)


def _write_code(writer: TextWriter, lines: list[str]) -> None:
    """In blocks, since cleaning a large log whole would take many times its size."""
    for first in range(0, len(lines), _LINES_IN_A_BLOCK):
        writer.code("\n".join(lines[first : first + _LINES_IN_A_BLOCK]))


def _is_laid_out(lines: list[str]) -> bool:
    """An indented first line alone is how prose begins a paragraph."""
    return any(line.startswith(_INDENTS) or _COLUMNS.search(line) for line in lines[1:])

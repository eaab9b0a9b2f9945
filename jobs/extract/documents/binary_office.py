"""The files of Word and PowerPoint 2003 and earlier (DOC and PPT), by office-oxide."""

import re
import struct
from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any

from office_oxide import Document
from olefile import OleFileIO

from jobs.extract.documents import ole
from jobs.extract.documents.document import LOCKED, ParsedFile, UnreadableFile, parsed, partial
from jobs.extract.documents.flow import (
    PLAIN,
    Passage,
    Piece,
    TextRole,
    each_once,
    slide_pieces,
    spanning,
    table_pieces,
    written,
)
from jobs.extract.documents.raw_file import RawFile
from jobs.policy.content.structure import BlockKind

# A node of the library's tree: a section, a block, or a stretch of text.
_Node = dict[str, Any]

_MARGINS = [
    f"{pages}{side}" for side in ("header", "footer") for pages in ("", "first_page_", "even_page_")
]
_SLIDES = "PowerPoint Document"
_NOTES_PAGE, _NOTES_TEXT = 1008, 2
# A TextHeaderAtom of the type "other" ([MS-PPT] 2.9.41), unless it holds only a field's mark.
_TEXT_BOX = re.compile(rb"\x9f\x0f\x04\0{3}(\x04)\0{3}(?!\0\0(?:\xa0\x0f\x02|\xa8\x0f\x01)\0{3})")


def read_doc(file: RawFile) -> ParsedFile:
    if ole.is_locked(file.body):
        raise UnreadableFile(LOCKED)
    tree = Document.from_bytes(file.body, "doc").to_ir()
    pieces = [piece for section in tree["sections"] for piece in _pieces(section["elements"])]
    pieces += each_once(margin for section in tree["sections"] for margin in _margins(section))
    return _result(file.body, tree, pieces)


def read_ppt(file: RawFile) -> ParsedFile:
    if ole.is_locked(file.body):
        raise UnreadableFile(LOCKED)
    tree = Document.from_bytes(_prepared(file.body), "ppt").to_ir()
    pieces: list[Piece] = []
    for number, slide in enumerate(tree["sections"], 1):
        shown = [*_pieces(slide["elements"]), *each_once(_margins(slide))]
        pieces += slide_pieces(number, [*shown, *_pieces(slide.get("speaker_notes") or ())])
    return _result(file.body, tree, pieces)


def _result(body: bytes, tree: _Node, pieces: list[Piece]) -> ParsedFile:
    found = parsed(written(pieces), ole.properties(body))
    is_cut_off = tree["metadata"].get("text_truncated") or ole.is_cut_off(body)
    return partial(found) if is_cut_off else found


def _prepared(body: bytes) -> bytes:
    """Blanks the pictures, since the library's tree has a copy for each slide that shows one."""
    if ole.is_cut_off(body):
        return body
    with OleFileIO(copy := BytesIO(body), write_mode=True) as container:
        if container.exists("Pictures") and (size := container.get_size("Pictures")):
            container.write_stream("Pictures", bytes(size))
        container.write_stream(_SLIDES, _with_all_notes(container.openstream(_SLIDES).read()))
        return copy.getvalue()


def _with_all_notes(stream: bytes) -> bytes:
    """Marks the text boxes on notes pages as notes, since the library reads no other text there."""
    marked, at = bytearray(stream), 0
    while at + 8 <= len(stream):
        kind, size = struct.unpack_from("<2xHI", stream, at)
        if kind == _NOTES_PAGE:
            for box in _TEXT_BOX.finditer(stream, at, at + 8 + size):
                marked[box.start(1)] = _NOTES_TEXT
        at += 8 + size
    return bytes(marked)


def _margins(section: _Node) -> list[list[Piece]]:
    return [list(_pieces(section[name]["content"])) for name in _MARGINS if section.get(name)]


def _pieces(blocks: Iterable[_Node], role: TextRole = PLAIN) -> Iterator[Piece]:
    for block in blocks:
        match block["type"]:
            case "heading":
                yield from _passage(block, TextRole(BlockKind.HEADING, block["level"]))
            case "paragraph" if block.get("placeholder_role") in ("body", "obj"):
                yield from _passage(block, TextRole(BlockKind.ITEM, 1))
            case "paragraph":
                yield from _passage(block, role)
                role = TextRole(depth=role.depth)
            case "list":
                yield from _items(block, role.depth + 1)
            case "table":
                yield from table_pieces([_cells(row) for row in block["rows"]])
            case "text_box" | "footnote" | "endnote":  # comments are among the endnotes
                yield from _pieces(block["content"])


def _passage(block: _Node, role: TextRole) -> list[Passage]:
    spans = block["content"]
    text = "".join("\n" if span["type"] == "line_break" else span.get("text", "") for span in spans)
    return [Passage(text, role)] if text.strip() else []


def _items(block: _Node, depth: int) -> Iterator[Piece]:
    for number, item in enumerate(block["items"], block.get("start_number") or 1):
        role = TextRole(BlockKind.ITEM, depth, number if block.get("ordered") else None)
        yield from _pieces(item["content"], role)
        if item.get("nested"):
            yield from _items(item["nested"], depth + 1)


def _cells(row: _Node) -> list[list[Piece]]:
    return [
        place
        for cell in row["cells"]
        for place in spanning(list(_pieces(cell["content"])), cell["col_span"])
    ]

"""Word's documents and templates."""

from collections.abc import Callable
from email import message_from_bytes

from selectolax.lexbor import LexborHTMLParser

from jobs.extract.documents.archive import Archive, Attributes, PartWalk, attribute, whole_number
from jobs.extract.documents.document import DAMAGED, ParsedFile, UnreadableFile, parsed
from jobs.extract.documents.flow import Flow, Inclusion, Passage, Piece, each_once, written
from jobs.extract.documents.ooxml.drawings import figure_pieces
from jobs.extract.documents.ooxml.package import main_part, parts_by_id, properties, related
from jobs.extract.documents.ooxml.word_styles import ParagraphFormat, WordStyles
from jobs.extract.documents.raw_file import RawFile
from jobs.extract.documents.rtf import read_rtf
from jobs.extract.documents.signatures import recognise
from jobs.extract.html_text import write_html
from jobs.extract.text_writer import TextWriter
from jobs.policy.common.decoding import decode
from jobs.policy.common.limits import Limits

_BESIDE_THE_BODY = ("footnotes", "endnotes", "comments", "header", "footer")
_CHARACTERS = {"br": "\n", "cr": "\n", "tab": "\t", "ptab": "\t", "noBreakHyphen": "-"}
_DEEPEST_CHUNK = 3


def read_docx(file: RawFile) -> ParsedFile:
    archive = Archive(file.body, file.limits)
    return parsed(written(_pieces(archive, file.limits, 0)), properties(archive))


def _pieces(archive: Archive, limits: Limits, depth: int) -> list[Piece]:
    main = main_part(archive)
    styles = WordStyles(archive, main)

    def read(part: str) -> list[Piece]:
        unread = parts_by_id(archive, part)

        def chunk(key: str) -> list[Piece]:
            name = unread.pop(key, "")
            return _chunk(name, archive.read(name), limits, depth + 1) if name else []

        archive.stream(part, walk := _WordWalk(styles, chunk))
        return walk.flow.pieces + figure_pieces(archive, part)

    return read(main) + each_once(map(read, related(archive, main, *_BESIDE_THE_BODY)))


def _chunk(name: str, body: bytes, limits: Limits, depth: int) -> list[Piece]:
    """Programs that generate Word files leave HTML and other files for Word to merge in."""
    if (file_type := recognise(body)) == "docx":
        if depth > _DEEPEST_CHUNK:
            raise UnreadableFile(DAMAGED)
        return _pieces(Archive(body, limits), limits, depth)
    if file_type == "rtf":
        found = read_rtf(RawFile(body, limits))
        return [Inclusion(found.text, found.structure)]
    message = message_from_bytes(body.removeprefix(b"\xef\xbb\xbf").lstrip())
    if message["content-type"]:  # a web archive (MHT)
        pages = [
            decode(payload, str(part["content-type"])).text
            for part in message.walk()
            if part.get_content_type() == "text/html"
            and isinstance(payload := part.get_payload(decode=True), bytes)
        ]
    elif "<" not in (text := decode(body).text) or name.lower().endswith(".txt"):
        return [Passage(text)]
    else:
        pages = [text]
    writer = TextWriter()
    for page in pages:
        if root := LexborHTMLParser(page).body:
            write_html(writer, root)
    return [Inclusion(writer.text, writer.structure)]


class _WordWalk(PartWalk):
    # `Fallback` repeats a text box for old programs, `rt` is a pronunciation that would split its
    # word, `tabs` are tab stops, and the rest is what tracked changes have replaced.
    skipped = frozenset({"Fallback", "rt", "tabs", "del", "moveFrom"}) | {
        f"{properties}Change" for properties in ("pPr", "tcPr", "trPr")
    }

    def __init__(self, styles: WordStyles, chunk: Callable[[str], list[Piece]]) -> None:
        super().__init__()
        self.flow = Flow()
        self._styles = styles
        self._chunk = chunk
        self._is_text = False
        self._formats = [ParagraphFormat()]
        self._spans = [1]

    def enter(self, name: str, attributes: Attributes) -> None:
        match name:
            case "t":
                self._is_text = True
            case "p":
                self.flow.open_paragraph()
                self._formats.append(ParagraphFormat())
            case "pStyle":
                self._formats[-1].style = attribute(attributes, "val")
            case "outlineLvl":
                self._formats[-1].outline_level = attribute(attributes, "val")
            case "numId":
                self._formats[-1].list_id = attribute(attributes, "val")
            case "ilvl":
                self._formats[-1].list_level = attribute(attributes, "val")
            case "tbl":
                self.flow.open_table()
            case "tr":
                self.flow.open_row()
            case "gridBefore" if columns := whole_number(attribute(attributes, "val")):
                self.flow.add_cell([], columns)
            case "tc":
                self.flow.open_group()
                self._spans.append(1)
            case "gridSpan":
                self._spans[-1] = whole_number(attribute(attributes, "val"))
            case "altChunk":
                self.flow.add(self._chunk(attribute(attributes, "id")))
            case _ if name in _CHARACTERS:
                self.flow.add_text(_CHARACTERS[name])

    def leave(self, name: str) -> None:
        self._is_text = False
        match name:
            case "p":
                self.flow.close_paragraph(self._styles.role(self._formats.pop()))
            case "tc":
                self.flow.add_cell(self.flow.close_group(), self._spans.pop())
            case "tbl":
                self.flow.close_table()

    def characters(self, text: str) -> None:
        if self._is_text:
            self.flow.add_text(text)

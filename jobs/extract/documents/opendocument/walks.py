"""Following OpenDocument's XML: first a file's styles, then its content."""

from collections.abc import Iterator
from dataclasses import dataclass

from jobs.extract.documents.archive import Attributes, PartWalk, attribute, whole_number
from jobs.extract.documents.flow import (
    PLAIN,
    TITLE,
    Flow,
    Piece,
    TextRole,
    flat_text,
    role_of_style,
    slide_pieces,
)
from jobs.extract.documents.sheets import Sheet
from jobs.policy.content.structure import BlockKind

_SKIPPED = """
    tracked-changes note-citation ruby-text binary-data page-number page-count content-validations
"""
_CHARACTERS = {"line-break": "\n", "tab": "\t", "desc": " "}
_MARGINS = frozenset(
    f"{side}{pages}" for side in ("header", "footer") for pages in ("", "-left", "-first")
)
_CELLS = ("table-cell", "covered-table-cell")
_SHAPES = frozenset(("frame", "custom-shape", "rect", "ellipse", "caption"))
_LONGEST_LINEAGE = 20
_MOST_REPEATS = 100


@dataclass
class _OpenList:
    style: str
    number: int | None
    awaits_item: bool = False


class TextWalk(PartWalk):
    """`notes` are the footnotes, endnotes and comments."""

    skipped = frozenset(_SKIPPED.split())

    def __init__(self) -> None:
        super().__init__()
        self.flow = Flow()
        self.notes: list[Piece] = []
        self._margins: dict[str, list[list[Piece]]] = {}
        self._master_page = ""
        self._is_margin_shown = True
        self._parents: dict[str, str] = {}
        self._named_roles: dict[str, TextRole] = {}
        self._first_numbers: dict[tuple[str, int], int] = {}
        self._list_style = ""
        self._next_numbers: dict[tuple[str, int], int | None] = {}
        self._lists: list[list[_OpenList]] = [[]]
        self._roles: list[TextRole] = []
        self._repeats: list[int] = []

    def all_margins(self) -> Iterator[list[Piece]]:
        return (margin for margins in self._margins.values() for margin in margins)

    def enter(self, name: str, attributes: Attributes) -> None:
        match name:
            case "p" | "h":
                self._roles.append(self._role(name, attributes))
                self.flow.open_paragraph()
            case "s":
                spaces = whole_number(attribute(attributes, "c"), 1)
                self.flow.add_text(" " * min(spaces, _MOST_REPEATS))
            case "table":
                self.flow.open_table()
            case "table-row":
                self.flow.open_row()
            case "table-cell" | "covered-table-cell":
                self._repeats.append(_repeats(attributes))
                self.flow.open_group()
            case "frame":  # its own text describes a picture
                self.flow.add_text(" ")
                self.flow.open_paragraph()
                self._lists.append([])
            case "note-body" | "annotation":
                self.flow.open_group()
                self._lists.append([])
            case "list":
                self._open_list(attributes)
            case "list-item" if lists := self._lists[-1]:
                lists[-1].awaits_item = True
                if lists[-1].number is not None:
                    stated = attribute(attributes, "start-value")
                    lists[-1].number = whole_number(stated, lists[-1].number)
            case _ if name in _CHARACTERS:
                self.flow.add_text(_CHARACTERS[name])
            case _:
                self._enter_style(name, attributes)

    def leave(self, name: str) -> None:
        match name:
            case "p" | "h":
                self.flow.close_paragraph(self._roles.pop())
            case "table":
                self.flow.close_table()
            case "table-cell" | "covered-table-cell":
                cell = self.flow.close_group()
                for _ in range(min(self._repeats.pop(), _MOST_REPEATS)):
                    self.flow.add_cell(cell)
            case "frame":
                self.flow.close_paragraph()
                self._lists.pop()
            case "note-body" | "annotation":
                self.notes += self.flow.close_group()
                self._lists.pop()
            case "list":
                ended = self._lists[-1].pop()
                self._next_numbers[ended.style, len(self._lists[-1]) + 1] = ended.number
            case "number":
                self.flow.add_text(" ")
            case "master-page":  # what else it holds is a slide's prompts
                self.flow.close_group()
                self._master_page = ""
            case _ if name in _MARGINS and self._master_page:
                if (margin := self.flow.close_group()) and self._is_margin_shown:
                    self._margins.setdefault(self._master_page, []).append(margin)

    def characters(self, text: str) -> None:
        self.flow.add_text(text)

    def _enter_style(self, name: str, attributes: Attributes) -> None:
        match name:
            case "style":
                style = attribute(attributes, "name")
                self._parents[style] = attribute(attributes, "parent-style-name")
                self._named_roles.clear()
            case "list-style":
                self._list_style = attribute(attributes, "name")
            case "list-level-style-number" if attribute(attributes, "num-format"):
                key = self._list_style, whole_number(attribute(attributes, "level"))
                self._first_numbers[key] = whole_number(attribute(attributes, "start-value"), 1)
            case "master-page":
                self._master_page = attribute(attributes, "name") or "Default"
                self.flow.open_group()
            case _ if name in _MARGINS and self._master_page:
                self._is_margin_shown = attribute(attributes, "display") != "false"
                self.flow.open_group()

    def _open_list(self, attributes: Attributes) -> None:
        lists = self._lists[-1]
        style = attribute(attributes, "style-name") or (lists[-1].style if lists else "")
        number = self._first_numbers.get(key := (style, len(lists) + 1))
        continues = attribute(attributes, "continue-numbering") == "true"
        if continues or attribute(attributes, "continue-list"):
            number = self._next_numbers.get(key, number)
        lists.append(_OpenList(style, number))

    def _role(self, name: str, attributes: Attributes) -> TextRole:
        if name == "h":
            return TextRole(
                BlockKind.HEADING, whole_number(attribute(attributes, "outline-level"), 1)
            )
        named = self._named_role(attribute(attributes, "style-name")) if attributes else PLAIN
        if named != PLAIN or not (lists := self._lists[-1]):
            return named
        if not (nearest := lists[-1]).awaits_item:
            return TextRole(depth=len(lists))
        number, nearest.awaits_item = nearest.number, False
        nearest.number = None if number is None else number + 1
        return TextRole(BlockKind.ITEM, len(lists), number)

    def _named_role(self, style: str) -> TextRole:
        if style not in self._named_roles:
            lineage = [style]
            while len(lineage) < _LONGEST_LINEAGE and (parent := self._parents.get(lineage[-1])):
                lineage.append(parent)
            self._named_roles[style] = next(filter(None, map(role_of_style, lineage)), PLAIN)
        return self._named_roles[style]


class SheetsWalk(TextWalk):
    # In a header, these fields hold only a sample.
    _FIELDS = frozenset(("sheet-name", "file-name", "title", "date", "time"))

    def __init__(self) -> None:
        super().__init__()
        self.sheets: list[Sheet] = []
        self._master_pages: dict[str, str] = {}
        self._table_depth = 0
        self._column = 0

    def enter(self, name: str, attributes: Attributes) -> None:
        self._table_depth += name == "table"
        if self._table_depth == 1 and name == "table":
            master = self._master_pages.get(attribute(attributes, "style-name")) or "Default"
            margins = [piece.text for margin in self._margins.get(master, ()) for piece in margin]
            self.sheets.append(Sheet(attribute(attributes, "name"), [], margins=margins))
            self.flow.open_group()
        elif self._table_depth == 1 and name == "table-row":
            self.sheets[-1].rows.append({})
            self._column = 0
        elif name == "master-styles":
            self.skipped |= self._FIELDS
        else:
            if name == "style":
                master = attribute(attributes, "master-page-name")
                self._master_pages[attribute(attributes, "name")] = master
            elif name in _SHAPES:
                self.flow.open_group()
            super().enter(name, attributes)

    def leave(self, name: str) -> None:
        if self._table_depth == 1 and name in _CELLS:
            text, repeats = flat_text(self.flow.close_group()), self._repeats.pop()
            if text:
                columns = range(self._column, self._column + min(repeats, _MOST_REPEATS))
                self.sheets[-1].rows[-1].update(dict.fromkeys(columns, text))
            self._column += repeats
        elif self._table_depth == 1 and name == "table":
            notes, self.notes = self.flow.close_group() + self.notes, []
            self.sheets[-1] = self.sheets[-1]._replace(notes=notes)
        elif name == "master-styles":
            self.skipped -= self._FIELDS
        else:
            super().leave(name)
            if name in _SHAPES:  # it may be anchored in a cell, and is no part of its value
                self.notes += self.flow.close_group()
        self._table_depth -= name == "table"


class SlidesWalk(TextWalk):
    """`footers` are the headers and footers that slides share."""

    def __init__(self) -> None:
        super().__init__()
        self.footers: list[Piece] = []
        self._count = 0
        self._frames = [""]

    def enter(self, name: str, attributes: Attributes) -> None:
        match name:
            case "page":
                self.flow.open_group()
            case "header-decl" | "footer-decl":
                self.flow.open_group()
                self.flow.open_paragraph()
            case "frame":
                self._frames.append(attribute(attributes, "class"))
        super().enter(name, attributes)

    def leave(self, name: str) -> None:
        super().leave(name)
        match name:
            case "page":
                self._count += 1
                self.flow.add(slide_pieces(self._count, self.flow.close_group() + self.notes))
                self.notes = []
            case "header-decl" | "footer-decl":
                self.flow.close_paragraph()
                self.footers += self.flow.close_group()
            case "frame":
                self._frames.pop()

    def _role(self, name: str, attributes: Attributes) -> TextRole:
        return TITLE if self._frames[-1] == "title" else super()._role("p", attributes)


def _repeats(cell: Attributes) -> int:
    return whole_number(attribute(cell, "number-columns-repeated"), 1)

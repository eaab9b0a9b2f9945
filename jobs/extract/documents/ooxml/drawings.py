"""The text of shapes, in slides, text boxes, charts and SmartArt, and that of comments."""

from jobs.extract.documents.archive import Archive, Attributes, PartWalk, whole_number
from jobs.extract.documents.flow import PLAIN, TITLE, Flow, ListCounter, Passage, Piece, TextRole
from jobs.extract.documents.ooxml.package import related


def drawing_pieces(archive: Archive, part: str, is_slide: bool = False) -> list[Piece]:
    archive.stream(part, walk := _DrawingWalk(is_slide))
    return walk.flow.pieces


def related_pieces(archive: Archive, source: str, *kinds: str) -> list[Piece]:
    parts = related(archive, source, *kinds)
    return [piece for part in parts for piece in drawing_pieces(archive, part)]


def figure_pieces(archive: Archive, source: str) -> list[Piece]:
    """The text of a part's SmartArt and charts. A workbook has their labels in its cells."""
    pieces = related_pieces(archive, source, "diagramData", "chart", "chartEx")
    for chart in () if source.startswith("xl/") else related(archive, source, "chart"):
        archive.stream(chart, walk := _ChartLabels())
        pieces += map(Passage, dict.fromkeys(walk.labels))
    return pieces


class _ChartLabels(PartWalk):
    """The names of a chart's series and categories."""

    skipped = frozenset({"numRef", "numLit", "Fallback"})

    def __init__(self) -> None:
        super().__init__()
        self.labels: list[str] = []
        self._is_label = False

    def enter(self, name: str, attributes: Attributes) -> None:
        if is_label := name == "v":
            self.labels.append("")
        self._is_label = is_label

    def leave(self, name: str) -> None:
        self._is_label = False

    def characters(self, text: str) -> None:
        if self._is_label:
            self.labels[-1] += text


class _DrawingWalk(PartWalk):
    # `Fallback` repeats a shape for old programs, `fld` is a slide's number or date, `lstStyle`
    # has the bullets of levels that may be unused, and `rPh` is a pronunciation.
    skipped = frozenset({"Fallback", "fld", "lstStyle", "rPh"})

    def __init__(self, is_slide: bool) -> None:
        super().__init__()
        self.flow = Flow()
        self._is_slide = is_slide
        self._is_text = False
        self._placeholder = ""
        self._counter = ListCounter()
        self._depth = 1
        self._has_marker = False
        self._first_number: int | None = None

    def enter(self, name: str, attributes: Attributes) -> None:
        match name:
            case "t":
                self._is_text = True
            case "p" | "text":  # the second is a comment's
                self.flow.open_paragraph()
                self._is_text = name == "text"
                self._depth, self._first_number = 1, None
                self._has_marker = self._placeholder in ("body", "obj")
            case "br":
                self.flow.add_text("\n")
            case "pPr":
                self._depth = whole_number(attributes.get("lvl", "")) + 1
            case "buNone" | "buChar" | "buBlip":
                self._has_marker = name != "buNone"
            case "buAutoNum":
                self._has_marker = True
                self._first_number = whole_number(attributes.get("startAt", ""), 1)
            case "ph" if self._is_slide:
                self._placeholder = attributes.get("type", "obj")
            case "tbl":
                self._placeholder = ""
                self.flow.open_table()
            case "tr":
                self.flow.open_row()
            case "tc":
                self.flow.open_group()

    def leave(self, name: str) -> None:
        self._is_text = False
        match name:
            case "p" | "text":
                self.flow.close_paragraph(self._role())
            case "sp" | "pic" | "graphicFrame":
                self._placeholder, self._counter = "", ListCounter()
            case "tc":
                self.flow.add_cell(self.flow.close_group())
            case "tbl":
                self.flow.close_table()

    def characters(self, text: str) -> None:
        if self._is_text:
            self.flow.add_text(text)

    def _role(self) -> TextRole:
        if self._placeholder in ("title", "ctrTitle"):
            return TITLE
        if self._has_marker:
            return self._counter.item(None, self._depth, self._first_number)
        return PLAIN

"""Writing an HTML element's text with its structure: headings, lists, tables and code."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import count, repeat
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from jobs.extract.pages.markup_words import MarkupWords, by_tag
from jobs.extract.pages.tree import ancestors, outermost
from jobs.extract.text_writer import TextWriter

# These may stand inside a word. Any other element separates words.
INLINE = (
    "a,abbr,acronym,b,bdi,bdo,big,cite,code,data,del,dfn,em,font,i,ins,kbd,mark,nobr,q,ruby,s,"
    "samp,small,span,strike,strong,sub,sup,time,tt,u,var,wbr"
)
_INLINE_TAGS = by_tag(INLINE.split(","))
# These separate words, and still stand inside a line.
_IN_A_LINE = frozenset(("img", "picture", "source", "input", "math"))
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_CODE = frozenset(("pre", "listing", "xmp", "plaintext"))
_LISTS = frozenset(("ul", "ol", "menu", "dir"))
_SPECIAL = frozenset(("li", "table", "blockquote", *_LEVELS, *_CODE, *_LISTS))
_NEED_LINES = ",".join(["table", *_LEVELS, *_CODE])
_UNSEEN = "script,style,template,title"
_LANGUAGE = re.compile(r"\b(?:language|lang|highlight|brush:)[- ](?!default|none|source)([\w+#]+)")
_LONGEST_HEADING = 300
_LONGEST_PLAIN_CELL = 600
_MOST_COLUMNS = 100
_STEPS_TO_AN_ANCHOR = 10


def write_html(writer: TextWriter, root: LexborNode, words: MarkupWords | None = None) -> None:
    """Writes all the text in `root`. It takes what no reader sees out of the tree.

    It is faster with the `words` of the markup.
    """
    for unseen in outermost(root.css(_UNSEEN)):
        unseen.decompose(recursive=True)
    _HtmlWalk(writer, root, (words and words.selector(_INLINE_TAGS)) or INLINE).write()


class _Surroundings(NamedTuple):
    """What an element stands in.

    `numbers` numbers the items of the nearest list. `new_item` holds the nearest item's number
    until that item's first line is written.
    """

    depth: int
    is_quoted: bool
    numbers: Iterator[int | None]
    new_item: list[int | None]


class _HtmlWalk:
    """Walks the blocks without recursion, and leaves what lies within a line to the parser."""

    def __init__(self, writer: TextWriter, root: LexborNode, inline: str) -> None:
        self._writer = writer
        self._root = root
        separators = root.css(f":not({inline})")
        self._separators = {node.mem_id for node in separators}
        self._branches = ancestors(separators)
        self._pieces: list[str] = []

    @cached_property
    def _layouts(self) -> set[int]:
        return ancestors(self._root.css(_NEED_LINES))

    def _is_layout(self, node: LexborNode) -> bool:
        """Whether it holds something that needs lines of its own."""
        return node.mem_id in self._branches and node.mem_id in self._layouts

    def write(self) -> None:
        stack = [(iter([self._root]), _Surroundings(0, False, repeat(None), []), True)]
        separators, branches, pieces = self._separators, self._branches, self._pieces
        while stack:
            nodes, within, is_block = stack[-1]
            for node in nodes:
                if (key := node.mem_id) not in separators:
                    if key in branches:
                        stack.append((node.iter(include_text=True), within, False))
                        break
                    if (text := node.text()) and (pieces or not text.isspace()):
                        pieces.append(text)
                elif (tag := node.tag or "") in _IN_A_LINE:
                    pieces.append(f" {self._flat(node)} ")
                else:
                    if pieces:
                        self._end_line(within)
                    if not (inner := self._open(node, tag, within) if tag in _SPECIAL else within):
                        continue
                    if key in branches:
                        stack.append((node.iter(include_text=True), inner, True))
                        break
                    self._write_line(node.text(), inner)
            else:
                stack.pop()
                if is_block and pieces:
                    self._end_line(within)

    def _open(self, node: LexborNode, tag: str, within: _Surroundings) -> _Surroundings | None:
        """Writes a block whole, or returns what its children stand in."""
        if tag == "li":
            return _Surroundings(
                within.depth, within.is_quoted, within.numbers, [next(within.numbers)]
            )
        if tag in _CODE:
            self._writer.code(self._flat(node, "\n"), _language(node), within.depth)
            return None
        if tag == "table" and (rows := self._rows(node)):
            for caption in _children(node, "caption"):
                self._writer.paragraph(self._flat(caption), within.depth)
            self._writer.table(rows, within.depth)
            return None
        if tag in _LEVELS and not self._is_layout(node):
            if len(text := self._flat(node).strip()) <= _LONGEST_HEADING:
                self._writer.heading(text, _LEVELS[tag], _anchor(node))
                within.new_item.clear()
                return None
        elif tag in _LISTS:
            numbers = count(_number(node, "start")) if tag == "ol" else repeat(None)
            return _Surroundings(within.depth + 1, within.is_quoted, numbers, [])
        elif tag == "blockquote":
            return within._replace(is_quoted=True)
        return within

    def _end_line(self, within: _Surroundings) -> None:
        self._write_line("".join(self._pieces), within)
        self._pieces.clear()

    def _write_line(self, text: str, within: _Surroundings) -> None:
        if not text or text.isspace():
            return
        if within.new_item:
            self._writer.item(text, within.depth, within.new_item.pop())
        elif within.is_quoted:
            self._writer.quote(text, within.depth)
        else:
            self._writer.paragraph(text, within.depth)

    def _flat(self, element: LexborNode, separator: str = " ") -> str:
        """An element's text, with `separator` where a block inside it begins or ends."""
        if element.mem_id not in self._branches:
            return element.text()
        pieces, stack = [separator], [(element.iter(include_text=True), False)]

        def separate() -> None:
            if not pieces[-1].endswith(separator):
                pieces.append(separator)

        while stack:
            nodes, is_block = stack[-1]
            node = next(nodes, None)
            if node is None:
                stack.pop()
                if is_block:
                    separate()
            elif node.tag in _IN_A_LINE and node.mem_id not in self._branches:
                pieces.append(f" {node.text()}")
            elif node.tag == "br":
                pieces.append(separator)
            elif node.mem_id in self._separators or node.mem_id in self._branches:
                if is_block := node.mem_id in self._separators:
                    separate()
                stack.append((node.iter(include_text=True), is_block))
            elif text := node.text():
                pieces.append(text)
        return "".join(pieces[1:])

    def _rows(self, table: LexborNode) -> list[list[str]]:
        """The cells' texts, each in its column. No rows if the table only lays out a page."""
        if self._is_layout(table) or table.attrs.get("role") in ("presentation", "none"):
            return []
        grid = _Grid()
        for part in _children(table, "thead", "tbody", "tfoot"):
            for row in _children(part, "tr"):
                grid.add((cell, self._flat(cell)) for cell in _children(row, "td", "th"))
        rows = grid.rows
        if max(map(len, rows), default=0) < 2:
            return []
        if table.css_first("th"):
            return rows
        longest = max(len(" ".join(cell.split())) for row in rows for cell in row)
        return rows if longest <= _LONGEST_PLAIN_CELL else []


class _Grid:
    """A table's cells by column. A cell that spans several stands in the first of them."""

    def __init__(self) -> None:
        self.rows: list[list[str]] = []
        self._taken_until: dict[int, int] = {}

    def add(self, cells: Iterable[tuple[LexborNode, str]]) -> None:
        row: list[str] = []
        for cell, text in cells:
            while self._taken_until.get(len(row), 0) > len(self.rows):
                row.append("")
            first = len(row)
            row.append(text)
            if "colspan" in cell.attrs or "rowspan" in cell.attrs:
                end = min(first + _number(cell, "colspan"), _MOST_COLUMNS)
                row += [""] * (end - len(row))
                until = len(self.rows) + _number(cell, "rowspan")
                self._taken_until |= dict.fromkeys(range(first, end), until)
        self.rows.append(row)


def _children(node: LexborNode, *tags: str) -> Iterator[LexborNode]:
    return (child for child in node.iter() if child.tag in tags)


def _number(node: LexborNode, attribute: str) -> int:
    given = (node.attrs.get(attribute) or "").strip()
    return int(given) if given.isdecimal() and len(given) < 9 else 1


def _language(code: LexborNode) -> str:
    """Highlighters name it in a class of the block, of its child, or of one of two wrappers."""
    parent = code.parent
    for node in (code.css_first("code"), code, parent, parent and parent.parent):
        if node and node.is_element_node and (found := _LANGUAGE.search(_classes(node))):
            return found[1]
    return ""


def _classes(node: LexborNode) -> str:
    return node.attrs.get("class") or ""


def _anchor(heading: LexborNode) -> str:
    """The id of the heading or of a part of it, else of the nearest element that starts with it."""
    if name := heading.id:
        return name
    if next(heading.iter(), None) and (named := heading.css_first("[id],a[name]")):
        return _name(named)
    sign = heading.next
    if sign and sign.tag == "a" and "href" in sign.attrs and _name(sign) and not sign.text():
        return _name(sign)
    node: LexborNode | None = heading
    for _ in range(_STEPS_TO_AN_ANCHOR):
        if node is None:
            break
        if (before := node.prev) is None:
            node = node.parent
        elif not before.is_empty_text_node and before.text().strip():
            break
        else:
            node = before
        if node and node.is_element_node and (name := _name(node)):
            return name
    return ""


def _name(node: LexborNode) -> str:
    return node.id or (node.tag == "a" and node.attrs.get("name")) or ""

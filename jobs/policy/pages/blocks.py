"""A page as a tree of measured blocks: all that the choice of its content goes by."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

_LONGEST_TEASER = 600
_SHORTEST_TEASERS_TITLE = 20


class Purpose(IntEnum):
    """What a block's tag, role, class or id says that it is for. Of several, the highest counts."""

    UNKNOWN = 0
    SURROUNDINGS = 1  # a form or a dialog, or named as a header or a sidebar
    COMMENTS = 2
    MENU = 3
    TEASERS = 4
    FOOTER = 5
    PANEL = 6  # a tab, its label, a part of an accordion, a lead, a note or an answer
    LANDMARK = 7  # declared as a header, a footer or an aside
    WIDGET = 8  # an advertisement, buttons for sharing, a box to subscribe
    NAVIGATION = 9  # declared as such
    NEVER_CONTENT = 10  # breadcrumbs, a chooser of languages, a notice about cookies
    MAIN = 11

    @property
    def is_doubtful(self) -> bool:
        return self not in TRUSTED


TRUSTED = frozenset((Purpose.UNKNOWN, Purpose.PANEL, Purpose.MAIN))


class Headline(IntEnum):
    """How likely a heading is to be the page's own."""

    NO = 0
    SECOND_LEVEL = 1
    FIRST_LEVEL = 2
    IN_TITLE = 3


@dataclass(slots=True, eq=False)
class PageBlock:
    """An element. Blocks are listed in the page's order, so one holds those from `index` to `end`.

    Sizes count characters other than spaces. `linked` is the part of `size` that stands in links,
    and `prose` the part in running text. `title_link` is the size of the longest heading inside
    that is a link to another page. `controls` counts buttons and fields. `details` counts what
    people look up: tables of data, code, definitions, panels, downloads, mail addresses and
    telephone numbers. Only a block without children has `text`.
    """

    index: int
    end: int
    parent: "PageBlock | None"
    tag: str
    classes: str = ""
    text: str = ""
    purpose: Purpose = Purpose.UNKNOWN
    headline: Headline = Headline.NO
    is_hidden: bool = False
    size: int = 0
    linked: int = 0
    prose: int = 0
    title_link: int = 0
    links: int = 0
    controls: int = 0
    headings: int = 0
    details: int = 0

    def holds(self, other: "PageBlock") -> bool:
        return self.index <= other.index <= self.end

    @property
    def is_teaser(self) -> bool:
        """Whether it is a heading that links to another page, with a few lines about that page."""
        return self.title_link >= _SHORTEST_TEASERS_TITLE and self.size <= _LONGEST_TEASER

    @property
    def is_inert(self) -> bool:
        """Whether it has nothing to click. A menu or a widget has, whatever else bears its name."""
        return not (self.links or self.controls)


def children_of(parent: PageBlock, blocks: Sequence[PageBlock]) -> Iterator[PageBlock]:
    at = parent.index + 1
    while at <= parent.end:
        yield blocks[at]
        at = blocks[at].end + 1


def with_ancestors(blocks: Sequence[PageBlock]) -> set[PageBlock]:
    found: set[PageBlock] = set()
    block: PageBlock | None
    for block in blocks:
        while block and block not in found:
            found.add(block)
            block = block.parent
    return found


def size_of(text: str) -> int:
    """Letters outside ASCII weigh more, since a Chinese sentence has few of them."""
    spaces = text.count(" ") + text.count("\n")
    if "\t" in text:
        spaces += text.count("\t")
    if text.isascii():
        return len(text) - spaces
    text = text.replace("\xa0", "")
    return (len(text) + len(text.encode(errors="replace"))) // 2 - spaces

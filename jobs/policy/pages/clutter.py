"""Which blocks of a page are not its content. A block that is in doubt stays.

Little goes from inside the page's frame (see `layout`). More goes from around it, and most if the
page is an article, whose text is known to be in one place.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from jobs.policy.pages.blocks import TRUSTED, Headline, PageBlock, Purpose, with_ancestors
from jobs.policy.pages.layout import LONG_TEXT, layout_of
from jobs.policy.pages.purposes import ArticleClaim

_SHORTEST_ARTICLE = {
    ArticleClaim.NONE: math.inf,
    ArticleClaim.LOOSE: LONG_TEXT,
    ArticleClaim.FIRM: 200,
}
_LONGEST_WIDGET, _LONGEST_NOTE, _LONGEST_LABEL = 800, 200, 30
_FEWEST_IN_A_LIST = 3
_NEXT_TO_NOTHING = 15
_LAST_BLOCKS = 15
_MOST_SOURCES = 10
_SECTIONS = ("article", "section")
_NEVER_SPARED = (Purpose.NEVER_CONTENT, Purpose.NAVIGATION)


class PageFacts(NamedTuple):
    claim: ArticleClaim
    has_scripts: bool


class ContentChoice(NamedTuple):
    """The content is what the `roots` hold, less the `clutter`."""

    roots: list[PageBlock]
    clutter: list[PageBlock]


def choose(blocks: Sequence[PageBlock], facts: PageFacts) -> ContentChoice:
    """The first of `blocks` is the page's body."""
    choice = _ClutterChoice(blocks, facts)
    found = choice.candidates()
    spared = choice.what_the_page_lists(found)
    return ContentChoice(choice.roots(), [block for block in found if block not in spared])


class _ClutterChoice:
    def __init__(self, blocks: Sequence[PageBlock], facts: PageFacts) -> None:
        self._blocks, self._facts = blocks, facts
        layout = layout_of(blocks)
        self._core, self._frame, self._headline = layout.core, layout.frame, layout.headline
        self._mains = layout.mains
        self._is_article = layout.prose >= _SHORTEST_ARTICLE[facts.claim]
        self._is_long = self._is_article or layout.prose >= LONG_TEXT
        self._frame_is_page = self._frame.size > 0.95 * blocks[0].size
        ends = [layout.core, *layout.mains, *filter(None, [layout.headline])]
        self._spine = with_ancestors(ends)
        self._spines_kinds = {_kind(block) for block in with_ancestors([layout.core])}
        self._in_main = set[int]().union(*(range(m.index, m.end + 1) for m in self._mains))
        doubtful = [block for block in blocks if block.purpose not in TRUSTED]
        self._holding_doubts = with_ancestors(doubtful)
        menus = [b for b in doubtful if b.purpose in (Purpose.MENU, Purpose.NAVIGATION) and b.links]
        self._holding_menus = with_ancestors(menus)
        first_prose = next((b for b in blocks if b.prose and b.end == b.index), blocks[0])
        self._start = layout.headline or first_prose
        headings = [block for block in blocks if block.headline]
        self._titled = with_ancestors([b for b in headings if b.headline == Headline.IN_TITLE])
        self._seen: set[str] = set()
        self._is_all_in_main = not self._headline or self._headline.index in self._in_main

    def roots(self) -> list[PageBlock]:
        return self._mains if self._mains and self._is_all_in_main else [self._blocks[0]]

    def candidates(self) -> list[PageBlock]:
        found = []
        passed = framed = sectioned = doubted = spared = 0  # each the last index of a run of blocks
        for block in self._blocks:
            if block.index <= passed or not block.size:
                continue
            if block.index > doubted and self._is_all_content(block):
                passed = block.end
                continue
            if block.tag in _SECTIONS or block.purpose == Purpose.MAIN:
                sectioned = max(sectioned, block.end)
            if block in self._spine:
                continue
            if block.index > framed and self._continues_the_core(block):
                framed = block.end
            is_framed = block.index <= framed or self._frame.holds(block)
            if block.index <= spared:
                is_clutter = block.purpose in _NEVER_SPARED or (
                    block.purpose.is_doubtful and self._is_clutter_in_frame(block)
                )
            else:
                is_in_section = block.index <= sectioned
                is_clutter = block.index <= doubted or self._is_clutter(
                    block, is_framed, is_in_section
                )
            if not is_clutter:
                continue
            if not self._may_inform(block, is_framed):
                found.append(block)
                passed = block.end
            elif _is_for_reading(block, is_framed):
                spared = max(spared, block.end)
                self._is_all_in_main &= block.index in self._in_main
            else:
                doubted = max(doubted, block.end)
        return found

    def _is_all_content(self, block: PageBlock) -> bool:
        """Whether no rule could take it, or a part of it, for clutter. Most text is so."""
        if block.links or self._is_article or block in self._holding_doubts:
            return False
        return not self._mains or block.index in self._in_main

    def _may_inform(self, block: PageBlock, is_framed: bool) -> bool:
        """Whether a block that stands where clutter does may hold something to look up.

        It stays unless it is mostly links. Then its parts are judged one by one.
        """
        purpose = block.purpose
        if purpose in _NEVER_SPARED or purpose in (Purpose.WIDGET, Purpose.COMMENTS):
            return False
        if purpose in (Purpose.LANDMARK, Purpose.FOOTER) and block.tag != "aside":
            return is_framed and block.is_inert and block.parent not in self._spine
        if block.is_hidden and (block in self._titled or (purpose.is_doubtful and not is_framed)):
            return False
        if self._is_article and not is_framed and purpose.is_doubtful:
            return False
        is_below_banner = block.index > self._start.index or block.tag in ("aside", "section")
        if block.details and is_below_banner:
            return purpose != Purpose.MENU or block.is_inert
        is_a_section = block.headings and block.end > block.index and purpose != Purpose.TEASERS
        if is_a_section and block.linked * 5 < block.size:
            if block.is_inert and (is_framed or not self._is_article or not purpose.is_doubtful):
                return block.index > self._start.index or not purpose.is_doubtful
            return not (
                purpose.is_doubtful or block.title_link or block.controls or self._is_article
            )
        return False

    def _continues_the_core(self, block: PageBlock) -> bool:
        """Whether it is another of the kind that holds the core: the next post, tab or section."""
        if block.parent not in self._spine or block.purpose.is_doubtful or block.is_teaser:
            return False
        if block.purpose == Purpose.PANEL:
            return block.linked * 2 < block.size
        is_a_kind = bool(block.classes) or block.tag in _SECTIONS
        return is_a_kind and _kind(block) in self._spines_kinds and block.linked * 2 < block.size

    def _is_clutter(self, block: PageBlock, is_framed: bool, is_in_section: bool) -> bool:
        purpose = block.purpose
        if self._mains and block.index not in self._in_main and not self._is_above_main(block):
            return True
        if purpose == Purpose.NEVER_CONTENT:
            return True
        if purpose == Purpose.NAVIGATION:
            was_never_closed = block.headings > 0 and block.prose > max(block.linked, LONG_TEXT)
            has_tiles = block.headings >= block.links > 1 and block.index > self._start.index
            return not (was_never_closed or (has_tiles and is_framed and not self._is_long))
        if self._is_article and self._is_articles_clutter(block, is_framed):
            return True
        if self._is_menu(block):
            return True
        if not is_framed:
            return self._is_clutter_around_frame(block, is_in_section)
        if self._frame_is_page and not is_in_section and block.parent in self._spine:
            is_last = self._blocks[0].end - block.end < _LAST_BLOCKS
            if purpose == Purpose.LANDMARK or (purpose == Purpose.FOOTER and is_last):
                return True
        return self._is_clutter_in_frame(block)

    def _is_above_main(self, block: PageBlock) -> bool:
        """Whether it stands with a headline that the `main` element has left out."""
        headline = self._headline
        return bool(headline and headline.index < block.index < self._mains[0].index)

    def _is_menu(self, block: PageBlock) -> bool:
        """Whether its place makes it one: above the headline, or in a column beside the text."""
        if block.links < _FEWEST_IN_A_LIST or block.linked < 0.65 * block.size or block.prose:
            return False
        if block.end < self._start.index:
            return block in self._holding_menus or self._start.headline > Headline.SECOND_LEVEL
        if self._is_in_header(block):
            return True
        is_a_column = block.tag == "td" and block.parent in self._spine
        return is_a_column and self._is_long and not self._core.holds(block)

    def _is_in_header(self, block: PageBlock) -> bool:
        """Whether it is in a header that stays only for the headline's sake."""
        parent = block.parent
        if parent is None or parent not in self._spine:
            return False
        return parent.purpose.is_doubtful and parent.end < self._core.index

    def _is_repeated(self, block: PageBlock) -> bool:
        """Captions and notes around the text may be given once for each size of screen."""
        if block.size < _LONGEST_LABEL or (self._core.holds(block) and not _is_caption(block)):
            return False
        is_seen = (text := block.text.strip()) in self._seen
        self._seen.add(text)
        return is_seen and bool(text)

    def _is_articles_clutter(self, block: PageBlock, is_framed: bool) -> bool:
        purpose, core = block.purpose, self._core
        if self._is_repeated(block):
            return True
        if purpose == Purpose.COMMENTS:
            return block.index > core.end or block.controls > 0
        if block.is_hidden and block in self._titled:  # the article again, for machines
            return True
        if core.holds(block):
            is_teasing = (block.is_teaser and block.end > block.index) or purpose == Purpose.TEASERS
            return is_teasing and block.size * 3 < core.size
        if purpose == Purpose.PANEL:
            return False
        is_after = block.index > core.end
        if not is_framed and self._headline:
            return purpose.is_doubtful or block.title_link > 0 or block.prose * 4 < core.prose
        if is_after and purpose.is_doubtful and not block.is_inert and block.tag != "form":
            return True
        is_further_reading = is_framed and is_after and block.links <= _MOST_SOURCES
        return block.linked * 2 > block.size and not (is_further_reading and not block.title_link)

    def _is_clutter_in_frame(self, block: PageBlock) -> bool:
        purpose, links = block.purpose, block.linked / block.size
        if purpose == Purpose.WIDGET:
            if block.is_inert:  # a slogan, or the word "Advertisement"
                is_above = block.index < self._start.index or not self._frame.holds(block)
                return block.size < (2 * _LONGEST_LABEL if is_above else _NEXT_TO_NOTHING)
            is_for_clicking = block.controls > 0 or links > 0.3 or block.size < 2 * _LONGEST_LABEL
            return is_for_clicking and block.size < _LONGEST_WIDGET
        if purpose == Purpose.MENU:
            return links > 0.5
        if self._is_long and purpose == Purpose.TEASERS and (block.is_teaser or links > 0.2):
            return True
        if self._is_long and block.is_teaser and not self._core.holds(block):
            return True
        if not (purpose.is_doubtful and block.links >= _FEWEST_IN_A_LIST and links > 0.5):
            return False
        if block.title_link:  # a post's header, on a page that lists posts
            return self._is_long and not self._core.holds(block)
        return purpose != Purpose.TEASERS

    def _is_clutter_around_frame(self, block: PageBlock, is_in_section: bool) -> bool:
        purpose, links = block.purpose, block.linked / block.size
        if purpose in (Purpose.LANDMARK, Purpose.FOOTER) and not is_in_section:
            return True
        if self._is_long and links > 0.5 and not (block.prose or block.headline):
            return True
        is_for_clicking = links > 0.3 or (block.controls > 0 and block.size < _LONGEST_NOTE)
        if self._is_long and is_for_clicking and purpose.is_doubtful:
            return purpose != Purpose.COMMENTS
        return self._is_clutter_in_frame(block)

    def what_the_page_lists(self, found: list[PageBlock]) -> set[PageBlock]:
        """Of the blocks that look like clutter, those that are the very point of the page."""
        if self._is_article:
            return set()
        headline = self._headline
        rest = self._blocks[0].size - sum(block.size for block in found)
        rest -= headline.size if headline else 0
        is_bare = rest < _NEXT_TO_NOTHING
        if is_bare and not (headline or self._mains):
            return set(found) if not rest and self._is_whole_page(found) else set()
        kinds: dict[tuple[Purpose, str], list[PageBlock]] = defaultdict(list)
        for block in found:
            if self._may_be_listed(block, is_bare):
                is_a_menu = block.purpose in (Purpose.MENU, Purpose.NAVIGATION) and not is_bare
                kind = block.purpose, block.classes.partition(" ")[0]
                kinds[(Purpose.MENU, "") if is_a_menu else kind].append(block)
        largest = max(kinds.values(), key=lambda kind: sum(b.size for b in kind), default=[])
        is_a_list = sum(block.links or 1 for block in largest) >= _FEWEST_IN_A_LIST
        outweighs = is_a_list and sum(block.size for block in largest) > rest
        return set(largest) if outweighs or (is_bare and is_a_list) or not rest else set()

    def _is_whole_page(self, found: list[PageBlock]) -> bool:
        """Whether one list is all there is, and not the menu of a page whose content is missing."""
        has_main = any(block.purpose == Purpose.MAIN for block in self._blocks)
        if len(found) != 1 or has_main or self._facts.has_scripts:
            return False
        return found[0].links >= _FEWEST_IN_A_LIST or found[0].purpose < Purpose.NAVIGATION

    def _may_be_listed(self, block: PageBlock, is_bare: bool) -> bool:
        if block.purpose in (Purpose.NEVER_CONTENT, Purpose.FOOTER) or block.tag == "footer":
            return False
        if self._mains and block.index not in self._in_main:
            return False
        if self._headline and block.index < self._headline.index:
            return is_bare and self._headline.tag != "h1"
        if is_bare:
            return True
        if block.purpose in (Purpose.LANDMARK, Purpose.SURROUNDINGS) or self._is_in_header(block):
            return False
        if block.purpose in (Purpose.NAVIGATION, Purpose.MENU):
            return self._frame.holds(block) and self._headline is not None
        return True


def _is_for_reading(block: PageBlock, is_framed: bool) -> bool:
    if is_framed:
        return block.linked * 2 < block.size or block.links <= block.details
    return block.linked * 2 < block.size and not block.controls


def _is_caption(block: PageBlock) -> bool:
    near = (block, block.parent or block)
    return any(b.tag == "figcaption" or "caption" in b.classes for b in near)


def _kind(block: PageBlock) -> tuple[PageBlock | None, str, str]:
    return block.parent, block.tag, block.classes.partition(" ")[0]

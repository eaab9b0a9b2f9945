"""Where a page's content lies.

The *core* is the block that holds most of the running text. The *frame* is the smallest block
that holds both the core and the headline.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from jobs.policy.pages.blocks import Headline, PageBlock, Purpose, children_of, with_ancestors

# The core holds this share of its parent's running text.
_MOST = 0.7
# Running text counts this much in a block that is named as something other than content.
_DOUBTED = 0.15
LONG_TEXT = 700
_FEWEST_IN_A_MENU = 3


@dataclass(frozen=True)
class PageLayout:
    """`mains` are the page's `main` elements, unless its text is plainly elsewhere.

    `prose` is the size of the core's running text.
    """

    mains: list[PageBlock]
    core: PageBlock
    headline: PageBlock | None
    frame: PageBlock
    prose: float


def layout_of(blocks: Sequence[PageBlock]) -> PageLayout:
    """The first of `blocks` is the page's body."""
    headlines = _headlines(blocks)
    weights = _ProseWeights(blocks, with_ancestors([h for h in headlines if h.tag == "h1"]))
    mains = _mains(blocks, weights)
    core = weights.core_of(max(mains, key=lambda main: main.size, default=blocks[0]))
    headline = _headline_of(core, headlines)
    frame = core
    while headline and frame.parent and not frame.holds(headline):
        frame = frame.parent
    return PageLayout(mains, core, headline, frame, weights.inside[core.index])


class _ProseWeights:
    """Each block's running text, less most of what stands in doubtful blocks inside it."""

    def __init__(self, blocks: Sequence[PageBlock], headed: set[PageBlock]) -> None:
        self._blocks = blocks
        self._headed = headed
        self.inside = [float(block.prose) for block in blocks]
        self._for_parent = self.inside.copy()
        for block in reversed(blocks):
            if block.prose and block.parent:
                weight = self.inside[block.index]
                if block.purpose or block.title_link:
                    weight *= self._share(block)
                if weight != block.prose:
                    self._for_parent[block.index] = weight
                    self.inside[block.parent.index] -= block.prose - weight

    def _share(self, block: PageBlock) -> float:
        if block.purpose == Purpose.NEVER_CONTENT:
            return 0
        return _DOUBTED if self._is_doubted(block) else 1

    def _is_doubted(self, block: PageBlock) -> bool:
        return block not in self._headed and (block.purpose.is_doubtful or block.is_teaser)

    def core_of(self, core: PageBlock) -> PageBlock:
        while (weight := self.inside[core.index]) >= 1 and core.end > core.index:
            child = max(children_of(core, self._blocks), key=lambda c: self._for_parent[c.index])
            if child.end == child.index or self._for_parent[child.index] < _MOST * weight:
                break
            if child.purpose == Purpose.NAVIGATION and not child.headings:
                break
            # On a page of few words, the longest sentence may well be the footer's.
            if self._is_doubted(child) and child.prose < LONG_TEXT:
                break
            core = child
        return core


def _headlines(blocks: Sequence[PageBlock]) -> list[PageBlock]:
    found, passed = [], -1
    for block in blocks:
        if block.index > passed:
            if block.headline:
                found.append(block)
            elif (block.purpose or block.tag == "footer") and _has_no_headline(block):
                passed = block.end
    return found


def _has_no_headline(block: PageBlock) -> bool:
    if block.purpose == Purpose.NAVIGATION:  # unless it was never closed
        return block.linked * 2 > block.size
    return block.purpose == Purpose.NEVER_CONTENT or block.tag == "footer"


def _mains(blocks: Sequence[PageBlock], weights: _ProseWeights) -> list[PageBlock]:
    mains: list[PageBlock] = []
    for block in [block for block in blocks if block.purpose]:
        if block.purpose == Purpose.MAIN and block.size and not (mains and mains[-1].holds(block)):
            mains.append(block)
    outside = weights.inside[0] - sum(weights.inside[main.index] for main in mains)
    return mains if outside < 3 * sum(main.size for main in mains) else []


def _headline_of(core: PageBlock, headlines: Sequence[PageBlock]) -> PageBlock | None:
    inside = [headline for headline in headlines if core.holds(headline)]
    before = [headline for headline in headlines if headline.index < core.index]
    above = next((h for h in reversed(before) if h.headline > Headline.SECOND_LEVEL), None)
    if own := next((h for h in inside if h.tag == "h1"), None):
        earlier = [h for h in (above, inside[0]) if h and h.headline > own.headline]
        return earlier[-1] if earlier else own
    if inside and inside[0].headline == Headline.IN_TITLE:
        is_a_mention = not inside[0].headings or (above and above.size >= inside[0].size)
        return above if above and is_a_mention else inside[0]
    if above:
        return above
    if before and (parent := before[-1].parent) and parent.links < _FEWEST_IN_A_MENU:
        return before[-1]
    return inside[0] if inside else None

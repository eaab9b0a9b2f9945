"""Which of several addresses with one content is indexed, and when a canonical address holds."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from jobs.policy.addresses.urls import origin_of, path_of, route_of
from jobs.policy.judging.text_comparison import MOST_CHARACTERS, Version

# A canonical page must hold this share of the page's words. Under another title, it must hold more.
_HELD, _HELD_UNDER_ANOTHER_TITLE = 0.8, 0.9
# And the page must make up this share of it. A home page that shows an article is not that article.
_MADE_UP = 0.5
# Chinese and Japanese have no spaces, so each character stands for a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")
_INDEX_PAGE = re.compile(r"(?i)(?<=/)(?:index|default)\.\w+$")


class Candidate(NamedTuple):
    """One of the addresses that give the same page.

    `is_start`: it is a start address's page, which the site also gives for unknown addresses.
    """

    address: str
    is_canonical: bool = False
    is_start: bool = False
    is_failing: bool = False
    is_indexed: bool = False

    @property
    def rank(self) -> tuple[bool, bool, bool, bool, int, str]:
        """The lowest is chosen. A failure changes nothing, so a failing page keeps its place."""
        return (
            not (self.is_failing and self.is_indexed),
            self.is_failing,
            not self.is_start,
            not self.is_canonical,
            len(self.address),
            self.address,
        )


def says_much_the_same(page: Version, canonical: Version) -> bool:
    """Whether hardly anything is lost if `canonical` is indexed in the place of `page`."""
    if not page.text:
        return True
    own, its = _word_pairs(page.text), _word_pairs(canonical.text)
    shared = (own & its).total()
    shorter, longer = sorted((page.title.casefold(), canonical.title.casefold()), key=len)
    held = _HELD if shorter in longer else _HELD_UNDER_ANOTHER_TITLE
    is_as_long = len(page.text) * held <= max(len(canonical.text), MOST_CHARACTERS)
    return is_as_long and shared >= max(held * own.total(), _MADE_UP * its.total(), 1)


def _word_pairs(text: str) -> Counter[tuple[str, str]]:
    """Numbers count, since the pages of a list may differ in nothing else."""
    return Counter(pairwise(["", *_WORD.findall(text[:MOST_CHARACTERS].casefold())]))


def shorter_spellings(address: str) -> set[str]:
    """The shorter addresses at which sites commonly give the same page."""
    origin, path = origin_of(address), path_of(address)
    folder = _INDEX_PAGE.sub("", path)
    pages = {origin + one for one in (path, folder, folder.rstrip("/")) if one}
    if route := route_of(address):
        routes = {route, route_of(route.partition("?")[0].rstrip("/"))}
        pages = {page + one for page in pages for one in routes}
    return pages - {address}

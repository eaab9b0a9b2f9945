"""Sparing a search of the tree for what the markup never mentions."""

import re
from collections.abc import Collection
from functools import lru_cache

import re2

_asked_for: dict[str, None] = {}


class MarkupWords:
    """`word in words` ignores case, and costs next to nothing.

    A word is a tag such as `<base`, a class such as `.badge`, an id such as `#app`, or any other
    piece of the markup. One pass looks for all the words that earlier pages were asked about.
    """

    def __init__(self, markup: str) -> None:
        self._markup = markup.encode(errors="replace")
        known = tuple(_asked_for)
        self._occurs = dict.fromkeys(known, False)
        for number in _all_at_once(known).Match(self._markup) or ():
            self._occurs[known[number]] = True

    def __contains__(self, word: str) -> bool:
        if word not in self._occurs:
            _asked_for[word] = None
            self._occurs[word] = re2.search(_pattern(word), self._markup, _OPTIONS) is not None
        return self._occurs[word]

    def selector(self, by_word: dict[str, str]) -> str:
        """The selectors whose words occur, as one."""
        occurs = self._occurs
        return ",".join(
            [one for word, one in by_word.items() if occurs.get(word, True) and word in self]
        )


def by_tag(tags: Collection[str]) -> dict[str, str]:
    """For `selector`, which is then faster for each tag that it leaves out."""
    return {f"<{tag}": tag for tag in tags}


_OPTIONS = re2.Options()
_OPTIONS.encoding, _OPTIONS.case_sensitive = re2.Options.Encoding.LATIN1, False


@lru_cache(maxsize=1)
def _all_at_once(words: tuple[str, ...]) -> re2.Set:
    patterns = re2.Set.SearchSet(_OPTIONS)
    for word in words:
        patterns.Add(_pattern(word))
    patterns.Compile()
    return patterns


def _pattern(word: str) -> bytes:
    name, start = re.escape(word[1:]), word[0] if word[1:2].isalpha() or word[1:2] == "_" else ""
    patterns = {
        "<": rf"<{name}(?:[^a-z]|$)",
        ".": rf"""class\s*=\s*["']?(?:[^"'<>]*\s)?{name}(?:[\s"'<>]|$)""",
        "#": rf"""id\s*=\s*["']?{name}[\s"'>]""",
    }
    return patterns.get(start, re.escape(word)).encode()

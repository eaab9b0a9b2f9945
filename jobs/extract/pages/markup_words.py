"""Sparing a search of the tree for what the markup never mentions."""

import re

_TAG = re.compile(rb"<[a-z]+")
_CLASSES = re.compile(rb"""class ?= ?["']?([^"'<>]*)""")


class MarkupWords:
    """`word in words` ignores case, and costs a small part of what a selector does.

    A word is a tag such as `<base`, a class such as `.badge`, or any other piece of the markup.
    """

    def __init__(self, markup: str) -> None:
        self.lowered = markup.encode(errors="replace").lower()
        classes = b" ".join(set(_CLASSES.findall(self.lowered))).split()
        self._names = {*_TAG.findall(self.lowered), *(b"." + name for name in classes)}

    def __contains__(self, word: str) -> bool:
        return word.encode() in (self._names if word[0] in "<." else self.lowered)

    def selector(self, by_word: dict[str, str]) -> str:
        """The selectors whose words occur, as one."""
        return ",".join(selector for word, selector in by_word.items() if word in self)

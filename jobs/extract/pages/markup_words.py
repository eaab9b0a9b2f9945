"""Sparing a search of the tree for what the markup never mentions."""


class MarkupWords:
    """`"<base" in words` ignores case, and costs a small part of what a selector does."""

    def __init__(self, markup: str) -> None:
        self.lowered = markup.encode(errors="replace").lower()

    def __contains__(self, word: str) -> bool:
        return word.encode() in self.lowered

    def selector(self, by_word: dict[str, str]) -> str:
        """The selectors whose words occur, as one."""
        return ",".join(selector for word, selector in by_word.items() if word in self)

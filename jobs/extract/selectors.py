"""Checking a CSS selector that a person has typed."""

from selectolax.lexbor import LexborHTMLParser, SelectolaxError


def selector_error(selector: str) -> str:
    try:
        LexborHTMLParser("").css(selector)
    except SelectolaxError:
        return f"“{selector}” is not a CSS selector. Write it like main, .content or #article."
    return ""

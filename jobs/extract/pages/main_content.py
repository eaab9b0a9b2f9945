"""Choosing a page's content, and taking everything else out of its tree."""

from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from jobs.extract.pages.crawler_marks import remove_marked
from jobs.extract.pages.markup_words import MarkupWords
from jobs.extract.pages.measuring import MeasuredPage
from jobs.extract.pages.sign_in import password_fields, remove_sign_in_box
from jobs.extract.pages.tree import outermost, remove
from jobs.policy.content.properties import Crawled
from jobs.policy.content.results import ExtractOptions
from jobs.policy.pages.clutter import PageFacts, choose
from jobs.policy.pages.purposes import article_claim


class MainContent(NamedTuple):
    """`roots` hold the page's text. `passwords` counts the password fields that belong to it."""

    roots: list[LexborNode]
    passwords: int = 0
    note: str = ""


def main_content(
    tree: LexborHTMLParser,
    words: MarkupWords,
    crawled: Crawled,
    reading: ExtractOptions,
    has_scripts: bool,
) -> MainContent:
    """The source's selectors come first: what they choose is not judged by its layout."""
    if (body := tree.body) is None:
        return MainContent([])
    if reading.ignore_selector:
        remove(tree.css(reading.ignore_selector))

    chosen = outermost(tree.css(reading.content_selector)) if reading.content_selector else []
    if chosen:
        passwords = sum(len(root.css("input[type=password i]")) for root in chosen)
        if reading.obey_tags:
            remove_marked(chosen, words)
        return MainContent(chosen, passwords)

    title = " ".join(crawled.get("html:title", []) + crawled.get("og:title", []))
    fields = password_fields(body) if "password" in words else []
    # A crawl that should be logged in is not shown such a box, whatever stands beside it.
    if fields and not reading.has_login and remove_sign_in_box(body, fields, title):
        fields = []
    if reading.obey_tags:
        remove_marked([body], words)
    if "<option" in words:
        remove(body.css("select,datalist"))
    page = MeasuredPage(body, title, words)
    roots = _without_clutter(page, PageFacts(article_claim(crawled), has_scripts))
    note = "The content selector matches nothing here, so the main content was used."
    return MainContent(roots, len(fields), note if reading.content_selector else "")


def _without_clutter(page: MeasuredPage, facts: PageFacts) -> list[LexborNode]:
    roots, clutter = choose(page.blocks, facts)
    for block in clutter:
        page.nodes[block.index].replace_with(" ")
    return [page.nodes[root.index] for root in roots]

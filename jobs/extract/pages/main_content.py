"""Choosing a page's content, and taking everything else out of its tree."""

from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from jobs.extract.pages.crawler_marks import remove_marked
from jobs.extract.pages.measuring import MeasuredPage
from jobs.extract.pages.sign_in import password_fields, remove_sign_in_box
from jobs.extract.pages.tree import outermost, remove
from jobs.extract.pages.unseen_text import settle_fallbacks
from jobs.policy.content.properties import Crawled
from jobs.policy.content.results import ExtractOptions
from jobs.policy.pages.clutter import PageFacts, choose

_NOT_TEXT = "script,style,template,svg,iframe,noframes,noembed,title,rt,rp,video,audio"
_CHOOSERS = ("select", "datalist")
_ARTICLE_TYPES = ("NewsArticle", "BlogPosting", "ReportageNewsArticle")
_DISCUSSION_TYPES = ("DiscussionForumPosting", "QAPage", "FAQPage", "CollectionPage")


class MainContent(NamedTuple):
    """`roots` hold the page's text. `passwords` counts the password fields that belong to it."""

    roots: list[LexborNode]
    passwords: int = 0
    has_scripts: bool = False
    note: str = ""


def main_content(
    tree: LexborHTMLParser, markup: str, crawled: Crawled, reading: ExtractOptions
) -> MainContent:
    if (body := tree.body) is None:
        return MainContent([])
    found = tree.css(f"{_NOT_TEXT},noscript,select,datalist")
    has_scripts = any(node.tag == "script" for node in found)
    fallbacks = [node for node in found if node.tag == "noscript"]
    choosers = [node for node in found if node.tag in _CHOOSERS]
    for node in outermost(n for n in found if n.tag not in ("noscript", *_CHOOSERS)):
        node.decompose(recursive=False)
    settle_fallbacks(body, fallbacks)
    if reading.ignore_selector:
        remove(tree.css(reading.ignore_selector))

    chosen = outermost(tree.css(reading.content_selector)) if reading.content_selector else []
    if chosen:
        passwords = sum(len(root.css("input[type=password i]")) for root in chosen)
        if reading.obey_tags:
            remove_marked(chosen, markup)
        return MainContent(chosen, passwords, has_scripts)

    title = " ".join(crawled.get("html:title", []) + crawled.get("og:title", []))
    fields = password_fields(body)
    # A crawl that should be logged in is not shown such a box, whatever stands beside it.
    if fields and not reading.has_login and remove_sign_in_box(body, fields, title):
        fields = []
    if reading.obey_tags:
        remove_marked([body], markup)
    remove(choosers)
    roots = _without_clutter(body, title, PageFacts(_says_article(crawled), has_scripts))
    note = "The content selector matches nothing here, so the main content was used."
    return MainContent(roots, len(fields), has_scripts, note if reading.content_selector else "")


def _without_clutter(body: LexborNode, title: str, facts: PageFacts) -> list[LexborNode]:
    page = MeasuredPage(body, title)
    roots, clutter = choose(page.blocks, facts)
    for block in clutter:
        page.nodes[block.index].replace_with(" ")
    return [page.nodes[root.index] for root in roots]


def _says_article(crawled: Crawled) -> bool:
    types = crawled.get("jsonld:@type", [])
    if any(kind in types for kind in _DISCUSSION_TYPES):
        return False
    is_dated = "meta:article:published_time" in crawled
    return is_dated or any(kind in types for kind in _ARTICLE_TYPES)

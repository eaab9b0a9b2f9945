"""What an element is for, by its tag, its role, and the words that authors use in their names."""

import re
from collections.abc import Mapping
from enum import Enum
from functools import lru_cache

from jobs.policy.pages.blocks import Purpose

_TAGS = {
    "main": Purpose.MAIN,
    "nav": Purpose.NAVIGATION,
    "search": Purpose.WIDGET,
    "details": Purpose.PANEL,
    **dict.fromkeys(("header", "footer", "aside"), Purpose.LANDMARK),
    **dict.fromkeys(("form", "dialog"), Purpose.SURROUNDINGS),
}
_ROLES = {
    "main": Purpose.MAIN,
    "search": Purpose.WIDGET,
    **dict.fromkeys(("navigation", "menu", "menubar", "toolbar"), Purpose.NAVIGATION),
    **dict.fromkeys(("banner", "contentinfo", "complementary"), Purpose.LANDMARK),
    **dict.fromkeys(("dialog", "alertdialog"), Purpose.SURROUNDINGS),
    **dict.fromkeys(("tab", "tablist", "tabpanel", "note", "doc-footnote"), Purpose.PANEL),
}
# Each pattern matches whole words of a name: `mainNav_top` is read as "main nav top".
_WORDS = {
    Purpose.NEVER_CONTENT: r"\w*bread ?crumbs?\w*|nav ?(header|footer)|edit ?section"
    r"|(skip|jump) ?(links?|to|nav\w*)|(back|scroll|go) to top"
    r"|(lang|language|locale|version|theme) ?(switch|select|choos|pick)\w*",
    Purpose.WIDGET: r"ads?|advert\w*|ad(sense|slot|unit|box|container)|sponsored"
    r"|share|sharing|share(bar|box|tools|this|daddy|buttons?)|add(this|toany)"
    r"|social ?(links?|icons?|buttons?|bar)|newsletter|subscribe|sign ?up"
    r"|search ?(box|form|bar|menu)|respond|comment ?form|copy ?(button|btn)|^close$|tagline|slogan",
    Purpose.PANEL: r"tabs?|accordion|faqs?|footnotes?|answers?|standfirst|^(lead|intro)$",
    Purpose.FOOTER: r"\w*footer\w*|foot|copyright|colophon",
    Purpose.TEASERS: r"related\w*|recommend(ed|er|s)?|popular|trending|most (read|viewed)"
    r"|teasers?|promos?|read (more|next|also)|more (stories|news|articles|from)"
    r"|recirc\w*|outbrain|taboola",
    Purpose.MENU: r"\w*nav|nav(bar|box|links?|menu|i)|\w*navigation|\w*menus?|menu(bar|item)"
    r"|pagination|pager|tool ?bar|(page|site|user|article) ?tools|tags|tag ?cloud|social"
    r"|(prev|previous|next) ?(next|post|page|article|story|link)|\w*langs?|languages",
    Purpose.COMMENTS: r"comments?|comments?(list|area|block)|disqus",
    Purpose.SURROUNDINGS: r"\w*header|masthead|banner|top ?bar|logo|\w*side ?bar\w*|rail"
    r"|aside|widget|modal|popup|overlay|log ?in|subscription|author|bio",
}
_PATTERNS = [(purpose, re.compile(rf"\b(?:{words})\b")) for purpose, words in _WORDS.items()]
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_HASH = re.compile(r"(?:[A-Za-z]{0,20}[0-9]+[A-Za-z]){2}[A-Za-z0-9]*|[0-9][a-f]+")
# Such a name tells of a state, a style or a subject: has-sidebar, category-social, md:ad-2.
_OF_A_SUBJECT = re.compile(r"^(?:tag|category|topic|type|format|highlight|field)-|[:\[/]")
_OF_A_STATE = re.compile(
    r"\b(?:has|with|without|no|is|not|embed|jobs?|price|market|plans?|archives?)\b"
)
# Page builders call every part of the content a widget.
_BUILDERS_PART = re.compile(r"\b(?:elementor|so|siteorigin|sf|cms) widget\b")
_PERMALINK = re.compile(r"(?i)header-?link|perma-?link|hash-?link|anchor")
_SITES_NAME = re.compile(r"(?i)logo|brand|site[-_]?(?:title|name)")

_ARTICLES = re.compile(r"(?:NewsArticle|BlogPosting)$")
_COLLECTIONS = re.compile(r"(?:DiscussionForumPosting|QAPage|FAQPage|CollectionPage)$")

_CONSENT = re.compile(r"(?i)cookie|consent|gdpr|onetrust")
_NOTICE = re.compile(r"(?i)banner|bar\b|notice|consent|pop-?up|dialog|modal|law|message|warn|alert")
_COOKIES = re.compile(r"(?i)cookie|куки|çerez|eväste|kakor|süti|ciastecz|クッキー|쿠키")
_ASKS_CONSENT = re.compile(
    r"(?i)\b(?:we use|uses cookies|accept|agree|consent|akzept|zustimm|verwende|acept|accett|aceit"
    r"|akkoord|akcept|utili[sz]|использ)|同意"
)


@lru_cache(maxsize=4096)
def purpose_of(tag: str, role: str, names: str) -> Purpose:
    """`names` are an element's classes, or its id."""
    declared = _ROLES.get(role.lower()) or _TAGS.get(tag, Purpose.UNKNOWN)
    named = max(map(_named, names.split()), default=Purpose.UNKNOWN)
    return named if tag == "aside" and named == Purpose.PANEL else max(declared, named)


@lru_cache(maxsize=8192)
def _named(name: str) -> Purpose:
    words = _BUILDERS_PART.sub("", " ".join(_WORD.findall(_HASH.sub(" ", name))).lower())
    if _OF_A_SUBJECT.search(name) or _OF_A_STATE.search(words):
        return Purpose.UNKNOWN
    return next((purpose for purpose, known in _PATTERNS if known.search(words)), Purpose.UNKNOWN)


@lru_cache(maxsize=4096)
def is_permalink(classes: str) -> bool:
    return _PERMALINK.search(classes) is not None


def is_sites_name(names: str) -> bool:
    return _SITES_NAME.search(names) is not None


@lru_cache(maxsize=4096)
def may_be_cookie_notice(names: str) -> bool:
    return _CONSENT.search(names) is not None


def speaks_of_cookies(text: str) -> bool:
    return _COOKIES.search(text) is not None


def is_cookie_notice(names: str, text: str, is_dialog: bool, has_controls: bool) -> bool:
    """A cookie policy and a recipe mention cookies too, so it takes a second sign."""
    if not speaks_of_cookies(text):
        return False
    if is_dialog or (_CONSENT.search(names) and _NOTICE.search(names)):
        return True
    return has_controls and _ASKS_CONSENT.search(text) is not None


class ArticleClaim(Enum):
    """Whether a page's metadata calls it a news article or a blog's post."""

    NONE = "none"
    LOOSE = "loose"
    FIRM = "firm"


def article_claim(crawled: Mapping[str, list[str]]) -> ArticleClaim:
    types = [*crawled.get("jsonld:@type", []), *crawled.get("microdata:@type", [])]
    articles = sum(1 for kind in types if _ARTICLES.search(kind))
    if any(map(_COLLECTIONS.search, types)):
        return ArticleClaim.NONE
    if "meta:article:published_time" in crawled or articles == 1:
        return ArticleClaim.FIRM
    # Some systems tell Open Graph that every page is an article, and are more exact in JSON-LD.
    is_plain_page = "WebPage" in types and "Article" not in types and not articles
    is_claimed = "article" in crawled.get("og:type", []) and not is_plain_page
    return ArticleClaim.LOOSE if is_claimed else ArticleClaim.NONE

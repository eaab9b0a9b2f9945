"""Recognising known applications, and what their rules then do with each kind of address."""

import pytest

from jobs.extract.applications import known
from jobs.extract.html import extract_html
from jobs.extract.selectors import selector_error
from jobs.policy.addresses.identity import Identity
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.common.decoding import Decoded
from jobs.policy.content.results import ExtractOptions
from jobs.policy.scope.applications import ReadingSettings, fitted
from jobs.policy.scope.crawl_rules import Action, CrawlSetting, Scope, ScopeRule
from jobs.policy.scope.misread_patterns import misreading
from tests.imitations import cgit, confluence, dokuwiki, listing, mediawiki, page, wordpress

SITE = "https://www.site.test"
UNSET = ReadingSettings("", "", True)


def sighting(answer, path, recognises=True):
    reading = ExtractOptions(recognises=recognises)
    return extract_html(Decoded("utf-8", answer.body), SITE + path, set(), reading).sighting


def scope_of(starts, rules=(), setting="server"):
    parsed = [ScopeRule(Action(action), parse_pattern(text)) for action, text in rules]
    return Scope(CrawlSetting(setting), starts, parsed, Identity())


def offer_for(answer, *paths, own=(), setting="server", reading=UNSET, with_option=False):
    seen, starts = sighting(answer, paths[0]), [SITE + path for path in paths]
    scope = scope_of(starts, own, setting)
    return fitted(known()[seen.key], seen, scope, starts, reading, with_option)


def judge_with_offer(answer, *paths, own=(), setting="server", with_option=False):
    offer = offer_for(answer, *paths, own=own, setting=setting, with_option=with_option)
    rules = [*own[: offer.position], *offer.rules, *own[offer.position :]]
    scope = scope_of(starts := [SITE + path for path in paths], rules, setting)
    assert not [why for rule in scope.rules if (why := misreading(rule.pattern, starts))]
    return lambda path: scope.judge(path if "://" in path else SITE + path).action


CASES = {
    "MediaWiki with short addresses": (
        mediawiki("Main"),
        "/wiki/Main",
        "/wiki/History /wiki/Talk:Leave /wiki/Category:HR /wiki/Trek:_Special /wiki/Q%26A"
        " /w/images/a/ab/Plan.pdf /w/index.php?curid=7 /shop/?action=list&page=2",
        "/wiki/Special:AllPages /w/index.php?title=Special:AllPages&from=1990&namespace=4"
        " /wiki/Special:PrefixIndex/HR/ /wiki/Special:MyLanguage/Leave"
        " /w/index.php?title=Category:HR&pagefrom=M",
        "/w/index.php?title=A&action=edit /w/index.php?title=A&diff=2&oldid=1"
        " /wiki/A?action=history /w/api.php?action=feedrecentchanges /wiki/MediaWiki:Sidebar"
        " /w/index.php?title=A&printable=yes /wiki/Special:Backlinks/A /wiki/Special:UserLogin"
        " /w/index.php?title=Special:Changes&from=20260102030405",
    ),
    "MediaWiki in German, with titles in the query": (
        mediawiki("Start", home="/a.b/", pages="/a.b/index.php?title=", special="Spezial"),
        "/a.b/",
        "/a.b/index.php?title=Urlaub /a.b/index.php?title=Hilfe:Spezial /axb/api.php",
        "/a.b/index.php?title=Spezial:Alle_Seiten /a.b/index.php?title=Spezial:Alle_Seiten&from=M",
        "/a.b/index.php?title=Urlaub&action=edit /a.b/index.php?title=Spezial:Backlinks/Urlaub"
        " /a.b/index.php?title=Spezial:Anmelden&returnto=Urlaub",
    ),
    "DokuWiki": (
        dokuwiki(),
        "/dw/",
        "/dw/doku.php?id=hr:todo /dw/lib/exe/fetch.php?media=plan.pdf /tasks/?do=list",
        "/dw/doku.php?id=start&do=index /dw/doku.php?id=start&idx=hr",
        "/dw/doku.php?id=a&do=edit /dw/doku.php?id=a&rev=17 /dw/doku.php?id=a&do=index /dw/feed.php"
        " /dw/doku.php?do=export_raw&id=a /dw/doku.php?id=a&do=login",
    ),
    "DokuWiki with short addresses": (
        dokuwiki("/start", "/"),
        "/",
        "/hr/todo /_media/plan.pdf",
        "/start?do=index /start?idx=hr",
        "/hr/todo?do=diff /hr/todo?idx=hr /_export/raw/hr/todo /_detail/logo",
    ),
    "Confluence": (
        confluence(),
        "/confluence/display/HR",
        "/confluence/display/HR/Login /confluence/pages/viewpage.action?pageId=7 /users/ann"
        " /confluence/spaces/HR/pages/7/Edit+rules /confluence/display/HR/A?src=contextnavchildmode"
        " /confluence/download/attachments/7/Plan.pdf?version=1&api=v2 /confluence/x/AbC",
        "/confluence/pages/listpages-alphaview.action?key=HR&startIndex=30 /confluence/label/HR/pay"
        " /confluence/pages/viewpageattachments.action?pageId=7 /confluence/collector/pages.action",
        "/confluence/pages/diffpagesbyversion.action?pageId=7 /confluence/exportword?pageId=7"
        " /confluence/pages/viewpreviousversions.action?pageId=7 /confluence/login.action"
        " /confluence/pages/editpage.action?pageId=7 /confluence/display/HR/A?focusedCommentId=3"
        " /confluence/spaces/flyingpdf/pdfpageexport.action?pageId=7",
    ),
    "Confluence at the root": (
        confluence(""),
        "/display/HR",
        "/display/HR/Leave",
        "/spacedirectory/view.action",
        "/pages/viewinfo.action?pageId=7",
    ),
    "WordPress": (
        wordpress(),
        "/blog/",
        "/blog/2025/02/feed-the-cat/ /blog/about/ /blog/feed/ /blog/a/comment-page-2/ /tag/other/"
        " /blog/wp-content/uploads/2025/02/plan.pdf /blog/author/ann/her-post/",
        "/blog/page/2/ /blog/category/news/ /blog/tag/hr/page/3/ /blog/2025/02/ /blog/author/ann/",
        "/blog/wp-login.php /blog/wp-json/wp/v2/posts /blog/a/feed/ /blog/a/?replytocom=2"
        " /blog/comments/feed/ /blog/?s=word /blog/wp-admin/",
    ),
    "WordPress with ids": (
        wordpress("/index.php?rest_route=/"),
        "/",
        "/?p=7 /?page_id=2 /?feed=rss2",
        "/?paged=2 /?cat=3 /?m=202502 /?query-3-page=2",
        "/?p=7&replytocom=1 /?feed=rss2&p=7 /index.php?rest_route=/",
    ),
    "cgit": (
        cgit(),
        "/git/",
        "/git/a/ /git/a/about/ /git/a/tree/src/log/notes.txt /git/team/log/tree/README"
        " /git/a/plain/doc/plan.pdf",
        "/git/?ofs=50 /git/team/log/",
        "/git/?s=idle /git/a/tree/README?id=0f3a /git/a/tree/?h=old /git/a/commit/?id=0f3a"
        " /git/a/log/?ofs=50 /git/a/blame/README /git/a/plain/README /git/a/snapshot/a-1.zip",
    ),
    "Apache": (
        listing("Index of /pub", "?C=N;O=D", "a/"),
        "/pub/",
        "/pub/a/ /pub/a/notes.txt /shop/?C=1",
        "",
        "/pub/?C=N;O=D /pub/a/?C=M&O=A",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_content_stays_lists_are_followed_and_clutter_goes(name):
    answer, start, *groups = CASES[name]
    judge = judge_with_offer(answer, start)
    expected = dict(zip((Action.INCLUDE, Action.FOLLOW, Action.EXCLUDE), groups, strict=True))
    wanted = {path: action for action, paths in expected.items() for path in paths.split()}
    assert {path: judge(path) for path in wanted} == wanted
    assert {judge(f"https://other.test{path}") for path in wanted} == {Action.EXCLUDE}


@pytest.mark.parametrize(
    ("title", "path"),
    [
        ("Index of /pub/a b/", "/pub/a%20b/"),
        ("Index of /pub", "/behind-a-proxy/pub/"),
        ("Directory listing for /pub/", "/pub/"),
        ("site.test - /pub/", "/pub/"),
    ],
)
def test_listings_are_left_out_only_when_that_is_asked_for(title, path):
    assert not offer_for(listing(title, "a/"), path)
    judge = judge_with_offer(listing(title, "a/"), path, with_option=True)
    verdicts = [judge(path + rest) for rest in ("", "a/b/", "a/notes.txt")]
    assert verdicts == [Action.FOLLOW, Action.FOLLOW, Action.INCLUDE]


@pytest.mark.parametrize(
    "answer",
    [
        page("MediaWiki, DokuWiki or Confluence?", "<p>Powered by WordPress. Generated by cgit."),
        page("Tips", '<code>&lt;meta name="generator" content="MediaWiki 1.43"&gt;</code>'),
        page("Tips", '<img src="/wp-content/a.png"><a href="/w/index.php?title=A">A wiki</a>'),
        page("Themed", head='<link rel="stylesheet" href="https://cdn.test/wp-includes/a.css">'),
        listing("Index of /var/www, explained"),
        wordpress("/a*b/wp-json/"),
    ],
)
def test_a_page_that_only_mentions_an_application_is_not_recognised(answer):
    assert sighting(answer, "/tips/") is None


def test_a_page_is_examined_only_on_request():
    assert sighting(wordpress(), "/blog/").key == "wordpress"
    assert sighting(wordpress(), "/blog/", recognises=False) is None


def test_the_rules_do_not_lead_out_of_the_source_s_folders():
    judge = judge_with_offer(cgit(), "/git/a/", "/git/b/tree/doc/", setting="folder")
    assert {judge(p) for p in ("/git/a/tree/x", "/git/b/tree/doc/log/x")} == {Action.INCLUDE}
    outside = ("/git/c/tree/x", "/git/b/tree/x", "/git/?ofs=50", "/git/c/log/")
    assert {judge(path) for path in (*outside, "/git/a/commit/x")} == {Action.EXCLUDE}


def test_no_start_address_is_excluded():
    judge = judge_with_offer(wordpress(), "/blog/", "/blog/category/news/feed/")
    assert judge("/blog/category/news/feed/") == Action.INCLUDE
    assert judge("/blog/a/feed/") == Action.EXCLUDE
    feeds = [f"/blog/tag/{n}/feed/" for n in range(11)]
    assert set(map(judge_with_offer(wordpress(), "/blog/", *feeds), feeds)) == {Action.INCLUDE}


def test_the_source_s_own_rules_and_selectors_stay_in_force():
    own = [("exclude", "/blog/tag/secret/"), ("include", "/blog/"), ("exclude", "*")]
    judge = judge_with_offer(wordpress(), "/blog/", own=own)
    verdicts = map(judge, ("/blog/tag/secret/", "/blog/tag/hr/", "/blog/wp-login.php"))
    assert list(verdicts) == [Action.EXCLUDE, Action.FOLLOW, Action.EXCLUDE]
    typed = ReadingSettings("main", ".ad, .printfooter", True)
    settings = offer_for(mediawiki("Main"), "/wiki/Main", reading=typed).settings
    assert settings == {
        "ignore_selector": ".ad, .printfooter, .mw-editsection, .mw-parser-output #toc"
    }


def test_every_selector_in_the_data_is_one():
    for application in known().values():
        clues = (clue for each in application.places.values() for clue in each)
        selectors = [one.select for one in (*application.signs, *clues)]
        selectors += [application.content_selector, application.ignore_selector]
        assert [error for text in selectors if text and (error := selector_error(text))] == []

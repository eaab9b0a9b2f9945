import random

import pytest

from jobs.extract.content import Content, extract
from jobs.policy.common.limits import Limits
from jobs.policy.content.results import ExtractOptions, Obstacle


def read(body, content_type="text/html", limits=None, **reading):
    body = body.encode() if isinstance(body, str) else body
    file_type = "txt" if "plain" in content_type else "html"
    content = Content("http://a.test/d/p%20q", file_type, body, content_type)
    return extract(content, ExtractOptions(**reading), limits or Limits())


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<nav>menu</nav><header>top</header>body<aside>ad</aside><footer>end</footer>", "body"),
        ("out<main><header>Head</header>in<nav>menu</nav></main>", "Head\nin"),
        ("<article><header><h1>Head</h1></header>in</article>", "Head\nin"),
        ("<main></main><div>in</div>", "in"),
        (
            "<p>un<b>br<i>e</i>ak</b><!-- -->able<br>next<table><td>a<td>b</table>",
            "unbreakable\nnext\na\tb",
        ),
        (
            "a<script>x</script> <style>y</style><noscript>z</noscript><svg><desc>w</desc></svg>b",
            "a b",
        ),
        ("<ruby>東<rt>とう</rt></ruby>京", "東京"),
        ("<p>a\n  b&nbsp;c&shy;d\x1b[0m e\u0301", "a b cd[0m é"),
        ("<div>" * 3000 + "deep", "deep"),
    ],
)
def test_text_is_the_main_content(markup, text):
    assert read(markup).text == text


def test_selectors_choose_and_ignore_text_but_not_links():
    markup = "<div class=a>one<div class=a>two</div><p class=ad><a href=x>ad</a></div>three"
    page = read(markup, content_selector=".a", ignore_selector=".ad")
    assert (page.text, page.links) == ("one\ntwo", ["http://a.test/d/x"])


def test_a_selector_that_matches_nothing_loses_no_text():
    page = read("<p>kept", content_selector=".missing")
    assert page.text == "kept"
    assert "matches nothing" in page.note


def test_links_come_from_anchors_frames_and_the_head():
    page = read(
        "<base href=/b/><link rel=next href=2><link rel=stylesheet href=s>"
        "<link rel=canonical href=c>"
        "<a href=' 1#x '></a><a href=1></a><a href=no rel='ugc nofollow'></a><a href=tel:1></a>"
        "<map><area href=3></map><iframe src=4></iframe>"
    )
    assert {link.removeprefix("http://a.test/b/") for link in page.links} == set("1234c")
    assert page.canonical == "http://a.test/b/c"


def test_robots_tags_for_this_crawler_are_obeyed_unless_switched_off():
    markup = "<meta name=Bot content=none><a href=x>x</a>"
    assert (read(markup, token="bot").noindex, read(markup, token="bot").links) == (True, [])
    assert not read(markup, token="other").noindex
    assert read(markup, token="bot", obey_tags=False).links == ["http://a.test/d/x"]


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ("\ufeff<meta charset=koi8-r>déjà".encode(), "text/html; charset=koi8-r"),
        ("<meta charset=koi8-r>déjà".encode("cp1252"), "text/html; charset=latin1"),
        ("<meta charset=macintosh>déjà".encode("mac_roman"), "text/html; charset=bogus"),
        ("déjà".encode("utf-16"), "text/html"),
        ("déjà".encode(), "text/plain"),
    ],
)
def test_charset_is_from_the_mark_then_the_header_then_the_tag(body, content_type):
    assert read(body, content_type).text == "déjà"


def test_an_undeclared_charset_is_detected():
    text = "Съешь же ещё этих мягких французских булок, да выпей чаю."
    assert read(text.encode("cp1251")).text == text


def test_plain_text_is_not_parsed_and_is_titled_by_its_name():
    page = read("<b>one</b>\r\n\r\ntwo", "text/plain")
    assert (page.title, page.text) == ("p q", "<b>one</b>\ntwo")


@pytest.mark.parametrize("body", [random.Random(1).randbytes(4000), bytes(100)])
def test_a_binary_file_served_as_html_fails(body):
    assert "binary file" in read(body).reason


def test_a_stray_nul_is_dropped():
    assert read("<title>a\x00</title><p>b\x00c").text == "bc"


@pytest.mark.parametrize(
    ("markup", "obstacle"),
    [
        ("<form>Sign in<input type=PASSWORD></form>", Obstacle.LOGIN_PAGE),
        ("<header><input type=password></header>News", None),
        ("<input type=password>" + "How to change it. " * 50, None),
        (
            "<div id=app></div><script src=a.js></script><noscript>Enable it</noscript>",
            Obstacle.NEEDS_JAVASCRIPT,
        ),
        ("<div>Loading…</div><script></script>", Obstacle.NEEDS_JAVASCRIPT),
        ("<div id=app>Ladataan…</div><script></script>", Obstacle.NEEDS_JAVASCRIPT),
        ("<div id=root>Включите JavaScript</div><script></script>", Obstacle.NEEDS_JAVASCRIPT),
        ("<p>More to come…<script></script>", None),
        ("<p>Short<script></script>", None),
    ],
)
def test_login_pages_and_empty_shells_are_recognised(markup, obstacle):
    assert read(markup).obstacle == obstacle


def test_link_limits_are_named():
    markup = f"<a href={'x' * 50}></a><a href=1></a><a href=2></a><a href=3></a>"
    page = read(markup, limits=Limits(address_length=40, links_per_page=2))
    assert [link[-1] for link in page.links] == ["1", "2"]
    assert [link[-1] for link in page.links_left_out] == ["3"]
    assert "CRAWLADMIN_MAX_ADDRESS_LENGTH" in page.note
    assert "CRAWLADMIN_MAX_LINKS_PER_PAGE" in page.note


def test_a_refresh_cannot_pass_the_limit_on_addresses():
    page = read(f"<meta http-equiv=refresh content='0;url={'x' * 5000}'>")
    assert (page.refresh, page.links) == (None, [])

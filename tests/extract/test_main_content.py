"""Which of a page's words are indexed. `Gone` marks the words that must be left out."""

import re

import pytest

from jobs.policy.content.results import Obstacle
from jobs.policy.content.structure import sections
from tests.extract.test_content import read

SENTENCE = "The library lends tools as well as books to all who live in the district. "
SHORT, LONG = f"<p>{SENTENCE * 2}</p>", f"<p>{SENTENCE * 4}</p>" * 5
CHINESE = "图书馆向本区所有居民出借工具和书籍。"
NEWS = '<meta property="article:published_time" content="2024-03-19">'


def links(word, count=5):
    return "<ul>" + "".join(f"<li><a href=/{n}>{word}{n}</a>" for n in range(count)) + "</ul>"


def teasers(word, classes="card"):
    return "".join(
        f"<div class='{classes}'><h3><a href=/{n}>{word}{n} opens the new hall on Monday</a></h3>"
        f"<p>{word}{n}x {SENTENCE}</div>"
        for n in range(6)
    )


MENU = links("Gone")

# Every word that starts with Kept is indexed, and none that starts with Gone.
PAGES = {
    "named surroundings": f"<div id=topNav>{MENU}</div><div class=breadcrumbs>Gone</div>"
    f"<div><h1>Kept</h1>{SHORT}</div><div class=sidebar>{MENU}</div><div id=footer>© Gone</div>",
    "an unnamed menu": f"<div>{MENU}</div><h1>Kept</h1><p>Kept1",
    "a banner with a menu": f"<div><div class=tagline>Gone</div><div class=menu>{MENU}</div></div>"
    f"<h2>Kept</h2>{SHORT}",
    "a table for layout": f"<table><tr><td colspan=3><img src=l><tr><td>{MENU}<td><font size=5>Kept"
    f"</font><br>{SENTENCE * 20}<table><tr><td><a href=/a>Kept1</a><td>Kept2</table>"
    f"<td>{MENU}</table>",
    "a form around everything": "<form><div id=ribbon class=noindex>Gone</div>"
    f"<div id=sideNavBox>{MENU}"
    "</div><div id=contentBox><h1>Kept</h1><div class=ms-rtestate-field>Kept1</div></div></form>",
    "choosers": "<main><div class=language-switcher>Gone</div><select><option>Gone"
    f"</select>{SHORT}",
    "buttons for sharing": f"<main><h1>Kept</h1><div class=share-bar>Gone{MENU}</div>{LONG}",
    "a long notice about cookies": f"<div id=consent-sdk><h2>Gone</h2><p>Gone cookies</p>{LONG}"
    "<button>OK</button></div><div>Kept</div>",
    "an unnamed notice about cookies": "<div>Gone: wir verwenden Cookies<button>OK"
    f"</button></div>{SHORT}",
    "teasers after an article": f"<main><article><h1>Kept</h1>{LONG}</article>"
    f"<div>{teasers('Gone')}</div></main>",
    "a news article's comments": f"{NEWS}<article><h1>Kept</h1>{LONG}</article>"
    f"<div id=comments><p>Gone{LONG}</div>",
    "permalinks": "<h1>Kept<a class=headerlink href=#a>Gone</a></h1>"
    "<h2>Kept1<span class=mw-editsection>[<a href=/e>Gone</a>]</span></h2>",
    "a headline above the article": f"<header><nav>{MENU}</nav><h1>Kept</h1><p>Kept1</header>"
    f"<article>{LONG}</article>",
    "a headline above main": f"<nav>{MENU}</nav><div class=hero><h1>Kept</h1><p>Kept1</div>"
    f"<main>{LONG}</main><div>Gone</div>",
    "a headline of the second level": f"<header><h2>Kept</h2></header><article>{LONG}</article>",
    "a headline among breadcrumbs": "<div class=breadcrumb-area><h1>Kept</h1></div>"
    f"<div>{LONG}</div>",
    "a title that is no heading": "<title>Kept page</title><div class=header><div class=title>"
    f"Kept page</div>{MENU}</div><div>{LONG}</div>",
    "closed tabs": f"{NEWS}<h1>Kept</h1><ul class='nav nav-tabs'><li><a href=#a>Kept1</a></ul>"
    f"<div class=pane>{LONG}</div><div class=pane hidden>Kept2</div>"
    "<div role=tabpanel style='display:none'>Kept3</div>",
    "an accordion": "<h1>Kept</h1><div class=card><div class=card-header><a href=#a>Kept1</a></div>"
    f"<div class=collapse>{LONG}</div></div><div class=card><header><button>Kept2</button></header>"
    "<div hidden>Kept3</div><div class=card-footer>Kept4</div></div><details>"
    "<summary>Kept5</details>",
    "a forum": f"<div class=navbar>{MENU}</div><h2><a href=/t>Kept</a></h2>"
    f"<div class='post bg1'>{LONG}"
    "</div><div class='post bg2'><h3><a href=/t#2>Kept1 about the opening hours</a>"
    "</h3>Kept2</div>",
    "answers that are named comments": f"<div><h1>Kept</h1>{LONG}</div><div class=comments>"
    "<div class=comment><a href=/u>Ann</a><p>Kept1 is the cure</div></div>",
    "a list of links": f"<nav>{MENU}</nav><h1>Kept</h1>{links('Kept', 30)}"
    f"<footer>Gone{SHORT}</footer>",
    "a list that is marked as navigation": f"<nav>{MENU}</nav><main><h1>Kept</h1>"
    "<p>Choose a department."
    f"<nav>{links('Kept', 9)}</nav></main>",
    "nothing but navigation": f"<nav>{links('Kept')}</nav>",
    "a list of teasers": f"<h1>Kept</h1><div>{SENTENCE * 13}</div>{teasers('Kept', 'teaser')}"
    + teasers("Kept", "teaser"),
    "a list of newsletters": "<h1>Kept</h1>"
    + "<div class=newsletter><a href=/n>Kept1</a></div>" * 4,
    "a directory's index": "<h1>Kept</h1><table><tr><th><a href=?C=N>Kept1</a><tr><td>"
    "<a href=a/>Kept2</a>"
    "<td>12K</table><pre><a href=b/>Kept3</a></pre>",
    "downloads": f"{NEWS}<div><h1>Kept</h1><div>{LONG}</div><div><a href=a.pdf>Kept1</a>"
    "</div></div>",
    "links after a long text": f"<main><h1>Kept</h1><div>{LONG}</div><div>{links('Kept')}</div>",
    "a column with opening hours": f"<div><h1>Kept</h1>{LONG}</div>"
    "<div class=sidebar>Kept1 9-5</div>",
    "sections beside the longest": f"<div><h1>Kept</h1>{LONG}</div>"
    "<section><header><h2>Kept1</h2></header><aside>Kept2</aside></section>",
    "a list that calls itself an article": "<meta property=og:type content=article><h1>Kept</h1>"
    f"<div><p>{SENTENCE * 4}</div><div>{links('Kept', 90)}</div>",
    "a restaurant's menu": "<h1>Kept</h1><div class=menu><div class=menu-item>Kept1 4.50"
    "</div></div>",
    "a policy on cookies": "<main><h1>Kept</h1><div id=cookies>Kept1: we use cookies.</div></main>",
    "a section named for its heading": f"<h1>Kept</h1>{LONG}<section id=navigation>{links('Kept')}",
    "a wrapper named for its parts": "<div class='with-sidebar share-enabled js-breadcrumbs'>"
    f"<p>Kept{LONG}<button>Print</button></div><footer>Gone</footer>",
    "a menu that is never closed": f"<nav><div class=menu>{MENU}</div><h1>Kept</h1>{LONG}",
    "notes and an article's footer": f"<article><h1>Kept</h1>{LONG}<aside>Kept1</aside>"
    "<footer>Kept2</footer></article><aside>Gone</aside>",
    "a form to fill in": f"<h1>Kept</h1>{LONG}<form><label>Kept1: the name of your child"
    "<input></label>"
    "<label>Kept2: the school<input></label></form>",
    "Chinese": f"<div>{MENU}</div><div><div>Kept{CHINESE * 30}</div></div>"
    f"<div>{MENU}</div>",
    "a main that only waits": f"<main>Loading</main><div hidden><p>Kept{LONG}</div>",
    "a streamed part": "<main><!--$?--><template id=B:0></template><p>Gone</p><!--/$--></main>"
    "<div hidden id=S:0>Kept<template id=P:1></template></div><div hidden id=S:1>Kept1</div>",
    "a streamed template": '<body><template id=a>Kept</template><script>swap("a")</script>'
    "<template id=row>Gone</template>",
    "shadow trees": "<x-a><template shadowrootmode=open><style>Gone{}</style><p>Kept "
    "<slot>Gone</slot>"
    "<x-b><template shadowrootmode=open>Kept1</template></x-b></template>Kept2</x-a>",
    "noscript": "<div id=app></div><noscript>Gone: please enable JavaScript.</noscript>"
    "<noscript><p>Kept from nine to five</noscript><script></script>",
    "marks for crawlers": "<p>Kept <!-- googleoff: all --><b>Gone</b></p><p>Gone"
    "<!--googleon: all--> Kept1"
    "<noindex>Gone</noindex><p class=robots-nocontent>Gone<p><!--noindex-->Gone<!--/noindex-->",
    "a canteen's dishes with links": "<h1>Kept</h1><div class=menu>"
    + "<div class=menu-item><a href=/d>Kept1 with rice and beans</a> 4.50</div>" * 3
    + f"</div>{LONG}<div class=menu>{MENU}</div>",
    "a contact beside main": f"<main><h1>Kept</h1>{LONG}</main><aside>{MENU}"
    "<p>Kept1 <a href=mailto:a@a.test>Kept2</a></aside><footer><a href=tel:1>Gone</a></footer>",
    "sections around main": f"<section class=intro>Kept</section><main><h1>Kept1</h1>{SHORT}</main>"
    "<section><h2>Kept2</h2><p>Kept3</section>"
    "<div><h2>Gone</h2><p>Your privacy matters<button>OK</button></div>",
    "staff after a long text": f"<main><h1>Kept</h1><div>{LONG}</div>"
    "<div><h3><a href=/p>Professor Kept1 Miller-Smith</a></h3><a href=tel:1>Kept2</a></div>",
    "subjects that sound like widgets": f"<h1>Kept</h1>{LONG}<div class=job-ad>Kept1<button>Apply"
    "</button></div><div class=share-price>Kept2</div><div id=data-sharing><h2>Kept3</h2>"
    "We sell nothing.</div><div id=language-selection><h2>Kept4</h2></div><div class=ad>Gone</div>",
    "a page builder's list": f"<h1>Kept</h1>{LONG}<div class=elementor-widget>{links('Kept')}</div>"
    f"<div class='elementor-widget elementor-widget-nav-menu'>{MENU}</div>",
    "labels of tabs": f"<h1>Kept</h1>{LONG}<nav><div class=nav-item>"
    "<a data-bs-toggle=tab href=#a>Kept1</a></div></nav>",
    "related downloads": f"<h1>Kept</h1>{LONG}<div class=related><a href=a.pdf?v=2>Kept1</a></div>",
    "a table of cookies": f"<h1>Kept</h1>{SHORT}<table class=cookielawinfo><tr><th>Cookie<td>Kept1",
    "tiles that are marked as navigation": f"<h1>Kept</h1>{SHORT}<nav>"
    "<a href=/a><h2>Kept1</h2></a><a href=/b><h2>Kept2</h2></a></nav>",
    "what follows a post's text": f"{NEWS}<article><h1>Kept</h1><div>{LONG}"
    "<h2><a href=/t>Kept1 is the best of all the tools</a></h2></div><aside>Kept2</aside>"
    f"<form>Kept3<input></form>{links('Kept')}<div class=related>{MENU}</div></article>",
    "noscript about other things": "<body><noscript>Kept: navigation for sailors</noscript>"
    "<noscript>Gone: your browser is too old</noscript>",
    "boxes with headings that stay out": f"<main><h1>Kept</h1>{LONG}</main>"
    "<div class=cookie-bar><h2>Gone</h2>Cookies <a href=a.pdf>Policy</a> <a href=#>OK</a></div>"
    "<div class=modal hidden><h2>Gone</h2></div><div class=related><h2>Gone</h2></div>",
    "a chart": "<p>Kept<svg><title>Gone</title><text>Kept1</text><text>Kept2</text></svg>",
    "marks that say something else": "<p data-nosnippet>Kept<p><!--googleoff: snippet-->Kept1"
    "<!--googleon: snippet--> <!--googleoff: index-->Kept2",
}  # fmt: skip


@pytest.mark.parametrize("name", PAGES)
def test_content_is_kept_and_clutter_is_left_out(name):
    markup = PAGES[name]
    text = read(markup).text
    assert set(re.findall(r"Kept\d*", text)) == set(re.findall(r"Kept\d*", markup))
    assert "Gone" not in text


def test_a_permalink_sign_goes_and_a_sign_in_a_sentence_stays():
    assert (
        read("<dl><dt>open()<a href=#open>¶</a><dd>See <a href=/law>§</a> 5").text
        == "open()\nSee § 5"
    )


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<pre><span class=linenos>1</span>a\n<span class=linenos>2</span>  b</pre>", "a\n  b"),
        ("<table><tr><td class=gutter><pre>1\n2</pre><td><pre>3\n4</pre></table>", "3\n4"),
        ("<pre><span class=line>a</span><span class=line>b</span><button>Copy</button>", "a\nb"),
        ("<div style='white-space: pre-wrap'>a # <b>b\nc</b></div>", "a # b\nc"),
        ("10<sup>3</sup> m<sup>2</sup> of timber<sup>1</sup>", "10^3 m2 of timber 1"),
        ("<p class='flex gap-2'><span>Room</span><span>North</span>", "Room North"),
        ("<p class=flex><span>H</span><span>i</span>", "Hi"),
        ("<table><tr><th>Lift<td><img alt=Yes></table>", "Lift\tYes"),
        ("<math><semantics><mi>x</mi><annotation>tex</annotation></semantics></math>", "x"),
    ],
)
def test_the_text_reads_as_the_page_looks(markup, text):
    assert read(markup).text == text


def test_a_permalink_after_a_heading_is_its_anchor():
    page = read("<h2>Fees</h2><a id=fees href=#fees></a><p>Ten")
    assert sections(page.text, page.structure)[0]["anchor"] == "fees"


def test_noscript_that_repeats_the_page_is_left_out():
    assert read(f"{SHORT}<noscript>{SHORT}</noscript>").text == read(SHORT).text


def test_links_are_followed_from_clutter_and_from_shadow_trees():
    page = read(
        f"<nav><a href=/a>a</a></nav>{SHORT}"
        "<p><template shadowrootmode=open><a href=/b>Bee</a></template>"
    )
    assert (page.links, page.link_text) == (["http://a.test/a", "http://a.test/b"], "Bee")


def test_what_a_selector_chooses_is_not_judged():
    markup = f"<h1>Head</h1>{LONG}<footer class=noindex><nav><a href=/>Chosen</a></nav>"
    assert read(markup, content_selector="footer").text == "Chosen"


def test_marks_are_ignored_with_robots_tags():
    assert read("<p>One<p class=robots-nocontent>Two", obey_tags=False).text == "One\nTwo"


def test_an_application_s_shell_has_no_text():
    assert read(f"<nav>{MENU}</nav><div id=app></div><script src=a.js></script>").text == ""


BOX = "<div id=top>Member<input name=u><input type=password></div>"
HOURS = "<div id=content><h1>Opening hours</h1><p>Weekdays from nine to five.</div>"


@pytest.mark.parametrize(
    ("markup", "has_login", "is_login_page"),
    [
        (f"<form>{BOX}{HOURS}</form>", False, False),
        (
            f"<h1>Opening hours</h1><p>Weekdays from nine to five.<div class=sidebar>{BOX}</div>",
            False,
            False,
        ),
        (f"<form>{BOX}{HOURS}</form>", True, True),
        (f"<div><h1>Acme</h1><p>Please sign in to see this page.</div>{BOX}", False, True),
        (f"<title>Anmeldung</title>{BOX}{HOURS}", False, True),
        (
            "<h1>Acme</h1><p>Welcome to the portal of Acme.<form><input type=password></form>",
            False,
            True,
        ),
        (f"<nav>{MENU}</nav><div role=dialog class=login>{BOX}</div>", False, True),
    ],
)
def test_a_sign_in_box_beside_content_is_no_login_page(markup, has_login, is_login_page):
    assert (read(markup, has_login=has_login).obstacle == Obstacle.LOGIN_PAGE) == is_login_page


@pytest.mark.parametrize(
    "opening",
    [
        "<div class=menu>",
        "<section><h2>",
        "<table><tr><td>",
        "<noscript>",
        "<div class=cookie-bar>",
        "<span itemprop=a>",
    ],
)
def test_deep_nesting_keeps_its_text(opening):
    assert SENTENCE.strip() in read("<body>" + opening * 1500 + SENTENCE).text

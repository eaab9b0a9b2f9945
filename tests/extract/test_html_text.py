import pytest
from selectolax.lexbor import LexborHTMLParser

from jobs.extract.html_text import write_html
from jobs.extract.text_writer import TextWriter
from jobs.policy.content.markdown import markdown
from jobs.policy.content.structure import sections

LONG = "word " * 200


def written(markup):
    writer = TextWriter()
    write_html(writer, LexborHTMLParser(markup).body)
    return writer.text, writer.structure


@pytest.mark.parametrize(
    "markup",
    [
        "<pre>\nif a:  # one\n\n\tb()\n</pre>",
        "<pre><code><b>if</b> a:  # one<br><br>\tb()<br></code></pre>",
        "<pre><div>if a:&nbsp;&nbsp;# one</div><div><br></div><div>\t<i>b</i>()</div></pre>",
        "<pre><span>if a:  # one\r\n</span><span>\r\n</span><span>\tb()\x1b</span></pre>",
        "<table><tr><th>x<td><pre>if a:  # one\n\n\tb()</pre></table>",
    ],
)
def test_code_keeps_its_lines(markup):
    assert written(markup)[0].removeprefix("x\n") == "if a:  # one\n\n\tb()"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<h2>A <em>b</em><br>c</h2>d", "## A b c\n\nd"),
        ("<a href=x><h3>Card</h3><p>Text</a>", "### Card\n\nText"),
        ("<h1>Never closed<p>one<pre>a\nb</pre>", "Never closed\n\none\n\n```\na\nb\n```"),
        ("<p>See <img src=a>this<my-tag>one</my-tag>", "See this\n\none"),
        ("<ul><li>a<ul><li>b</ul>c<li><p>d<p>e<li></ul>f", "- a\n  - b\n\n  c\n\n- d\n\n  e\n\nf"),
        ("<ol start=3><li>a<li>b</ol><ol start=x><li>c</ol>", "3. a\n4. b\n1. c"),
        ("<li></li><p>No item", "No item"),
        ("<blockquote><p>a<p>b</blockquote>", "> a\n\n> b"),
        ("<pre class='language-c++'>a</pre>", "```c++\na\n```"),
        ("<div class=highlight-sql><div class=highlight><pre>a</pre>", "```sql\na\n```"),
        (
            "<table><caption>Rooms</caption><tr><th><th>Seats<tr><td><p>A|B<p>C<td>12</table>",
            "Rooms\n\n|  | Seats |\n| --- | --- |\n| A\\|B C | 12 |",
        ),
        (
            "<table><tr><th colspan=2>a<th>b<tr><td rowspan=2>c<td>d<td>e<tr><td>f<td>g</table>",
            "| a |  | b |\n| --- | --- | --- |\n| c | d | e |\n|  | f | g |",
        ),
    ],
)
def test_markdown_has_the_page_s_structure(markup, expected):
    assert markdown(*written(markup)) == expected


@pytest.mark.parametrize(
    "markup",
    [
        "<table role=presentation><tr><td>a<td>b</table>",
        "<table><tr><td>a<tr><td>b</table>",
        "<table><tr><td>a<td><h2>b</h2></table>",
        "<table><tr><td>a<td><table><tr><td>b</table></table>",
        f"<table><tr><td>a<td>b<p>{LONG}</table>",
    ],
)
def test_a_table_that_lays_out_a_page_is_no_table(markup):
    assert written(markup)[0].split("\n")[:2] == ["a", "b"]


def test_spans_cannot_blow_a_table_up():
    rows = "<tr><td colspan=99999999 rowspan=99999999>a<td>b" * 200
    text = written(f"<table>{rows}</table>")[0]
    assert (text.count("a"), text.count("b")) == (200, 200)
    assert len(text) < 200 * 110


@pytest.mark.parametrize(
    ("markup", "anchor"),
    [
        ("<h2 id=it>T</h2>", "it"),
        ("<h2><span id=it>T</span></h2>", "it"),
        ("<h2><a name=it></a>T</h2>", "it"),
        ("text <a name=it></a>\n<h2>T</h2>", "it"),
        ("<section id=it>\n<div><div><h2>T</h2></div></div></section>", "it"),
        ("<section id=other><p>text</p><h2>T</h2></section>", ""),
    ],
)
def test_a_section_s_anchor_is_the_nearest_that_leads_to_it(markup, anchor):
    assert [section["anchor"] for section in sections(*written(markup))] == [anchor]


@pytest.mark.parametrize("opening", ["<ul><li>", "<b><div>", "<table><tr><td>", "<h1><b>", "<pre>"])
def test_deep_nesting_loses_nothing(opening):
    assert written(opening * 1500 + "deep")[0] == "deep"

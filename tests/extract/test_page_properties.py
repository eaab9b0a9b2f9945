"""A page's title, date and links."""

import pytest

from tests.extract.test_content import read

POST = "<div itemtype=//schema.org/{}><meta itemprop=datePublished content={}></div>"


@pytest.mark.parametrize(
    ("markup", "date"),
    [
        (
            "<time itemprop='datePublished dateCreated' datetime=2024-03-19>Tuesday</time>",
            "2024-03-19",
        ),
        ("<span itemprop=datePublished><b>19 March 2024</b></span>", "2024-03-19"),
        (POST.format("Comment", "2025-01-01") + POST.format("Article", "2024-03-19"), "2024-03-19"),
        ("".join(POST.format("BlogPosting", f"2024-03-1{n}") for n in range(5)), None),
        ("<meta name=date content=1710842400>", None),
        ("<meta name=article:published_time content=1710842400>", "2024-03-19T10:00:00Z"),
        ("<meta name=date content=0001-01-01><meta name=pubdate content=2024-03-19>", "2024-03-19"),
        ("<meta name=DCTERMS.issued content=2024-03-19>", "2024-03-19"),
        (
            "<time class=updated datetime=2025-01-01></time>"
            "<time class=published datetime=2024-03-19>",
            "2024-03-19",
        ),
        ("<article><header><time datetime=2024-03-19></time></header></article>", "2024-03-19"),
        ("<article>The fair opens on <time datetime=2024-03-19>Tuesday</time></article>", None),
        (
            "<time pubdate datetime=2024-03-19></time><time pubdate datetime=2024-03-20></time>",
            None,
        ),
    ],
)
def test_a_page_s_own_date(markup, date):
    assert read(markup).properties.get("date") == date


@pytest.mark.parametrize(
    ("given", "title"),
    [
        ("Q&amp;amp;amp;A &amp;#8211; Fees", "Q&A \u2013 Fees"),
        (r"Caf\u00e9 \ud83d\ude00", "Café 😀"),
        ("Annual%20report%202024 | Acme", "Annual report 2024 | Acme"),
        ("CafÃ© â€œNordâ€\x9d", "Café “Nord”"),
        (r"Ann\'s page", "Ann's page"),
        ("Caf\ufffd", "Headline"),
        ("????? ????", "Headline"),
        ("Microsoft Word - fees.doc", "Headline"),
        ("brochure_v3.indd", "Headline"),
        ("Untitled Document", "Headline"),
        ("Node.js", "Node.js"),
        *(
            (same, same)
            for same in ("R&notes; 5% off", r"What \u00e9 and %20 mean", "SÃO", r"C:\users")
        ),
    ],
)
def test_a_title_s_escapes_are_undone(given, title):
    written = given.replace("R&", "R&amp;")
    assert read(f"<meta charset=utf-8><title>{written}</title><h1>Headline</h1>").title == title


def test_a_headline_serves_as_the_title_without_its_icons():
    markup = "<h1><img></h1><h1><svg><title>Icon</title></svg>Annual<br>report<a href=#a>#</a></h1>"
    assert read(markup).title == "Annual report"


@pytest.mark.parametrize(
    ("charset", "link", "sent"),
    [
        ("gb2312", "/北?c=北京#北", "/%E5%8C%97?c=%B1%B1%BE%A9"),
        ("shift_jis", "/?c=表&d=%41", "/?c=%95%5C&d=%41"),
        ("iso-8859-1", "/?c=é&#21271;", "/?c=%E9%26%2321271%3B"),
        ("utf-16", "/?c=é", "/?c=%C3%A9"),
    ],
)
def test_a_link_s_query_is_in_the_page_s_charset(charset, link, sent):
    page = read(f'<a href="{link}">x</a>'.encode(charset), f"text/html; charset={charset}")
    assert page.links == [f"http://a.test{sent}"]

"""Which texts of a page's links are kept."""

import pytest

from jobs.extract.content import extract
from jobs.policy.common.limits import Limits
from jobs.policy.content.results import Content, ExtractOptions
from jobs.policy.pages.link_texts import MOST_TEXTS, commonest
from tests.site import prose

SITE = "https://example.com"


def said(links, head="", **options):
    body = f'{head}<nav><a href="/m">Menu entry</a></nav><main><p>{prose(1)} {links} {prose(2)}'
    content = Content(f"{SITE}/here", "html", body.encode(), "text/html; charset=utf-8")
    found = extract(content, ExtractOptions(**options), Limits()).link_texts
    return {address.removeprefix(SITE): texts for address, texts in found.items()}


@pytest.mark.parametrize(
    ("inside", "text"),
    [
        ("pg_<b>dump</b>\n tool", "pg_dump tool"),
        ("Leave<br>form", "Leave form"),
        (' <img src="x.png" alt="Floor plan"> ', "Floor plan"),
        ("os.path.join", "os.path.join"),
        ("C++", "C++"),
        ("休暇の申請", "休暇の申請"),
        ("long words " * 30, ("long words " * 9).strip()),
    ],
)
def test_a_links_text_is_kept_as_it_shows(inside, text):
    assert said(f'<a href="t#part">{inside}</a>') == {"/t": [text]}


def test_texts_that_say_nothing_are_left_out():
    empty = [
        "here",
        "Read more »",
        "NEXT",
        "[12]",
        "Section 3.1",
        "https://example.com/t",
        "example.com/t",
    ]
    links = "".join(f'<a href="/t">{text}</a> {prose(3, 9)}' for text in [*empty, "", "Next steps"])
    assert said(links) == {"/t": ["Next steps"]}


def test_only_followed_links_to_other_pages_count():
    links = '<a href="#a">Own</a> <a href="here">Own</a> <a href="mailto:a@example.com">Mail</a> '
    links += '<a href="/t" rel="ugc NoFollow">Spam</a> <a href="/t">Ham</a>'
    assert said(links) == {"/t": ["Ham"]}
    for tag in ("noindex", "nofollow"):
        head = f'<meta name="robots" content="{tag}">'
        assert (said(links, head), said(links, head, obey_tags=False)) == (
            {},
            {"/t": ["Spam", "Ham"]},
        )


def test_a_route_is_a_target_of_its_own():
    assert said('<a href="/app#/guide">Guide</a>', may_render=True) == {"/app#/guide": ["Guide"]}


def test_the_commonest_texts_come_first_whatever_their_case():
    pages = {f"rare {n:02}": 1 for n in range(50, 0, -1)} | {"b": 3, "Aa": 2, "aa": 2}
    assert commonest(pages) == ["Aa", "b", *(f"rare {n:02}" for n in range(1, MOST_TEXTS - 1))]

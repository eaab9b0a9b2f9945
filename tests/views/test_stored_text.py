"""A document's structure, wherever it can be read."""

import io
import json

import pytest
from django.core.management import call_command

from tests.site import Answer

PAGE = (
    "<title>Setup</title><h2 id='the loop'>The &lt;i&gt; loop</h2>"
    "<pre>for n in rows:\n  go(n)</pre>"
    "<ul><li>Oak</ul><table><tr><th>Room<th>Seats<tr><td>North<td>12</table>"
)
MARKDOWN = (
    "## The \\<i> loop\n\n```\nfor n in rows:\n  go(n)\n```\n\n- Oak\n\n"
    "| Room | Seats |\n| --- | --- |\n| North | 12 |"
)
SECTION = {"heading": "The <i> loop", "level": 2, "anchor": "the loop", "page": None, "start": 0}


@pytest.fixture
def crawler(crawled):
    return crawled({"/": Answer(PAGE)})


def test_export_and_the_api_give_markdown_and_sections(crawler, api):
    call_command("export", stdout=(printed := io.StringIO()))
    for found in (
        json.loads(printed.getvalue()),
        api("GET", f"/documents/{crawler.document('/').pk}"),
    ):
        assert (found["markdown"], found["sections"]) == (MARKDOWN, [SECTION])


def test_the_document_s_page_shows_them(crawler, visit):
    screen = visit(crawler.document("/").get_absolute_url())
    assert screen.text(".stored .level-2") == SECTION["heading"]
    assert screen.text(f'#sections a[href="{crawler.address("/")}#the%20loop"]')
    assert screen.text("#markdown pre").split() == MARKDOWN.split()


def test_a_change_of_structure_alone_is_a_change(crawler):
    assert crawler.crawl({"/": Answer(PAGE.replace("h2", "h3"))}).changed == 1
    assert crawler.document("/").content.markdown.startswith("### ")

"""The MCP endpoint: its two tools, and who may use them."""

import asyncio
import subprocess
import sys

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from jobs.api.assistants import excerpts, reading
from jobs.engine.people import accounts
from jobs.engine.search import promotions
from jobs.models import PromotedResult, Token
from jobs.policy.common.roles import Role
from tests import pdfs
from tests.assistant import ACCEPT, called, posted
from tests.site import Answer, error, html, moved, prose

HANDBOOK = f"""<title>Handbook</title><meta name="date" content="2024-05-01"><h1>Handbook</h1>
<p>{prose(1)}<h2 id="leave">Leave</h2><p>Parental leave lasts <b>twelve</b> weeks. {prose(2)}
<h3>Forms</h3><ul><li>Blue<li>Green</ul><h2 id="pay">Pay</h2><p>{prose(3)}"""
PRICES = pdfs.pdf(*(pdfs.sheet(pdfs.shown(f"Canteen {dish}")) for dish in ("soup", "waffles")))
PAGES = {
    "/": html("home", "/handbook", "/old", "/prices.pdf", "/closed"),
    "/handbook": Answer(HANDBOOK),
    "/old": moved("/handbook", 301),
    "/prices.pdf": Answer(PRICES, headers={"Content-Type": "application/pdf"}),
    "/closed": html("closed"),
}


def holder_of(token):
    return Client(headers={"Authorization": f"Bearer {accounts.issue(token, timezone.now())}"})


@pytest.fixture
def searcher(db):
    accounts.set_role(user := User(username="sam"), Role.SEARCHER)
    return holder_of(Token(user=user, read_only=True))


def test_a_search_links_to_the_section_and_says_what_it_changed(crawled, searcher):
    crawler = crawled(PAGES, name="Intranet")
    found = called(searcher, "search", query="parentel unicorns")
    (hit,) = found["hits"]
    assert (found["corrected_query"], found["with_every_word"]) == ("parental unicorns", 0)
    assert (hit["link"], hit["section"]) == (crawler.address("/handbook#leave"), "Leave")
    assert (hit["missing_words"], hit["date"]) == (["unicorns"], "2024-05-01")

    def titles(**arguments):
        return [hit["title"] for hit in called(searcher, "search", **arguments)["hits"]]

    assert titles(types=["PDF"], sources=["intranet"]) == ["prices.pdf"]
    assert titles(date_from="2024-05-01", date_to="2024-05-01") == ["Handbook"]
    assert titles(query="leave", date_from="2024-05-02") == []
    promotions.save(PromotedResult(title="Rules", address=hit["link"], queries=["holiday"]))
    (promoted,) = called(searcher, "search", query="holiday", types=None)["promoted"]
    assert (promoted["title"], promoted["document"]) == ("Rules", hit["document"])
    first = called(searcher, "search", sources=["Intranet"], limit=3)
    assert (first["next_offset"], first["types"]) == (3, {"html": 3, "pdf": 1})
    assert len(titles(sources=["Intranet"], offset=3)) == 1
    for arguments, told in (
        ({}, "Give a query"),
        ({"query": "-x"}, "word"),
        ({"query": "x", "as": "sam"}, "as: Extra inputs"),
        ({"types": [""]}, "holds no word"),
        ({"date_to": "soon"}, "valid date"),
        ({"sources": ["Wiki"]}, "You may search: “Intranet”."),
    ):
        assert told in called(searcher, "search", **arguments)


def test_a_document_is_read_whole_by_section_by_page_or_in_parts(crawled, searcher, monkeypatch):
    crawler = crawled(PAGES)
    pk = crawler.document("/handbook").pk

    def read(path="", **arguments):
        where = {"address": crawler.address(path)} if path else {"document": pk}
        return called(searcher, "read_document", **where, **arguments)

    assert (whole := read()) == read("/old") == read("/handbook#nowhere")
    assert (whole["is_whole"], whole["markdown"][:11]) == (True, "# Handbook\n")
    section = read("/handbook#leave")["markdown"]
    assert section.startswith("## Leave\n\nParental")
    assert section.endswith("### Forms\n\n- Blue\n- Green")
    assert read(section="LEAVE")["markdown"] == section
    page = "<!-- page 2 -->\n\nCanteen waffles"
    assert read("/prices.pdf#page=2")["markdown"] == read("/prices.pdf", page=2)["markdown"] == page
    assert "“Leave”, “Forms”, “Pay”" in read(section="Cars")
    assert "no text on a page 3" in read("/prices.pdf", page=3)

    monkeypatch.setattr(reading, "PART_LENGTH", 500)
    parts = [read(part=n + 1) for n in range(read()["parts"])]
    assert "".join(part["markdown"] for part in parts) == whole["markdown"]
    assert [[one["anchor"] for one in part["outline"]] for part in parts[:2]] == [
        ["", "leave", "", "pay"],
        [],
    ]
    assert read(part=99) == f"The last part is {len(parts)}."


@given(st.text("a #\n", max_size=60), st.integers(2, 12))
def test_parts_are_bounded_and_lose_nothing(text, length):
    parts = excerpts.in_parts(text, length)
    assert ("".join(parts), max(map(len, parts)) <= length) == (text, True)


def test_a_closed_document_is_answered_like_one_that_does_not_exist(crawled, searcher):
    crawler = crawled(PAGES, name="Intranet")
    crawler.crawl({"/closed": error(403)})
    closed, administrator = crawler.document("/closed"), holder_of(Token(read_only=False))
    none = called(searcher, "read_document", document=10**6)
    for where in ({"document": closed.pk}, {"address": closed.address}):
        assert called(administrator, "read_document", **where)["title"] == "closed"
        assert called(searcher, "read_document", **where, section="x", part=9) == none
        assert called(administrator, "read_document", "/mcp?as=sam", **where) == none
    assert called(searcher, "read_document", address=crawler.address("/never")) == none
    crawler.edit(audience="administrators")
    assert called(searcher, "search", sources=["Intranet"]) == called(
        searcher, "search", sources=["Wiki"]
    )


def test_only_a_valid_token_is_let_in_and_few_may_search_as_others(searcher, client):
    def status(holder, path="/mcp", **headers):
        return posted(holder, "tools/list", {}, path, **headers).status_code

    front_end = holder_of(Token(read_only=True, searches_as_others=True))
    assert [status(front_end, f"/mcp?as={name}") for name in ("sam", "pat", "")] == [200, 422, 422]
    assert (status(searcher), status(searcher, "/mcp?as=sam")) == (200, 403)
    assert status(searcher, Origin="https://elsewhere.example") == 403
    assert searcher.get("/mcp").status_code == 405
    assert searcher.post("/mcp", "x" * 10**5, "application/json").status_code == 413
    assert searcher.post("/mcp", "{", "application/json", headers=ACCEPT).status_code == 400
    assert "tools are" in posted(searcher, "tools/call", {"name": "x"}).json()["error"]["message"]
    client.force_login(User.objects.get(), "jobs.views.access.RoleBackend")
    Token.objects.update(revoked_at=timezone.now())
    assert (status(client), status(searcher)) == (401, 401)


@pytest.mark.process
@pytest.mark.slow
def test_the_sdks_client_searches_and_reads(installation, serve_site):
    import httpx2
    from mcp import Client as Assistant
    from mcp.client.streamable_http import streamable_http_client

    site = serve_site(PAGES)
    assert installation.run("crawl", site.origin, "--delay=0").returncode == 0
    token = installation.run("token", "assistant", "--read-only").stdout.strip()
    installation.serve()
    address = f"http://127.0.0.1:{installation.port}/mcp"
    assert address in installation.console().get("/system/tokens/")

    async def converse(mode):
        headers = {"Authorization": f"Bearer {token}"}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
            Assistant(streamable_http_client(address, http_client=http), mode=mode) as assistant,
        ):
            tools = (await assistant.list_tools()).tools
            assert [tool.name for tool in tools] == ["search", "read_document"]
            found = await assistant.call_tool("search", {"query": "parental leave"})
            link = found.structured_content["hits"][0]["link"]
            read = await assistant.call_tool("read_document", {"address": link})
            assert "twelve weeks" in read.structured_content["markdown"]
            assert (await assistant.call_tool("read_document", {"document": 999})).is_error
            return assistant.protocol_version

    async def both():
        return await asyncio.gather(converse("auto"), converse("legacy"))

    assert len(set(asyncio.run(both()))) == 2
    assert "Traceback" not in installation.log.read_text()


@pytest.mark.slow
def test_the_routes_load_without_the_sdk(tmp_path):
    code = "import django, sys; django.setup(); import crawladmin.urls; print('mcp' in sys.modules)"
    given = {"CRAWLADMIN_HOME": str(tmp_path), "DJANGO_SETTINGS_MODULE": "crawladmin.settings"}
    assert subprocess.check_output([sys.executable, "-c", code], env=given, text=True) == "False\n"

"""Asks the search in every way that could bring out a word of a restricted document.

Each way must bring the marker to a member of the group that may open one of those documents, so no
check passes merely because its way is broken.
"""

import json
from functools import partial

import pytest
from django.contrib.auth.models import User
from django.test import Client
from selectolax.lexbor import LexborHTMLParser

from jobs import models
from jobs.engine.people import accounts
from jobs.policy.common.roles import Role
from tests.assistant import called, posted
from tests.outputs.embedding_server import EmbeddingServer
from tests.outputs.test_meaning import set_model
from tests.secrets.restricted import GROUP, LINKED, MARKER, PROMOTED_QUERY
from tests.secrets.test_restricted import START, front_end
from tests.views.test_every_route import signed_in, with_token

pytestmark = pytest.mark.slow

MISTYPED = MARKER[:3] + MARKER[4] + MARKER[3] + MARKER[5:]
# No document holds it.
UNKNOWN = "zaphtingolo"


class Asker:
    """Each method gives the whole answer, and the part of it in which that way would tell."""

    def __init__(self, person, program, name=None):
        self.person, self.program, self._as = person, program, {"as": name} if name else {}

    def page(self, selector, **parameters):
        response = self.person.get("/search/", parameters | self._as)
        assert response.status_code == 200
        found = LexborHTMLParser(response.text).css(selector)
        return response.text, " ".join(node.html for node in found)

    def box(self, **parameters):
        return self._json(self.person.get("/search/suggestions/", parameters | self._as), "items")

    def api(self, key, path="", **parameters):
        return self._json(self.program.get(f"/api/v1/search{path}", parameters | self._as), key)

    def tool(self, name, key, **arguments):
        path = "/mcp" + "".join(f"?as={name}" for name in self._as.values())
        result = called(self.program, name, path, **arguments)
        return json.dumps(result), "" if isinstance(result, str) else json.dumps(result[key])

    def _json(self, response, key):
        assert response.status_code == 200
        return response.text, json.dumps(response.json()[key])


def _ways(asker, documents, has_token=True):
    """None of them types the marker."""
    ways = {
        "API facets": partial(asker.api, "facets", facets=True, **{"type.is": "html"}),
        "API suggestions": partial(asker.api, "items", "/suggestions", q=START),
        "API correction": partial(asker.api, "corrected", q=MISTYPED),
        "API correction of a start": partial(asker.api, "corrected", q=MARKER[:-1]),
        "API correction beside a word": partial(asker.api, "corrected", q=f"home {MISTYPED}"),
        "API lesser hits": partial(asker.api, "items", q=f"{START}* {UNKNOWN}"),
        "API by date": partial(asker.api, "items", q=f"{START}*", sort="newest"),
        "API promoted": partial(asker.api, "promoted", q=PROMOTED_QUERY),
    }
    if asker.person:
        ways |= {
            "facets": partial(asker.page, ".facet", **{"type.is": "html"}),
            "suggestions": partial(asker.box, q=START),
            "correction": partial(asker.page, "#corrected", q=MISTYPED),
            "correction of a start": partial(asker.page, "#corrected", q=MARKER[:-1]),
            "promoted": partial(asker.page, ".promoted", q=PROMOTED_QUERY),
        }
    if has_token:
        search = partial(asker.tool, "search")
        ways |= {
            "MCP hits": partial(search, "hits", query=f"{START}*"),
            "MCP list": partial(search, "hits", types=["html"], order="newest", limit=25),
            "MCP correction": partial(search, "corrected_query", query=MISTYPED),
            "MCP promoted": partial(search, "promoted", query=PROMOTED_QUERY),
            "MCP by id": partial(_read, asker, [{"document": one.pk} for one in documents]),
            "MCP by address": partial(_read, asker, [{"address": d.address} for d in documents]),
            "MCP headings": partial(
                _read, asker, [{"document": one.pk, "section": "x"} for one in documents], 0
            ),
        }
    return ways


def _read(asker, calls, telling=1):
    answers = [asker.tool("read_document", "markdown", **arguments) for arguments in calls]
    return " ".join(one[0] for one in answers), " ".join(one[telling] for one in answers)


def _found(asker, word):
    """Of a query for a whole word, everything but the word itself."""
    return asker.api("items", q=word, facets=True)[0].replace(word, "")


def _member():
    accounts.set_role(user := User(username="member"), Role.SEARCHER)
    models.Assignment.objects.create(user=user, groups=[GROUP])
    (client := Client()).force_login(user, "jobs.views.access.RoleBackend")
    secret = accounts.issue(models.Token(user=user, read_only=True), user.date_joined)
    return Asker(client, Client(headers={"Authorization": f"Bearer {secret}"}))


def test_no_way_of_searching_brings_out_a_restricted_word(restricted):
    models.SearchSettings(pk=1, open_to_visitors=True, searches_a_minute=1000).save()
    jobs = [crawler.job_id for crawler in (*restricted.crawlers, restricted.of_a_group)]
    documents = list(models.Document.objects.filter(job__in=jobs))
    member = _member()
    for insider in (member, Asker(None, front_end(), "member")):
        silent = [
            way for way, ask in _ways(insider, documents).items() if MARKER not in ask()[1].lower()
        ]
        assert silent == []
    assert restricted.of_a_group.address(LINKED) in _found(member, MARKER)
    assert restricted.public.address(LINKED) in restricted.found_before_the_refusal

    administrator = signed_in(Role.ADMINISTRATOR)
    strangers = {
        "a searcher": Asker(signed_in(Role.SEARCHER), with_token(Role.SEARCHER)),
        "an operator": Asker(signed_in(Role.OPERATOR), with_token(Role.OPERATOR)),
        "a read-only token": Asker(None, with_token(Role.ADMINISTRATOR, read_only=True)),
        "a front end": Asker(None, front_end()),
        "as a searcher": Asker(administrator, front_end(), "searcher"),
        "a visitor": Asker(Client(), Client()),
    }
    leaks = []
    for who, asker in strangers.items():
        ways = _ways(asker, documents, has_token=who != "a visitor")
        leaks += [(who, way) for way, ask in ways.items() if MARKER in ask()[0].lower()]
        leaks += [(who, "the word")] if _found(asker, MARKER) != _found(asker, UNKNOWN) else []
        assert restricted.public.address(LINKED) in asker.api("items", q="linked")[1], who
    assert leaks == []

    visitor = strangers["a visitor"]
    assert posted(visitor.program, "tools/list", {}).status_code == 401
    assert visitor.program.get("/api/v1/search", {"q": START, "as": "member"}).status_code == 403
    assert visitor.person.get("/search/suggestions/", {"as": "member"}).status_code == 302

    with EmbeddingServer() as model:
        # With one number in a vector, every document is near every query.
        set_model(**model.settings("words-1"))
        restricted.of_a_group.settle()
        near = partial(Asker.api, key="items", q=UNKNOWN, facets=True, limit=100)
        assert MARKER in near(member)[1]
        assert [who for who, asker in strangers.items() if MARKER in near(asker)[0].lower()] == []

        model.before = lambda call: (503, {"error": {"message": f"No room for {call.json}"}})
        assert json.loads(member.api("note", q=MARKER)[1])
        assert MARKER in Asker(None, with_token(Role.ADMINISTRATOR)).api("note", q="home")[1]
        whole, note = visitor.api("note", q="home")
        assert (bool(json.loads(note)), MARKER in whole) == (True, False)

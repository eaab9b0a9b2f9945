"""What Elasticsearch and Solr ask of a client, as far as imitations can show it."""

import json
from urllib.request import ProxyHandler, build_opener

import pytest
from django.utils import timezone

from jobs.engine.manage import outputs, sources
from tests.outputs.conftest import on, stored
from tests.outputs.test_contract import audit, differences
from tests.site import Answer, error, fan, html

pytestmark = pytest.mark.slow

TEXT = {"type": "text"}


def add_property(crawler, name, kind):
    with sources.editing(crawler.source, timezone.now()):
        crawler.source.properties.create(name=name, type=kind, crawled=[f"meta:{name}"])


@pytest.mark.parametrize("add_fields", [False, True])
@pytest.mark.parametrize(
    ("mappings", "name"),
    [
        ({"dynamic": "false", "properties": {"body": TEXT}}, "text"),
        ({"dynamic": False}, "text"),
        ({"dynamic": "runtime"}, "text"),
        ({"enabled": False}, "text"),
        ({"properties": {"text": TEXT | {"index": False}}}, "text"),
        ({"properties": {"page": {"type": "object", "dynamic": "false"}}}, "page.text"),
    ],
)
def test_an_index_that_could_not_search_the_text_takes_nothing(
    elasticsearch, crawled, visit, mappings, name, add_fields
):
    crawler, elasticsearch.server.mappings = crawled(fan(1)), mappings
    output = elasticsearch.add(add_fields=add_fields, field_names=f"text = {name}")
    crawler.settle()
    assert (elasticsearch.bodies(), outputs.try_connection(output).works) == ({}, False)
    assert f"has no field “{name}”" in visit(output.get_absolute_url()).text("#now")


def test_an_index_that_adds_no_fields_says_which_it_cannot_search(elasticsearch, crawled):
    crawler = crawled(fan(1))
    elasticsearch.server.mappings = {"dynamic": "false", "properties": {"text": TEXT}}
    elasticsearch.add()
    crawler.settle()
    assert elasticsearch.held() == stored()
    assert "cannot search them: url, title" in elasticsearch.state().notes[0]


def test_a_read_write_key_is_told_that_it_cannot_make_the_index(elasticsearch, crawled, visit):
    crawler, elasticsearch.server.privileges = crawled(fan(1)), ["read", "write"]
    output = elasticsearch.add()
    assert "create_index" in outputs.try_connection(output).notes[0]
    crawler.settle()
    assert "lack the privilege create_index" in visit(output.get_absolute_url()).text("#now")


def test_a_read_write_key_sends_no_text_that_the_index_might_ignore(elasticsearch, crawled, visit):
    crawler, elasticsearch.server.privileges = crawled(fan(1)), ["read", "write"]
    elasticsearch.server.mappings = {"dynamic": False, "properties": {"body": TEXT}}
    output = elasticsearch.add(add_fields=True)
    crawler.settle()
    assert elasticsearch.bodies() == {}
    assert "privilege view_index_metadata" in visit(output.get_absolute_url()).text("#now")
    elasticsearch.edit(field_names="text = body")
    crawler.settle()
    assert len(elasticsearch.bodies()) == 2


@pytest.mark.parametrize("more", [[], ["view_index_metadata"]])
def test_a_read_write_key_delivers_and_names_what_a_new_field_needs(
    elasticsearch, crawled, visit, more
):
    crawler = crawled(fan(2))
    output = elasticsearch.add()
    crawler.settle()
    elasticsearch.server.privileges = ["read", "write", *more]
    crawler.crawl({"/1": html("edited", head='<meta name="price" content="3">'), "/2": error(404)})
    assert (elasticsearch.held(), elasticsearch.state().notes) == (stored(), [])

    add_property(crawler, "price", "number")
    crawler.crawl({"/1": html("again", head='<meta name="price" content="3">')})
    assert (elasticsearch.held(), elasticsearch.state().error) == (stored(), "")
    told = visit(output.get_absolute_url()).text("#details")
    assert ("manage" in told, "left out: price" in told) == (True, True)


@on("elasticsearch", "solr")
def test_an_audit_that_may_not_refresh_or_commit_sees_the_latest_writes(place, crawled):
    crawler = crawled(fan(5))
    place.add(repairs=False)
    crawler.settle()
    place.server.privileges = ["read", "write"]
    place.put(lost := place.key_of(crawler.address("/5")))
    crawler.crawl({"/1": html("edited", "/new"), "/new": html("new"), "/2": error(404)})
    found = audit(place)
    assert (differences(found), found.matching) == ([("missing", lost)], 5)


def query(solr, word):
    solr.server.refresh()
    with build_opener(ProxyHandler({})).open(f"{solr.server.url}/solr/docs/select?q={word}") as got:
        return [body["url_s"] for body in json.load(got)["response"]["docs"]]


@pytest.mark.parametrize("copied", [[], ["title_t"], ["*_t"]])
def test_a_plain_query_finds_the_text_in_solr_and_nothing_is_indexed_twice(solr, crawled, copied):
    page = "<title>Walrus</title><meta name=author content=Zoe><p>About tusks here</p>"
    crawler = crawled({**fan(2), "/1": Answer(page)})
    solr.server.schema["copyFields"] = [{"source": name, "dest": "_text_"} for name in copied]
    solr.add()
    crawler.settle()
    assert [query(solr, word) for word in ("Walrus", "tusks", "Zoe")] == [
        [crawler.address("/1")]
    ] * 3
    body = solr.bodies()[solr.key_of(crawler.address("/1"))]
    assert sorted(" ".join(solr.server.catch_all(body)).split()) == sorted(
        ["Walrus", "About", "tusks", "here", "Zoe"]
    )


def test_a_solr_schema_without_the_catch_all_does_not_get_it(solr, crawled):
    crawler, solr.server.schema["fields"] = crawled(fan(1)), [{"name": "id", "type": "s"}]
    solr.add()
    crawler.settle()
    assert solr.held() == stored()

"""The filter that trims a search in an output to what a person may find."""

import getpass
from pathlib import PurePath

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from jobs.engine.people import accounts
from jobs.models import Output, Token
from jobs.outputs.opensearch import OpenSearch
from jobs.policy.access import identities
from jobs.policy.access.rules import AccessEntry, AccessList, rule_of
from jobs.store import access_rules
from tests.outputs.conftest import on
from tests.outputs.test_contract import THEIRS, audit
from tests.outputs.test_restricted import rule_key
from tests.site import fan

OWNER, STRANGER = f"unix:{getpass.getuser()}", "unix:nobody"


def filter_of(api, place, name=None, status=200, **more):
    query = more if name is None else more | {"as": name}
    return api("GET", f"/outputs/{place.output.pk}/filter", query, status)


def test_the_filter_has_the_output_s_own_syntax_and_field(api, solr, folder, share):
    share.crawl()
    solr.add()
    folder.add(field_names="access = readers")
    values = ["everyone", rule_key(share, "private")]
    assert filter_of(api, solr, OWNER)["filter"] == f"{{!terms f=access_s}}{','.join(values)}"
    assert filter_of(api, solr, STRANGER)["filter"] == "{!terms f=access_s}everyone"
    assert filter_of(api, solr)["filter"] == "*:*"
    plain = {"field": "readers", "values": values, "filter": None, "doubt": ""}
    assert filter_of(api, folder, OWNER) == plain
    written = filter_of(api, folder, OWNER, syntax="elasticsearch")["filter"]
    assert written == {"terms": {"readers": values}}


def test_a_chosen_audience_is_in_the_filters_of_its_readers_only(api, folder, crawled):
    ada, _ = (User.objects.create(username=name) for name in ("ada", "bob"))
    crawler = crawled(fan(1), audience="chosen", readers=[identities.person(ada.pk)])
    folder.add(restricted="filtered")
    crawler.settle()
    (sent,) = {body["access"] for body in folder.bodies().values()}
    assert filter_of(api, folder, "ada")["values"] == ["everyone", sent]
    assert filter_of(api, folder, "bob")["values"] == ["everyone"]


def test_there_is_no_filter_for_an_unknown_name_or_without_the_field(api, folder):
    folder.add()
    filter_of(api, folder, "nobody at all", 422)
    filter_of(api, folder, "", 422)
    folder.edit(field_names="access =")
    filter_of(api, folder, STRANGER, 409)
    api("GET", f"/outputs/{Output.objects.get(kind='search').pk}/filter", status=409)


@pytest.mark.parametrize(("is_front_end", "status"), [(True, 200), (False, 403)])
def test_a_read_only_token_needs_the_right_to_search_as_others(db, folder, is_front_end, status):
    secret = accounts.issue(Token(searches_as_others=is_front_end), timezone.now())
    client = Client(headers={"Authorization": f"Bearer {secret}"})
    path = f"/api/v1/outputs/{folder.add().pk}/filter"
    assert client.get(path, {"as": OWNER}).status_code == status
    assert client.get(path).json()["values"] == ["everyone"]


def found(place, written):
    if place.kind == "meilisearch":
        hits = place.engine.ask("POST", f"{place.path}/search", {"filter": written})["hits"]
    else:
        place.ask("POST", "/_refresh")
        answer = place.ask("POST", "/_search", {"query": {"bool": {"filter": written}}})
        hits = [hit["_source"] for hit in answer["hits"]["hits"]]
    return {PurePath(hit["url"]).stem for hit in hits}


def finds(api, place):
    names = (STRANGER, OWNER, None)
    return [found(place, filter_of(api, place, name)["filter"]) for name in names]


@on("opensearch", "meilisearch")
def test_a_real_engine_finds_what_each_may_open_among_10_000_rules(api, place, share):
    everyone = AccessEntry(identities.ANY_UNIX_ACCOUNT)
    denials = (AccessEntry(identities.uid(100_000 + n), False) for n in range(10_000))
    access_rules.save(rule_of([AccessList((denial, everyone))]) for denial in denials)
    place.add(restricted="filtered", field_names="access = who-may")
    share.crawl()
    place.put(THEIRS, {"url": "unmarked"})
    assert len(filter_of(api, place, STRANGER)["values"]) > 10_000
    assert finds(api, place) == [
        {"public"},
        {"public", "private"},
        {"public", "private", "unmarked"},
    ]
    share.chmod("public", 0o600)
    share.chmod("private", 0o644)
    share.crawl()
    assert finds(api, place)[:2] == [{"private"}, {"public", "private"}]


@pytest.mark.engines
@pytest.mark.parametrize(
    ("mappings", "mapped_as"),
    [
        ({"_meta": {"made_by": "crawladmin"}, "dynamic": False}, "keyword"),
        ({"_meta": {"made_by": "crawladmin"}, "properties": {"access": {"type": "text"}}}, "text"),
        ({}, "text"),
    ],
)
def test_the_filter_works_in_an_index_from_before(api, opensearch, share, mappings, mapped_as):
    opensearch.ask("PUT", body={"mappings": mappings})
    opensearch.add(restricted="filtered", add_fields=True)
    share.crawl()
    mapped = opensearch.ask("GET", "/_mapping")[opensearch.index]["mappings"]["properties"]
    assert (mapped["access"]["type"], audit(opensearch).matching) == (mapped_as, 2)
    assert finds(api, opensearch)[:2] == [{"public"}, {"public", "private"}]


@pytest.mark.engines
def test_opensearch_takes_more_values_than_one_terms_query_does(opensearch, share):
    opensearch.add(restricted="filtered")
    share.crawl()
    values = [*(f"r{number:016x}" for number in range(70_000)), "everyone"]
    assert found(opensearch, OpenSearch.access_filter("access", values)) == {"public"}


@pytest.mark.engines
def test_an_earlier_meilisearch_index_comes_to_filter_by_access(api, meilisearch, share):
    meilisearch.add(restricted="unfiltered", field_names="access =")
    share.crawl()
    meilisearch.edit(restricted="filtered", field_names="")
    share.settle()
    assert finds(api, meilisearch)[:2] == [{"public"}, {"public", "private"}]
    assert (
        meilisearch.engine.ask("POST", f"{meilisearch.path}/search", {"q": "everyone"})["hits"]
        == []
    )

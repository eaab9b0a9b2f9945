"""What only the real OpenSearch and Meilisearch can show."""

import pytest
from django.utils import timezone

from jobs.engine import outputs, sources
from jobs.store import deliveries
from tests.installation import eventually, source_form
from tests.outputs.conftest import on, stored
from tests.site import error, fan, html

pytestmark = pytest.mark.engines

THEIR_MAPPINGS = {
    "dynamic": "strict",
    "properties": {"body": {"type": "text"}, "url": {"type": "keyword"}, "n": {"type": "long"}},
}


def test_an_existing_index_keeps_its_mappings(opensearch, crawled):
    crawler = crawled(fan(1))
    opensearch.ask("PUT", body={"mappings": THEIR_MAPPINGS})
    assert "has no field “text”" in outputs.try_connection(opensearch.add()).verdict
    opensearch.edit(field_names="text = body\ntitle = n")
    assert "“n” is of the type number" in outputs.try_connection(opensearch.output).verdict

    opensearch.edit(field_names="text = body")
    crawler.settle()
    assert {"url": crawler.address("/1"), "body": "This is leaf 1."} in opensearch.bodies().values()
    assert "these are left out: title" in opensearch.state().notes[0]
    assert opensearch.ask("GET", "/_mapping")[opensearch.index]["mappings"] == THEIR_MAPPINGS


def test_a_pipeline_is_used_and_what_it_fails_is_set_aside(opensearch, crawled):
    crawler = crawled(fan(3))
    opensearch.add(pipeline=opensearch.index)
    assert "There is no ingest pipeline" in outputs.try_connection(opensearch.output).verdict
    processors = [
        {"fail": {"if": "ctx.title == 'leaf 2'", "message": "Not that one"}},
        {"uppercase": {"field": "title"}},
    ]
    opensearch.engine.ask(
        "PUT", f"/_ingest/pipeline/{opensearch.index}", {"processors": processors}
    )
    crawler.settle()
    assert {title for title, _ in opensearch.held().values()} == {"HOME", "LEAF 1", "LEAF 3"}
    assert "Not that one" in deliveries.refused(opensearch.output.pk).get().refusal


def test_an_index_that_takes_no_writes_is_down_and_refuses_no_document(opensearch, crawled):
    crawler = crawled(fan(2))
    opensearch.add()
    crawler.settle()
    opensearch.ask("PUT", "/_settings", {"index.blocks.write": True})
    crawler.crawl({"/1": html("edited")})
    assert "cluster_block_exception" in opensearch.state().error
    opensearch.ask("PUT", "/_settings", {"index.blocks.write": False})
    crawler.settle()
    assert opensearch.held() == stored()


def test_a_new_property_gets_its_type_in_our_own_index(opensearch, crawled):
    crawler = crawled({"/": html("home", head='<meta name="price" content="12.5">')})
    opensearch.add()
    crawler.settle()
    with sources.editing(crawler.source, timezone.now()):
        crawler.source.properties.create(name="price", type="number", crawled=["meta:price"])
    crawler.crawl()
    mapped = opensearch.ask("GET", "/_mapping")[opensearch.index]["mappings"]["properties"]
    assert mapped["price"] == {"type": "double"}
    assert [body["price"] for body in opensearch.bodies().values()] == [12.5]


def test_a_write_that_meilisearch_accepts_and_fails_later_is_found_out(meilisearch, crawled):
    crawler = crawled({**fan(3), "/2": html("odd", head='<meta name="author" content="Nobody">')})
    meilisearch.add(field_names="author = _vectors")
    crawler.settle()
    (refused,) = deliveries.refused(meilisearch.output.pk)
    assert (refused.document.address, len(meilisearch.held())) == (crawler.address("/2"), 3)
    assert refused.refusal.startswith("invalid_vectors_type")


@on("opensearch", "meilisearch")
@pytest.mark.process
def test_an_engine_that_is_killed_in_mid_crawl_ends_equal_to_export(
    place, installation, serve_site
):
    def kill(_request):
        eventually(place.bodies)
        place.engine.kill()
        site.pages["/250"] = html("leaf")
        return html("leaf")

    def is_equal():
        exported = {d["url"]: (d["title"], d["text"]) for d in installation.export()}
        return len(exported) == 300 and place.held() == exported

    site = serve_site({**fan(300), "/250": kill})
    output = {"name": "engine", "kind": place.kind, "batch_documents": 20, **place.settings}
    installation.apply({"outputs": [output]})
    installation.serve("--workers=1")
    console = installation.console()
    console.post("/sources/new/", **source_form(site.origin, connections=1, outputs=[2]))
    eventually(lambda: "Finished" in console.get("/sources/1/"))
    site.pages |= {"/1": error(404), "/2": html("edited")}
    result = installation.run("crawl", site.origin)
    assert "The output engine is down" in result.stderr

    place.engine.start()
    eventually(is_equal, 120)

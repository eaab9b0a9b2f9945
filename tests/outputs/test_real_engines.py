"""What only the real OpenSearch and Meilisearch can show."""

from urllib.parse import urlencode

import pytest
from django.utils import timezone

from jobs.engine.manage import outputs, sources
from jobs.models import DocumentText
from jobs.store import deliveries
from tests.installation import eventually, source_form
from tests.outputs import imitations
from tests.outputs.conftest import on, stored
from tests.outputs.test_contract import audit
from tests.outputs.test_engines import add_property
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


def test_a_document_above_the_memory_limit_holds_up_no_other(opensearch, crawled):
    crawler = crawled({**fan(30), "/1": html("large")})
    DocumentText.objects.filter(title="large").update(text="large " * 300_000)
    opensearch.add()
    crawler.settle()
    (waiting,) = deliveries.postponed(opensearch.output.pk)
    assert ("429" in waiting.refusal, opensearch.state().trouble) == (True, "")
    assert opensearch.held().keys() == stored().keys() - {crawler.address("/1")}
    crawler.crawl({"/1": html("small")})
    assert opensearch.held() == stored()


def test_an_index_that_would_ignore_the_text_takes_nothing(opensearch, crawled):
    crawler = crawled(fan(1))
    opensearch.ask("PUT", body={"mappings": THEIR_MAPPINGS | {"dynamic": False}})
    opensearch.add(add_fields=True)
    crawler.settle()
    assert (opensearch.bodies(), "has no field “text”" in opensearch.state().error) == ({}, True)
    opensearch.edit(field_names="text = body")
    crawler.settle()
    assert len(opensearch.bodies()) == 2
    assert opensearch.ask("GET", "/_count?q=body:leaf")["count"] == 1


def test_reading_and_writing_are_enough_for_delivery_and_audits(opensearch, crawled):
    """This OpenSearch has no security plug-in, so a server in front of it denies the rest."""

    def relay(call):
        if call.path.endswith(("/_mapping", "/_refresh")):
            return 403, imitations.failure(403, "security_exception")
        path = f"{call.path}?{urlencode(call.query)}"
        if call.method == "HEAD":
            return 200 if opensearch.engine.ask("GET", path)["found"] else 404, {}
        return 200, opensearch.engine.ask(call.method, path, call.body or None)

    crawler = crawled(fan(4))
    opensearch.add()
    crawler.settle()
    opensearch.ask("PUT", "/_settings", {"refresh_interval": -1})
    with imitations.Server() as front:
        front.before = relay
        opensearch.edit(url=front.url, repairs=False)
        crawler.settle()
        opensearch.put(opensearch.key_of(crawler.address("/4")))
        opensearch.ask("POST", "/_refresh")
        crawler.crawl({"/1": html("edited", "/new"), "/new": html("new"), "/2": error(404)})
        found = audit(opensearch, repairs=True)
    assert (found.matching, found.missing, found.faults) == (4, 1, 1)
    assert opensearch.held() == stored()


def hits(place, **search):
    found = place.engine.ask("POST", f"{place.path}/search", search)
    return [hit["url"] for hit in found["hits"]]


@pytest.mark.parametrize("was_made_by", ["crawladmin", "a write"])
def test_a_later_property_is_searchable_and_filterable(meilisearch, crawled, was_made_by):
    head = '<meta name="team" content="Walrus"><meta name="tags" content="red, green">'
    crawler = crawled({**fan(2), "/1": html("one", head=f'{head}<meta name="price" content="3">')})
    meilisearch.add()
    crawler.settle()
    if was_made_by == "a write":
        meilisearch.engine.do("DELETE", f"{meilisearch.path}/settings")
    for name, kind in {"team": "text", "tags": "list", "price": "number"}.items():
        add_property(crawler, name, kind)
    crawler.crawl()
    searches = [{"q": "walrus"}, {"q": "green"}]
    searches += [{"filter": one} for one in ("team = Walrus", "tags = red", "price > 2")]
    assert [hits(meilisearch, **search) for search in searches] == [[crawler.address("/1")]] * 5
    assert meilisearch.state().notes == []


def test_someone_elses_settings_stay_and_what_they_lack_is_told(meilisearch, crawled):
    crawler, path = crawled(fan(1)), f"{meilisearch.path}/settings"
    meilisearch.engine.do("PATCH", path, {"searchableAttributes": ["title", "text"]})
    before = meilisearch.engine.ask("GET", path)
    meilisearch.add()
    crawler.settle()
    assert (meilisearch.engine.ask("GET", path), meilisearch.held()) == (before, stored())
    assert "the ends of long texts cannot be found" in meilisearch.state().notes[0]


def test_a_key_that_may_not_change_settings_delivers_and_is_told(meilisearch, crawled):
    crawler = crawled(fan(1))
    meilisearch.add()
    crawler.settle()
    add_property(crawler, "team", "text")
    actions = ["documents.*", "indexes.get", "tasks.get"]
    for lacking in ("settings.get", "settings.update"):
        wanted = {"actions": actions, "indexes": ["*"], "expiresAt": None}
        meilisearch.edit(token=meilisearch.engine.ask("POST", "/keys", wanted)["key"])
        crawler.crawl({"/1": html(lacking)})
        assert (meilisearch.held(), lacking in meilisearch.state().notes[0]) == (stored(), True)
        actions.append(lacking)


@pytest.mark.parametrize("filler", ["word ", "a. ", "a, b\n", "中。", "x_", "слово "])
def test_every_word_of_a_long_text_is_found(meilisearch, crawled, filler):
    words = [f"mark{number:03}" for number in range(30)]
    crawler = crawled(fan(1))
    text = "".join(f"{filler * 5000} {word} " for word in words)
    DocumentText.objects.filter(title="leaf 1").update(text=text)
    meilisearch.add()
    crawler.settle()
    assert [word for word in words if not hits(meilisearch, q=f'"{word}"')] == []
    assert (meilisearch.held(), audit(meilisearch).faults) == (stored(), 0)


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

"""Passages and vectors in every kind of output that carries them."""

import threading

import pytest
from django.db.models import Q
from django.utils import timezone

from jobs.engine.delivery import audits
from jobs.engine.delivery.dispatcher import Dispatch, deliver
from jobs.engine.lifecycle import reindex
from jobs.engine.manage import outputs, sources
from jobs.engine.run import advance
from jobs.models import Embedding
from jobs.outputs import kinds
from jobs.outputs.folder import Folder
from tests.crawler import within
from tests.outputs import imitations, places
from tests.outputs.conftest import on, sections, stored
from tests.outputs.embedding_server import vector_of
from tests.outputs.test_contract import audit, differences
from tests.site import error, html

pytestmark = pytest.mark.slow

READ_BACK = ("opensearch", "meilisearch", "pgvector", "elasticsearch", "folder")
EVERY = (*READ_BACK, "webhook")


def in_order(place):
    return sorted(place.bodies().values(), key=lambda body: (body["url"], body["passage"]))


def assert_in_step(place, dimension=16):
    """The passages add up to the stored texts, and each has the vector of its own text."""
    texts = {}
    for body in in_order(place):
        texts.setdefault(body["url"], []).append(body["text"])
        vector = body.get(f"vector_{dimension}") or body.get("_vectors") or body["vector"]
        assert vector == pytest.approx(vector_of(body["text"], dimension))
    wanted = {address: text for address, (_, text) in stored().items()}
    assert {address: "\n".join(parts) for address, parts in texts.items()} == wanted


def test_the_suite_knows_every_kind_that_carries_passages():
    assert {name for name, kind in kinds().items() if kind.carries_passages} == set(EVERY)


@on(*EVERY)
def test_passages_follow_their_document_and_only_new_text_is_embedded(place, crawled, model):
    crawler = crawled({"/": html("home", "/guide"), "/guide": sections(20)})
    place.add(passages=True, **model.settings())
    crawler.settle()
    assert_in_step(place)
    guide, key = (
        crawler.address("/guide"),
        min(k for k, b in place.bodies().items() if b["title"] == "Guide"),
    )
    seventh = place.bodies()[f"{key}-7"]
    assert {name: seventh[name] for name in ("headings", "link", "access", "document", "url")} == {
        "headings": ["Guide", "Part 7"],
        "link": f"{guide}#part-7",
        "access": "everyone",
        "document": key,
        "url": guide,
    }
    assert len(model.take()) == 21

    crawler.crawl({"/guide": sections(20, edited=7)})
    assert_in_step(place)
    (again,) = model.take()
    assert len(again) <= len(crawler.text("/guide")) / 5

    crawler.crawl(full=True)
    reindex.resend(crawler.job_id, timezone.now())
    crawler.settle()
    crawler.crawl({"/guide": error(404)})
    assert len(place.bodies()) == 1
    crawler.crawl({"/": html("home", "/moved"), "/moved": sections(20, edited=7)})
    assert_in_step(place)
    counts = Embedding.objects.values_list("embedded", "reused").get()
    assert (model.take(), counts) == ([], (22, 19 + 21 + 21 + 20))

    crawler.crawl({"/moved": sections(3)})
    assert_in_step(place)
    sources.delete(crawler.source, timezone.now())
    crawler.settle()
    assert place.bodies() == {}


@on(*EVERY)
def test_another_model_refills_from_stored_text_and_switching_off_leaves_no_passage(
    place, crawled, model
):
    crawler = crawled({"/": sections(4)})
    crawler.site.requests.clear()
    place.add(batch_mb=0.002)
    crawler.settle()
    for dimension in (16, 24, 16):
        place.edit(passages=True, batch_mb=0.002, **model.settings(f"words-{dimension}"))
        assert outputs.try_connection(place.output).works
        crawler.settle()
        assert_in_step(place, dimension)
    assert len([text for text in model.take() if "Part" in text]) == 8

    place.edit(passages=False)
    crawler.settle()
    (whole,) = place.bodies().values()
    assert (place.held(), crawler.site.requests) == (stored(), [])
    assert not whole.keys() & {"vector", "_vectors", "headings"}


@on(*READ_BACK)
def test_an_audit_finds_missing_stale_and_extra_passages(place, crawled, model):
    crawler = crawled({"/": sections(9)})
    place.add(passages=True, **model.settings())
    crawler.settle()
    before, key = place.bodies(), min(place.bodies())
    crawler.crawl({"/": sections(6)})
    assert (audit(place).matching, differences(audit(place))) == (6, [])

    now, vector = place.bodies(), "_vectors" if place.kind == "meilisearch" else "vector"
    place.put(f"{key}-1")
    place.put(f"{key}-2", now[f"{key}-2"] | {"text": "Defaced"})
    place.put(f"{key}-3", now[f"{key}-3"] | {vector: vector_of("other")})
    place.put(f"{key}-8", before[f"{key}-8"])
    found = audit(place)
    assert (found.matching, differences(found)) == (
        3,
        [("extra", f"{key}-8"), ("missing", key), ("stale", f"{key}-2"), ("stale", f"{key}-3")],
    )
    assert found.differences.get(kind="missing").reason == "The output lacks 1 of its 6 passages."

    model.take()
    audits.repair(place.output)
    deliver(60)
    assert (differences(audit(place)), model.take()) == ([], [])
    assert_in_step(place)


@pytest.mark.parametrize("later", [sections(2), error(404)], ids=["shrunken", "removed"])
def test_a_failure_half_way_leaves_no_passage_behind(webhook, crawled, later):
    crawler = crawled({"/": html("home", "/guide"), "/guide": sections(1)})
    webhook.add(passages=True, batch_mb=0.001)
    crawler.settle()
    webhook.server.before = lambda call: (503, {}) if b"Part 6" in call.body else None
    crawler.crawl({"/guide": sections(9)})
    assert 4 < len(webhook.bodies()) < 10

    crawler.crawl({"/guide": later})
    assert len(webhook.bodies()) == (3 if later.status == 200 else 1)


def test_a_batch_that_arrives_after_a_removal_leaves_no_passage_behind(
    folder, crawled, clock, monkeypatch
):
    crawler = crawled({"/": html("home", "/guide"), "/guide": sections(5)})
    send, is_under_way, arrives = Folder.send, threading.Event(), threading.Event()

    def send_late(sender, changes):
        is_under_way.set()
        arrives.wait(30)
        return send(sender, changes)

    monkeypatch.setattr(Folder, "send", send_late)
    folder.add(passages=True)
    advance.advance(crawler.job_id, 60)
    with Dispatch() as late:
        late.take_on(Q(kind="folder"))
        go_on = within(20)
        while go_on() and not is_under_way.is_set():
            late.step(0.01)
        monkeypatch.setattr(Folder, "send", send)
        clock.skip(minutes=1)
        crawler.crawl({"/guide": error(404)})
        arrives.set()
        while go_on() and late.is_at_work:
            late.step(0.01)
    assert len(folder.bodies()) == 6
    crawler.settle()
    assert len(folder.bodies()) == 1


def test_an_audit_looks_up_the_passages_that_searches_do_not_show_yet(elasticsearch, crawled):
    crawler, server = crawled({"/": sections(3)}), elasticsearch.server
    elasticsearch.add(passages=True)
    crawler.settle()
    server.refresh()
    server.privileges = ["read", "write"]
    crawler.crawl({"/": sections(6)})
    server.documents.pop(f"{(key := min(server.documents))}-5")
    found = audit(elasticsearch)
    assert (found.matching, differences(found)) == (5, [("missing", key)])
    assert "lacks 1 of its 6" in found.differences.get().reason


class LaterMeilisearch(imitations.Server):
    """Its index is empty at first. Every document must fit the embedder, if there is one."""

    def __init__(self):
        super().__init__()
        self.settings = {"searchableAttributes": ["*"], "filterableAttributes": [], "embedders": {}}

    def answer(self, call):
        match call.method, call.path.split("/")[3:]:
            case "GET", []:
                return 200, {"uid": "docs", "status": "succeeded" if self._fits() else "failed"}
            case "GET", ["settings"]:
                return 200, self.settings
            case "GET", ["documents", *_]:
                shown = [body | {"_vectors": None} for body in self.documents.values()]
                return 200, {"results": shown, "total": len(shown)}
            case "PATCH", ["settings"]:
                self.settings |= call.json
            case "POST" | "PUT", ["documents"]:
                for body in call.json:
                    kept = self.documents[body["id"]] if call.method == "PUT" else {}
                    self.documents[body["id"]] = kept | body
        return 202, {"taskUid": 1}

    def _fits(self):
        if not (embedder := self.settings["embedders"].get("default")):
            return True
        vectors = [body["_vectors"]["default"] for body in self.documents.values()]
        return all(one is None or len(one) == embedder["dimensions"] for one in vectors)


def test_a_later_meilisearch_gets_an_embedder_of_the_models_dimension(crawled, model):
    crawler = crawled({"/": sections(2)})
    with LaterMeilisearch() as server:
        place = places.InImitation("meilisearch", server, index="docs")
        place.add(passages=True)
        crawler.settle()
        for dimension in (16, 24, None):
            place.edit(passages=True, **(model.settings(f"words-{dimension}") if dimension else {}))
            crawler.settle()
            vectors = [body["_vectors"]["default"] for body in in_order(place)]
            assert [one and len(one) for one in vectors] == [dimension] * 2
        assert audit(place).matching == 2


def test_a_document_whose_passages_are_too_much_for_one_request_still_arrives(webhook, crawled):
    crawler = crawled({"/": sections(12)})
    webhook.server.before = lambda call: (413, {}) if len(call.body) > 2500 else None
    webhook.add(passages=True)
    crawler.settle()
    assert len(webhook.bodies()) == 12
    assert webhook.state().accepted_bytes < len(webhook.server.calls[0].body) / 2


def test_a_huge_document_goes_in_smaller_requests_to_an_output_that_times_out(
    webhook, crawled, clock
):
    crawler = crawled({"/": sections(200)})
    webhook.server.before = lambda call: (504, {}) if len(call.body) > 70_000 else None
    webhook.add(passages=True, batch_mb=1)
    crawler.settle()
    for _ in range(5):
        clock.skip(hours=1)
        crawler.settle()
        deliver(60)
    assert max(len(call.body) for call in webhook.server.calls) > 70_000
    assert len(webhook.bodies()) == 200


def test_a_property_gives_way_to_a_passages_field(folder, crawler_of):
    crawler = crawler_of({"/": sections(2, head='<meta name="link" content="by hand">')})
    with sources.editing(crawler.source, timezone.now()):
        crawler.source.properties.create(name="link", type="text", crawled=["meta:link"])
    folder.add(passages=True, markdown=True, field_names="headings = path")
    crawler.crawl()
    second = in_order(folder)[1]
    assert (second["link_property"], second["link"]) == ("by hand", crawler.address("/#part-1"))
    assert (second["path"], second["markdown"][:11]) == (["Guide", "Part 1"], "## Part 1\n\n")


@on("meilisearch")
def test_meilisearch_finds_the_nearest_passage(place, crawled, model):
    place.engine.ask("PATCH", "/experimental-features", {"vectorStore": True})
    crawler = crawled({"/": sections(8)})
    place.add(passages=True, **model.settings("words-64"))
    crawler.settle()
    query = {"vector": vector_of(in_order(place)[5]["text"], 64), "filter": "access = everyone"}
    assert place.engine.ask("POST", f"{place.path}/search", query)["hits"][0]["passage"] == 5

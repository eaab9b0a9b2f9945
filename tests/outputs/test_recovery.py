"""An output gets what it lacks by itself, whatever it answered in between."""

import importlib
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone
from hypothesis import example, given
from hypothesis import strategies as st

from jobs.engine.delivery.dispatcher import deliver
from jobs.engine.run import advance
from jobs.engine.system import alerts
from jobs.models import Alert, Delivery, DocumentText, Output, SearchEntry
from jobs.outputs.base import Busy, Change, Down, Refused
from jobs.outputs.batching import Shipment
from jobs.store import bulk, deliveries
from jobs.store.search import entries
from tests.outputs.conftest import on, stored
from tests.outputs.imitations import BAD, failure
from tests.site import error, fan, html

pytestmark = pytest.mark.slow


def wait(clock, rounds=1, **length):
    for _ in range(rounds):
        clock.skip(**length)
        deliver(60)


def refused(place):
    return list(deliveries.refused(place.output.pk))


@pytest.mark.parametrize("status", [500, 503, 507])
def test_one_items_server_error_passes_within_the_same_round(elasticsearch, crawled, status):
    crawler, faults = crawled(fan(3)), [failure(status, "i_o_exception", "Input/output error")]
    elasticsearch.server.fault = lambda body: faults and faults.pop()
    elasticsearch.add()
    crawler.settle()
    assert (elasticsearch.held(), elasticsearch.state().error, faults) == (stored(), "", [])


def test_a_document_that_keeps_getting_500_arrives_once_the_engine_is_well(
    elasticsearch, crawled, clock, visit
):
    crawler, broken = crawled(fan(3)), failure(500, "exception", "Shard failed")
    elasticsearch.server.fault = lambda body: body["title"] == "leaf 2" and broken
    elasticsearch.add()
    crawler.settle()
    wait(clock, 12, minutes=15)
    assert (len(elasticsearch.held()), elasticsearch.state().trouble) == (3, "")
    listed = visit(f"{elasticsearch.output.get_absolute_url()}refused/").text("tbody")
    assert ("Shard failed" in listed, "Next try in 1" in listed) == (True, True)

    elasticsearch.server.fault = lambda body: None
    wait(clock, minutes=15)
    assert (elasticsearch.held(), refused(elasticsearch)) == (stored(), [])


@pytest.mark.parametrize(
    "answer",
    [
        lambda call: (400, b"No"),
        lambda call: (413, b"No"),
        lambda call: (500, b"No"),
        lambda call: (200, {"refused": {one["id"]: "No" for one in call.json["removed"]}}),
    ],
    ids=["400", "413", "500", "listed"],
)
def test_a_removal_is_tried_until_it_is_taken(webhook, crawled, clock, answer):
    crawler = crawled(fan(3))
    webhook.add()
    crawler.settle()
    webhook.server.before = lambda call: call.json["removed"] and answer(call)
    crawler.crawl({"/1": error(404)})
    crawler.crawl({"/2": html("edited")})
    wait(clock, 5, hours=1)
    assert webhook.held()[crawler.address("/2")][0] == "edited"
    assert ([d.document for d in refused(webhook)], webhook.state().trouble) == ([None], "")

    webhook.server.before = lambda call: None
    wait(clock, minutes=15)
    assert (webhook.held(), refused(webhook)) == (stored(), [])


def test_the_next_crawl_tries_a_postponed_removal_at_once(elasticsearch, crawled):
    crawler = crawled(fan(2))
    elasticsearch.add()
    crawler.settle()
    elasticsearch.server.fault = lambda body: body is None and failure(400, "odd_exception")
    crawler.crawl({"/1": error(404)})
    Delivery.objects.exclude(refusal="").update(retry_at=timezone.now().replace(year=2100))
    assert len(elasticsearch.held()) == 3
    elasticsearch.server.fault = lambda body: None
    crawler.crawl()
    assert elasticsearch.held() == stored()


def test_the_built_in_search_tries_a_failed_document_again_too(crawled, clock, monkeypatch):
    def apply(items):
        if any(item.title == "edited" for item in items):
            raise RuntimeError("Not now")
        usual(items)

    crawler, usual = crawled(fan(3)), entries.apply
    monkeypatch.setattr(entries, "apply", apply)
    crawler.crawl({"/1": html("edited"), "/2": html("second"), "/3": html("third")})
    wait(clock, 5, minutes=1)
    assert titles() == {"home", "leaf 1", "second", "third"}
    monkeypatch.setattr(entries, "apply", usual)
    wait(clock, minutes=15)
    assert (titles(), Output.objects.get().spot_check_at) == (
        {"home", "edited", "second", "third"},
        None,
    )


def titles():
    return set(SearchEntry.objects.values_list("title", flat=True))


def refuse_everything(place, how):
    def of_webhook(call):
        if how == "listed":
            return 200, {"refused": {one["id"]: "Not today" for one in call.json["documents"]}}
        return int(how), b"Not today"

    if place.kind == "elasticsearch":
        place.server.fault = lambda body: failure(400, "mapper_parsing_exception", "Not today")
    elif place.kind == "solr":
        answer = 400, {"error": {"msg": "Not today"}}
        place.server.before = lambda call: call.body.startswith(b"[") and answer
    else:
        place.server.before = of_webhook


@pytest.mark.parametrize(
    ("kind", "how"),
    [
        *(("webhook", how) for how in ("400", "413", "422", "listed")),
        ("elasticsearch", ""),
        ("solr", ""),
    ],
)
@pytest.mark.parametrize("was_filled", [False, True])
def test_an_output_that_refuses_everything_is_down_and_catches_up(
    request, crawled, clock, kind, how, was_filled
):
    crawler, place = crawled(fan(3)), request.getfixturevalue(kind)
    place.add()
    if was_filled:
        crawler.settle()
    refuse_everything(place, how)
    crawler.crawl({"/1": html("edited")})
    wait(clock, 3, minutes=1)
    alerts.review(timezone.now(), has_server=False)
    alert = Alert.objects.get(ended_at=None)
    assert (alert.title, refused(place)) == (f"The output {kind} is down", [])
    assert "Not today" in alert.text

    place.server.before = place.server.fault = lambda _: None
    wait(clock, minutes=1)
    alerts.review(timezone.now(), has_server=False)
    assert (place.held(), Alert.objects.filter(ended_at=None).count()) == (stored(), 0)


def test_a_wrong_signing_secret_loses_nothing(webhook, crawled):
    crawler, webhook.server.bad_signature = crawled(fan(3)), 400
    webhook.add(secret="whsec_b3RoZXI=")
    crawler.settle()
    assert (webhook.state().trouble, refused(webhook)) == ("down", [])
    webhook.edit()
    crawler.settle()
    assert webhook.held() == stored()


@on("elasticsearch", "solr", "webhook")
def test_a_bad_document_that_comes_alone_is_still_no_outage(place, crawled):
    crawler = crawled(fan(2))
    place.add()
    crawler.settle()
    crawler.crawl({"/1": html(BAD)})
    (delivery,) = refused(place)
    assert (delivery.retry_at, place.state().error) == (None, "")


@pytest.mark.parametrize(
    "answer", [(429, b"No"), (429, b"No", ("Retry-After", "1")), (500, b"No"), (502, b"No")]
)
@pytest.mark.parametrize("path", ["/", "/7"])
def test_a_document_that_always_fails_its_request_holds_up_no_other(
    webhook, crawled, clock, answer, path
):
    crawler = crawled(fan(12))
    stuck = f'"{crawler.address(path)}"'.encode()
    webhook.server.before = lambda call: stuck in call.body and answer
    webhook.add()
    advance.advance(crawler.job_id, 60)
    wait(clock, 12, seconds=2)
    assert webhook.held().keys() == stored().keys() - {crawler.address(path)}

    webhook.server.before = lambda call: None
    wait(clock, minutes=15)
    assert webhook.held() == stored()


def test_documents_that_always_get_retry_after_do_not_hold_up_their_batch(webhook, crawled, clock):
    crawler = crawled(fan(40))
    stuck, answer = {crawler.address(f"/{n}") for n in range(1, 40, 8)}, ("Retry-After", "1")
    webhook.server.before = lambda call: (
        any(one["url"] in stuck for one in call.json["documents"]) and (429, b"No", answer)
    )
    webhook.add()
    advance.advance(crawler.job_id, 60)
    for _ in range(30):  # how many tries it takes depends on the order of the documents
        wait(clock, seconds=10)
        if len(refused(webhook)) == 5:
            break
    assert (webhook.held().keys(), len(refused(webhook))) == (stored().keys() - stuck, 5)


@pytest.mark.parametrize(("headers", "most"), [([], 2), ([("Retry-After", "30")], 1)])
def test_an_output_that_is_busy_for_all_gets_few_requests_and_nothing_is_set_aside(
    webhook, crawled, clock, headers, most
):
    crawler = crawled(fan(12))
    webhook.server.before = lambda call: (429, b"Slow down", *headers)
    webhook.add()
    advance.advance(crawler.job_id, 60)
    wait(clock, 10, minutes=1)
    assert (refused(webhook), webhook.state().trouble) == ([], "busy")
    assert len(webhook.server.calls) <= most * webhook.state().failures


def change(number, failures=0):
    item = deliveries.Item(number, 1, str(number), number, failures=failures)
    return Change(item, {}, b"{}")


@given(
    count=st.integers(1, 70),
    bad=st.sets(st.integers(0, 69)),
    outage=st.tuples(st.integers(0, 40), st.integers(0, 40)),
    error=st.sampled_from([Refused, Busy, Down]),
    lists=st.booleans(),
    has_witness=st.booleans(),
)
@example(count=3, bad={1}, outage=(4, 1), error=Refused, lists=False, has_witness=True)
def test_an_outage_is_never_blamed_on_a_document(count, bad, outage, error, lists, has_witness):
    """The outage covers any run of requests, and looks just like a bad document."""
    requests, held = [], set()

    def send(part):
        is_out = outage[0] <= len(requests) < sum(outage)
        requests.append(part)
        problems = {c.key: error("No") for c in part if is_out or int(c.key) in bad}
        if problems and not lists:
            raise error("No")
        held.update(c.key for c in part if c.key not in problems)
        return problems

    changes, witness = [change(n, failures=1) for n in range(count)], change(99)
    sender = SimpleNamespace(
        send=send, target=SimpleNamespace(is_filtered=False, has_passages=False)
    )
    receipt = Shipment(sender, changes, witness if has_witness else None, lambda: True).send()
    taken = sorted(c.key for c in receipt.taken)
    assert taken == sorted(held - {"99"})
    assert {int(key) for key in receipt.problems} <= bad
    assert receipt.stop or len(taken) + len(receipt.problems) == count
    assert not (receipt.stop and has_witness and outage[1] == 0)


def test_the_upgrade_sends_what_the_first_release_left_undone(webhook, solr, crawled, clock):
    crawler = crawled(fan(3))
    webhook.add(), solr.add()
    crawler.settle()
    webhook.server.before = lambda call: (503, b"")
    crawler.crawl({"/1": error(404), "/2": html("edited")})
    deliveries.backlog(webhook.output.pk).update(pending=False, refusal="It answered 400.")
    webhook.server.before = lambda call: None
    solr.server.documents.clear()
    engine = Output.objects.create(name="meilisearch", kind="meilisearch")
    # Uncompressed, as that release stored it.
    bulk.update(DocumentText, ["text"], [("long " * 3000, crawler.document("/3").pk)])
    for text in DocumentText.objects.all():
        Delivery.objects.create(
            output=engine, key=text.pk, document_id=text.pk, version=1, pending=False
        )

    migration = importlib.import_module("jobs.migrations.0006_delivery_retries")
    migration.send_again(apps, SimpleNamespace(connection=connection))
    assert deliveries.backlog(engine.pk).get().document.address == crawler.address("/3")
    Delivery.objects.filter(output=engine).delete()
    wait(clock, minutes=1)
    assert (webhook.held().keys(), solr.held()) == (stored().keys(), stored())
    assert webhook.held()[crawler.address("/2")][0] == "edited"

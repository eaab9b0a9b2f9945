"""Batches, and outputs that misbehave."""

import ssl
import threading

import pytest
import trustme
from django.db.models import Q
from django.utils import timezone

from jobs.engine.delivery import audits
from jobs.engine.delivery.dispatcher import Dispatch, deliver
from jobs.engine.manage import outputs
from jobs.engine.run import advance
from jobs.models import Output, SearchEntry
from jobs.outputs import Uninstalled, folder, kind_named, kinds
from jobs.store import deliveries, leases
from tests.installation import eventually
from tests.outputs import imitations, places
from tests.outputs.conftest import stored
from tests.site import error, fan, html


def batches(webhook):
    sizes = (len(c.json["documents"]) + len(c.json["removed"]) for c in webhook.server.calls)
    return [size for size in sizes if size]


def test_batches_are_bounded_in_count(webhook, crawled):
    crawler = crawled(fan(9))
    webhook.add(batch_documents=4)
    crawler.settle()
    assert batches(webhook) == [4, 4, 2]


def test_batches_are_bounded_in_bytes_and_a_larger_document_goes_alone(webhook, crawled):
    crawler = crawled({**fan(12), "/5": html("long " * 2000)})
    webhook.add(batch_mb=0.002)
    crawler.settle()
    large = [call for call in webhook.server.calls if len(call.body) > 0.002 * 2**20]
    assert [len(call.json["documents"]) for call in large] == [1]
    assert (max(batches(webhook)) > 1, webhook.held()) == (True, stored())


def test_413_makes_batches_smaller_and_sets_aside_only_what_can_never_fit(webhook, crawled):
    crawler = crawled({**fan(20), "/5": html("long " * 2000)})
    webhook.server.before = lambda call: len(call.body) > 1500 and (413, b"Too large")
    webhook.add()
    crawler.settle()
    (refused,) = deliveries.refused(webhook.output.pk)
    assert refused.refusal == "Webhook answered 413: Too large"
    assert webhook.held().keys() == stored().keys() - {crawler.address("/5")}
    assert webhook.state().accepted_bytes < 10_000


@pytest.mark.parametrize(
    ("answer", "trouble", "seconds"),
    [
        ((429, b"Slow down", ("Retry-After", "120")), "busy", 120),
        ((503, b"Starting"), "down", 0.5),
        ((302, b"", ("Location", "/login")), "down", 0.5),
    ],
)
def test_it_is_tried_again_for_as_long_as_it_takes(
    webhook, crawled, clock, answer, trouble, seconds
):
    crawler = crawled(fan(3))
    webhook.server.before = lambda call: answer
    webhook.add()
    advance.advance(crawler.job_id, 60)
    clock.stop()
    deliver(60)
    state = webhook.state()
    assert state.trouble == trouble
    assert round((state.retry_at - state.error_at).total_seconds(), 2) == seconds
    for _ in range(30):
        clock.skip(hours=1)
        deliver(60)
    assert (webhook.state().failures, deliveries.backlog(state.pk).count()) == (31, 4)

    webhook.server.before = lambda call: None
    clock.skip(minutes=2)
    deliver(60)
    assert (webhook.held(), webhook.state().trouble) == (stored(), "")


def test_each_items_own_result_is_read(elasticsearch, crawled, clock):
    def reject_the_first(call):
        if call.path.endswith("_bulk") and not rejected:
            status, answer = elasticsearch.server.answer(call)
            rejected.append(elasticsearch.server.documents.pop(next(iter(server.documents))))
            busy = {"type": "es_rejected_execution_exception", "reason": "queue is full"}
            answer["items"][0] = {"index": {"status": 429, "error": busy}}
            return status, answer
        return None

    crawler, server, rejected = crawled(fan(3)), elasticsearch.server, []
    server.before = reject_the_first
    elasticsearch.add()
    crawler.settle()
    assert elasticsearch.held() == stored()
    bulks = [call.body.count(b"\n") // 2 for call in server.calls if call.path.endswith("_bulk")]
    assert bulks == [4, 1]


def test_an_answer_that_lacks_results_confirms_nothing(elasticsearch, crawled):
    crawler = crawled(fan(1))
    elasticsearch.server.before = lambda call: call.path.endswith("_bulk") and (200, {})
    elasticsearch.add()
    crawler.settle()
    assert deliveries.backlog(elasticsearch.output.pk).count() == 2
    assert elasticsearch.state().error == "Elasticsearch gave 0 results for 2 documents."


class Hang:
    """Holds the first batch of documents until it is released."""

    def __init__(self):
        self.reached, self.released = threading.Event(), threading.Event()

    def __call__(self, call):
        if b"leaf" in call.body and not self.reached.is_set():
            self.reached.set()
            self.released.wait(60)


def until_it_hangs(dispatch, hang):
    dispatch.take_on(Q())
    eventually(lambda: dispatch.step(0.01) is None or hang.reached.is_set())


def test_an_output_that_hangs_holds_up_no_other(webhook, folder, crawler_of):
    crawler, webhook.server.before = crawler_of(fan(3)), (hang := Hang())
    webhook.add(), folder.add()
    crawler.start()
    crawler.fetch_until(lambda: False)
    with Dispatch() as dispatch:
        until_it_hangs(dispatch, hang)
        eventually(lambda: dispatch.step(0.01) is None or len(folder.held()) == 4)
        assert (SearchEntry.objects.count(), webhook.held()) == (4, {})
    hang.released.set()


@pytest.mark.parametrize("kind", ["webhook", "elasticsearch"])
def test_a_batch_that_arrives_late_undoes_no_change_and_no_removal(kind, request, crawled):
    crawler, place = crawled(fan(2)), request.getfixturevalue(kind)
    place.server.before = hang = Hang()
    place.add()
    advance.advance(crawler.job_id, 60)
    with Dispatch() as late:
        until_it_hangs(late, hang)
        Output.objects.update(**leases.RELEASED)
        crawler.crawl({"/1": html("newer"), "/2": error(404)})
        assert place.held() == stored()
        hang.released.set()
        eventually(lambda: late.step(0.01) is None or not late.is_at_work)
    crawler.settle()
    assert (place.held(), len(stored())) == (stored(), 2)


def test_a_private_ca_is_trusted_only_once_it_is_given(db):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with imitations.Receiver(context) as server:
        place = places.InImitation("webhook", server, secret=server.secret)
        assert "is not trusted" in outputs.try_connection(place.add()).verdict
        place.edit(authority=authority.cert_pem.bytes().decode())
        assert outputs.try_connection(place.output).works


def test_a_folders_files_are_split_and_still_hold_each_document_once(
    crawled, tmp_path, monkeypatch
):
    monkeypatch.setattr(folder, "LARGEST_FILE", 1000)
    crawler, place = crawled(fan(40)), places.InFolder(tmp_path)
    place.add(batch_documents=7)
    crawler.crawl({"/1": html("edited"), "/2": error(404)})
    assert place.held() == stored()
    assert max(file.stat().st_size for file in tmp_path.iterdir()) <= 1000
    found = audits.ask(place.output, audits.ASKED, False, timezone.now())
    deliver(60)
    found.refresh_from_db()
    assert (found.matching, found.faults) == (40, 0)


def test_the_built_in_search_is_audited_and_repaired_too(crawled):
    crawler = crawled(fan(3))
    SearchEntry.objects.filter(address=crawler.address("/1")).delete()
    SearchEntry.objects.filter(address=crawler.address("/2")).update(title="Defaced")
    found = audits.ask(Output.objects.get(), audits.ASKED, True, timezone.now())
    deliver(60)
    found.refresh_from_db()
    assert (found.missing, found.stale, len(crawler.index())) == (1, 1, 4)
    assert not SearchEntry.objects.filter(title="Defaced").exists()


PLUG_IN = """
from jobs.outputs.base import Sender

class Memory(Sender):
    label = "Memory"
    held = {}

    def check(self):
        return []

    def send(self, changes):
        self.held.update({change.key: change.body for change in changes})
        return {}
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    (info := tmp_path / "memory_output-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: memory-output\nVersion: 1\n")
    points = "[crawladmin.outputs]\nbroken = nowhere:Kind\nmemory = memory_output:Memory\n"
    (info / "entry_points.txt").write_text(points)
    (tmp_path / "memory_output.py").write_text(PLUG_IN)
    monkeypatch.syspath_prepend(tmp_path)
    kinds.cache_clear()
    yield
    kinds.cache_clear()


def test_another_package_can_add_a_kind(package, crawled):
    crawler = crawled(fan(1))
    places.save_output(Output(kind="memory"), name="memory")
    crawler.settle()
    assert {body["url"] for body in kind_named("memory").held.values()} == stored().keys()
    assert kind_named("broken") is Uninstalled

"""What every kind of output must do."""

import pytest
from django.utils import timezone

from jobs.engine.delivery import audits
from jobs.engine.delivery.dispatcher import deliver
from jobs.engine.delivery.output_status import status_of
from jobs.engine.lifecycle import reindex
from jobs.engine.manage import outputs, sources
from jobs.models import Output
from jobs.outputs import kinds
from jobs.store import deliveries
from tests.installation import free_port
from tests.outputs.conftest import on, stored
from tests.outputs.imitations import BAD
from tests.site import Answer, error, fan, html

pytestmark = pytest.mark.slow

READ_BACK = ("opensearch", "elasticsearch", "meilisearch", "solr", "folder", "pgvector")
EVERY = (*READ_BACK, "webhook")
THEIRS = "0123456789abcdef0123456789abcdef"


def audit(place, repairs=False):
    asked = audits.ask(place.output, audits.ASKED, repairs, timezone.now())
    deliver(60)
    asked.refresh_from_db()
    assert (asked.phase, asked.error) == ("ended", "")
    return asked


def differences(found):
    return sorted(found.differences.values_list("kind", "key"))


def test_the_suite_knows_every_kind():
    assert kinds().keys() == {*EVERY, "search"}


@on(*EVERY)
def test_it_is_filled_from_stored_text_and_follows_every_change(place, crawled):
    dated = '<meta name="date" content="2024-03-19"><meta name="author" content="Zoë">'
    odd = html('“Ünï” "quoted" \\ 😀 \u2028 &lt;b&gt;', head=dated)
    crawler = crawled({**fan(4), "/4": odd})
    crawler.site.requests.clear()
    place.add(batch_documents=2)
    crawler.settle()
    assert (place.held(), len(stored()), crawler.site.requests) == (stored(), 5, [])

    crawler.crawl({"/1": html("edited", "/new"), "/new": html("new"), "/2": error(404)})
    assert place.held() == stored()
    assert place.held()[crawler.address("/1")][0] == "edited"
    assert status_of(place.state(), timezone.now()).status.tone == "good"

    sources.delete(crawler.source, timezone.now())
    crawler.settle()
    assert place.held() == {}


@on(*EVERY)
def test_it_gets_markdown_once_it_asks(place, crawler_of):
    head = '<meta name="markdown" content="by hand">'
    crawler = crawler_of({"/": Answer(f"{head}<h2>Fees</h2><ul><li>None</ul>")})
    with sources.editing(crawler.source, timezone.now()):
        crawler.source.properties.create(name="markdown", type="text", crawled=["meta:markdown"])
    output = place.add()
    crawler.crawl()

    def fields():
        (body,) = place.bodies().values()
        return {n.removesuffix("_t"): v for n, v in body.items() if n.startswith("markdown")}

    assert fields() == {"markdown": "by hand"}
    output.markdown = True
    outputs.save(output, timezone.now())
    crawler.settle()
    assert fields() == {"markdown": "## Fees\n\n- None", "markdown_property": "by hand"}


@on(*EVERY)
def test_testing_the_connection_writes_nothing(place, crawled):
    crawled(fan(1))
    assert outputs.try_connection(place.add()).works
    assert place.bodies() == {}


@on(*EVERY[:4], "webhook")
def test_a_wrong_address_is_told(place, db):
    test = outputs.try_connection(place.add(url=f"http://127.0.0.1:{free_port()}"))
    assert (test.works, "refused" in test.verdict) == (False, True)


@on("elasticsearch", "meilisearch", "webhook")
def test_wrong_credentials_are_told_and_not_repeated(place, db):
    name = "secret" if place.kind == "webhook" else "token"
    test = outputs.try_connection(place.add(**{name: "not-the-one"}))
    assert test.verdict.startswith("The credentials are missing, wrong or not enough.")
    assert "not-the-one" not in test.verdict + place.state().sealed_secrets


@on(*EVERY)
def test_fields_can_be_renamed_and_left_out(place, crawled):
    crawler, body = crawled(fan(1)), place.field("text").replace("text", "body")
    place.add(field_names=f"text = {body}\ntitle =")
    crawler.settle()
    found = place.bodies()[place.key_of(crawler.address("/1"))]
    assert found[body] == "This is leaf 1."
    assert not {place.field("text"), place.field("title")} & found.keys()


@on("elasticsearch", "solr", "webhook")
def test_a_refused_document_is_set_aside_until_it_changes(place, crawler_of):
    crawler = crawler_of({**fan(6), "/3": html(BAD)})
    place.add()
    crawler.crawl()
    (refused,) = deliveries.refused(place.output.pk)
    assert (refused.document.address, BAD in refused.refusal) == (crawler.address("/3"), True)
    assert place.held().keys() == stored().keys() - {crawler.address("/3")}

    assert outputs.resend_refused(place.output) == 1
    crawler.settle()
    assert deliveries.refused(place.output.pk).get().version > refused.version

    crawler.crawl({"/3": html("mended")})
    assert (place.held(), deliveries.refused(place.output.pk).count()) == (stored(), 0)


@on(*READ_BACK)
def test_reset_leaves_other_peoples_documents(place, crawled):
    crawler = crawled(fan(2))
    place.add()
    crawler.settle()
    place.put(THEIRS, {place.field("title"): "Theirs"})
    reindex.reset(crawler.job_id, timezone.now(), place.output.pk)
    crawler.settle()
    assert list(place.bodies()) == [THEIRS]
    assert len(crawler.index()) == 3


@on(*READ_BACK)
def test_an_audit_names_exactly_what_was_done_behind_our_back(place, crawled):
    crawler = crawled(fan(6))
    place.add()
    crawler.settle()
    deleted, altered, removed, copied = (place.key_of(crawler.address(f"/{n}")) for n in "1234")
    bodies = place.bodies()
    crawler.crawl({"/3": error(404)})
    assert (audit(place).matching, differences(audit(place))) == (6, [])

    place.put(deleted)
    place.put(altered, bodies[altered] | {place.field("text"): "Defaced"})
    place.put(removed, bodies[removed])
    place.put("theirs", {place.field("title"): "Theirs"})
    place.put(THEIRS, bodies[copied])
    foreign = [("foreign", THEIRS), ("foreign", "theirs")]
    found = audit(place)
    assert differences(found) == [
        ("extra", removed),
        *foreign,
        ("missing", deleted),
        ("stale", altered),
    ]
    assert status_of(place.state(), timezone.now()).status.tone == "trouble"
    assert deleted not in place.bodies()

    crawler.site.requests.clear()
    audits.repair(place.output)
    deliver(60)
    assert (differences(audit(place)), crawler.site.requests) == (foreign, [])
    assert place.held() == stored() | {None: ("Theirs", None)}


@on(*READ_BACK)
def test_another_installations_documents_are_never_touched(place, crawled):
    crawler = crawled(fan(2))
    place.add()
    crawler.settle()
    outputs.delete(place.output, timezone.now())
    crawler.crawl({"/2": error(404)})
    place.add()
    crawler.settle()
    if place.kind == "solr":
        place.server.refresh()  # as it does by itself within a second
    assert [kind for kind, _ in differences(audit(place, repairs=True))] == ["foreign"]
    assert len(place.bodies()) == 3
    assert Output.objects.count() == 2


@on(*READ_BACK)
@pytest.mark.parametrize("repairs", [True, False])
def test_a_vanished_index_is_noticed(place, crawled, clock, repairs):
    crawler = crawled(fan(3))
    place.add(repairs=repairs)
    crawler.settle()
    place.vanish()
    clock.skip(seconds=61)
    deliver(60)
    found = place.output.audits.get()
    assert (found.cause, found.missing) == (audits.EMPTIED, 4)
    assert place.held() == (stored() if repairs else {})
    tone = status_of(place.state(), timezone.now()).status.tone
    assert tone == ("good" if repairs else "trouble")


@on(*READ_BACK)
def test_a_scheduled_audit_repairs(place, crawled, clock):
    crawler = crawled(fan(7))
    place.add()
    crawler.settle()
    place.put(place.key_of(crawler.address("/7")))
    clock.skip(hours=24, seconds=1)
    deliver(60)
    assert (place.output.audits.get().cause, place.held()) == (audits.SCHEDULED, stored())

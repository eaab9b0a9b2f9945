"""Which outputs get the documents that not everyone may find."""

import io
import json

import pytest
from django.core.management import call_command
from django.utils import timezone

from jobs.engine.delivery.dispatcher import deliver
from jobs.engine.lifecycle import reindex
from jobs.engine.run import advance
from jobs.forms.output import OutputForm
from jobs.models import ContentSource, HistoryEntry, Job, Output
from jobs.store import deliveries
from tests.crawler import set_login
from tests.outputs.conftest import on
from tests.outputs.imitations import BAD
from tests.outputs.test_contract import EVERY, audit
from tests.outputs.test_engines import add_property
from tests.site import fan, html

PUBLIC = {"public": "everyone"}


def posted(webhook, part="documents"):
    return [one for call in webhook.server.calls for one in call.json[part]]


def rule_key(share, name):
    return f"r{share.document(f'/{name}.txt').rule_id:016x}"


@on(*EVERY)
@pytest.mark.slow
def test_every_kind_follows_rights_and_its_setting_from_stored_text(place, share):
    share.crawl()
    place.add()
    share.settle()
    assert place.access() == PUBLIC

    place.edit(restricted="filtered")
    share.settle()
    assert place.access() == PUBLIC | {"private": rule_key(share, "private")}

    share.chmod("public", 0o640)
    share.chmod("private", 0o644)
    assert share.crawl().changed == 0
    assert place.access() == {"public": rule_key(share, "public"), "private": "everyone"}

    place.edit(restricted="withheld")
    share.settle()
    assert place.access() == {"private": "everyone"}
    if place.kind != "webhook":
        if place.kind == "solr":
            place.server.refresh()
        assert ((found := audit(place)).matching, found.faults) == (1, 0)


def test_an_output_never_hears_of_a_document_that_it_may_not_get(webhook, share):
    webhook.add()
    share.crawl()
    share.write("private", 0o600, "Rewritten.")
    share.crawl()
    reindex.resend(share.job_id, timezone.now())
    share.crawl(full=True)
    (share.root / "private.txt").unlink()
    share.crawl(allow_removals=True)
    assert ({one["access"] for one in posted(webhook)}, posted(webhook, "removed")) == (
        {"everyone"},
        [],
    )


def test_losing_access_waits_for_no_brake_and_regaining_it_brings_the_text_back(webhook, share):
    names = [f"file{number}" for number in range(12)]
    for name in names:
        share.write(name, 0o644)
    webhook.add()
    share.crawl()
    share.root.chmod(0o700)
    assert (share.crawl().held, webhook.access()) == (0, {})
    share.root.chmod(0o755)
    assert (share.crawl().changed, webhook.access().keys()) == (0, {"public", *names})


def test_the_audience_decides_and_a_login_makes_it_administrators(webhook, crawler_of):
    crawler = crawler_of(fan(1))
    set_login(crawler.source, method="basic", user="ada", secret="sesame")
    webhook.add()
    crawler.crawl()
    assert webhook.server.documents == {}
    crawler.edit(audience="everyone")
    crawler.settle()
    assert [one["access"] for one in webhook.bodies().values()] == ["everyone"] * 2

    webhook.edit(restricted="unfiltered")
    crawler.edit(audience="administrators")
    crawler.settle()
    assert [one["access"] for one in webhook.bodies().values()] == ["administrators"] * 2


def test_a_partly_refilled_output_follows_the_audience_after_a_reset(webhook, crawled):
    crawler = crawled(fan(1))
    output = webhook.add()
    crawler.settle()
    Job.objects.update(emptied_outputs=[output.pk])
    crawler.edit(audience="administrators")
    crawler.settle()
    assert webhook.bodies() == {}


@pytest.mark.parametrize("failures", [0, 1])
def test_a_waiting_delivery_is_checked_again_before_it_is_sent(webhook, crawled, failures):
    crawler = crawled(fan(2))
    output = webhook.add()
    advance.advance(crawler.job_id, 60)
    assert deliveries.backlog(output.pk).update(failures=failures) == 3
    crawler.edit(audience="administrators")
    deliver(60)  # before the edit's chore
    assert (posted(webhook), deliveries.of_output(output.pk).exists()) == ([], False)


def test_a_batch_that_was_read_ahead_is_checked_again(webhook, crawled, monkeypatch):
    crawler, confirm = crawled(fan(3)), deliveries.confirm
    webhook.add(batch_documents=2)
    advance.advance(crawler.job_id, 60)

    def restrict_meanwhile(items):
        ContentSource.objects.update(audience="administrators")
        confirm(items)

    monkeypatch.setattr(deliveries, "confirm", restrict_meanwhile)
    deliver(60)
    assert len(posted(webhook)) == 2


def test_a_restricted_document_is_no_witness(webhook, share):
    webhook.add(restricted="filtered")
    share.chmod("public", 0o600)
    share.crawl()
    share.write("new", 0o644)
    webhook.server.before = lambda call: (400, b"No")
    share.crawl()
    webhook.edit(restricted="withheld")
    webhook.server.calls.clear()
    deliver(60)  # before the edit's chore
    assert {one["access"] for one in posted(webhook)} == {"everyone"}


@on("elasticsearch", "solr", "webhook")
@pytest.mark.slow
def test_an_output_that_refuses_the_new_access_does_not_keep_the_old(place, share):
    place.add(restricted="filtered")
    share.crawl()
    share.write("public", 0o600, BAD)
    share.crawl()
    assert deliveries.refused(place.output.pk).count() == 1
    assert "everyone" not in {body[place.field("access")] for body in place.bodies().values()}
    share.write("public", 0o644)
    share.crawl()
    assert place.access()["public"] == "everyone"


def test_a_refused_document_waits_in_the_backlog_until_the_old_one_is_out(webhook, share):
    output = webhook.add(restricted="filtered")
    share.crawl()
    webhook.server.before = lambda call: (503, b"Later") if call.json["removed"] else None
    share.write("public", 0o600, BAD)
    share.crawl()
    assert (deliveries.backlog(output.pk).count(), deliveries.refused(output.pk).count()) == (1, 0)


def test_an_audit_takes_out_a_restricted_document_that_came_back(folder, share):
    folder.add(restricted="unfiltered")
    share.crawl()
    body = folder.bodies()[key := folder.key_of(share.address("/private.txt"))]
    folder.edit(restricted="withheld")
    share.settle()
    folder.put(key, body)
    assert (audit(folder, repairs=True).extra, folder.access()) == (1, PUBLIC)


def test_access_can_be_renamed_but_not_left_out_where_it_filters(folder, share):
    share.crawl()
    folder.add(restricted="filtered", field_names="access = readers")
    share.settle()
    assert {body["readers"] for body in folder.bodies().values()} == {
        "everyone",
        rule_key(share, "private"),
    }
    typed = {"name": "f", "batch_documents": 1, "batch_mb": 1, "field_names": "access ="}
    for restricted, errors in (("filtered", ["field_names"]), ("unfiltered", [])):
        form = OutputForm(typed | folder.settings | {"restricted": restricted}, folder.state())
        assert list(form.errors) == errors


def test_a_property_named_access_cannot_take_the_field(folder, crawler_of):
    crawler = crawler_of({"/": html("home", head='<meta name="access" content="everyone">')})
    add_property(crawler, "access", "text")
    crawler.edit(audience="administrators")
    folder.add(restricted="filtered")
    crawler.crawl()
    (body,) = folder.bodies().values()
    assert (body["access"], body["access_property"]) == ("administrators", "everyone")


TEXT = {"text": {"type": "text"}}


@pytest.mark.parametrize(
    ("mappings", "can_filter"),
    [
        ({"properties": TEXT}, False),
        ({"dynamic": False, "properties": TEXT}, False),
        ({"properties": TEXT | {"access": {"type": "boolean"}}}, False),
        ({"properties": TEXT | {"access": {"type": "keyword", "index": False}}}, False),
        ({"properties": TEXT | {"access": {"type": "text", "analyzer": "english"}}}, False),
        ({"properties": TEXT | {"access": {"type": "text"}}}, True),
        ({"properties": TEXT | {"access": {"type": "keyword"}}}, True),
    ],
)
@pytest.mark.slow
def test_someone_else_s_index_needs_the_field_only_to_filter(
    elasticsearch, share, mappings, can_filter
):
    elasticsearch.server.mappings = mappings
    elasticsearch.add()
    share.crawl()
    assert len(elasticsearch.bodies()) == 1
    elasticsearch.edit(restricted="filtered")
    share.settle()
    found = len(elasticsearch.bodies()), bool(elasticsearch.state().trouble)
    assert found == ((2, False) if can_filter else (1, True))


def test_the_api_changes_the_setting_and_the_history_records_it(api):
    made = api("POST", "/outputs", {"name": "Files", "kind": "folder", "path": "files"}, 201)
    path = f"/outputs/{made['id']}"
    assert made["settings"]["restricted"] == "withheld"
    api("PATCH", path, {"restricted": "yes"}, 422)
    api("PATCH", path, {"restricted": "filtered"})
    assert HistoryEntry.objects.latest("id").differences == [["restricted", "withheld", "filtered"]]
    assert api("PATCH", path, {"restricted": "undecided"})["settings"]["restricted"] == "filtered"
    built_in = Output.objects.get(kind="search")
    api("PATCH", f"/outputs/{built_in.pk}", {"restricted": "filtered"}, 422)


def test_export_prints_everything_with_its_access(share):
    share.crawl()
    call_command("export", stdout=(printed := io.StringIO()))
    found = {one["text"]: one["access"] for one in map(json.loads, printed.getvalue().splitlines())}
    assert found == {
        "The public text.": "everyone",
        "The private text.": rule_key(share, "private"),
    }

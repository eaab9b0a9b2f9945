"""No output holds a page twice, whatever happens during a move."""

import pytest
from django.utils import timezone

from jobs.engine.delivery.dispatcher import Dispatch
from jobs.engine.lifecycle import reindex
from jobs.engine.manage import sources
from jobs.engine.moving import relocation
from jobs.engine.run import advance
from jobs.models import Delivery, SearchEntry
from tests.crawler import catch_up
from tests.engine.moving.conftest import begin_move, handbook, move, redirects
from tests.outputs.conftest import on, sections, stored


def deliver(crawler):
    with Dispatch() as dispatch:
        catch_up(crawler.job_id, dispatch)


def titles(place):
    return {key: body[place.field("title")] for key, body in place.bodies().items()}


@on("elasticsearch", "folder")
def test_each_record_is_replaced_under_its_id(place, crawled, serve_site):
    crawler, there = crawled(handbook()), serve_site(handbook())
    place.add()
    crawler.settle()
    before = titles(place)
    begin_move(crawler, "/", there.origin)
    for _ in range(4):  # these see to the addresses
        advance.step(crawler.job_id, timezone.now())
        deliver(crawler)
        assert (titles(place), SearchEntry.objects.count()) == (before, len(before))
    crawler.settle()
    assert place.held() == stored()
    assert all(address.startswith(there.origin) for address in place.held())

    del there.pages["/d"]
    crawler.crawl()
    assert (place.held(), len(stored())) == (stored(), len(before) - 1)
    sources.delete(crawler.source, timezone.now())
    crawler.settle()
    assert place.held() == {}


def test_a_worker_that_dies_in_a_chunk(webhook, crawled, serve_site, monkeypatch):
    crawler, there = crawled(handbook()), serve_site()
    webhook.add()
    crawler.settle()
    before, send, calls = titles(webhook), relocation._send, []

    def die_the_second_time(*arguments):
        send(*arguments)
        calls.append(1)
        if len(calls) == 2:
            raise SystemExit

    monkeypatch.setattr(relocation, "_send", die_the_second_time)
    begin_move(crawler, "/", there.origin)
    with pytest.raises(SystemExit):
        crawler.settle()
    deliver(crawler)
    assert {address.startswith(there.origin) for address in webhook.held()} == {True, False}
    assert titles(webhook) == before
    crawler.settle()
    assert (titles(webhook), webhook.held()) == (before, stored())


def test_an_output_that_is_down_through_two_moves(webhook, crawled, serve_site, clock):
    crawler, there = crawled(handbook()), serve_site()
    webhook.add(batch_documents=2)
    crawler.settle()
    before, seen = titles(webhook), []
    webhook.server.before = lambda call: (500, b"Down")
    move(crawler, "/", there.origin)
    move(crawler, there.origin, f"{there.origin}/v2")
    assert webhook.held() != stored()
    webhook.server.before = lambda call: seen.append(titles(webhook))
    clock.skip(hours=1)
    crawler.settle()
    assert webhook.held() == stored()
    assert len(seen) > 4
    assert all(held == before for held in seen)


def test_pages_that_showed_twice_become_one(webhook, crawled):
    crawler = crawled(pages := handbook("/docs"), start="/docs/")
    webhook.add()
    crawler.site.pages |= handbook("/manual") | redirects(pages, "/docs", "/manual")
    crawler.site.pages["/docs/"] = pages["/docs/"]
    crawler.crawl({"/manual/a": sections(1), "/docs/a": pages["/docs/a"]})
    crawler.edit(starts=["/docs/", "/manual/"])
    crawler.crawl()
    assert {"/docs/a", "/manual/a"} <= crawler.index()
    there = webhook.key_of(crawler.address("/manual/a"))
    move(crawler, "/docs", "/manual")
    assert (webhook.held(), len(webhook.bodies())) == (stored(), len(stored()))
    assert webhook.key_of(crawler.address("/manual/a")) == there


def test_passages_keep_their_ids(webhook, crawled, serve_site):
    crawler, there = crawled({"/": sections(3)}), serve_site()
    webhook.add(passages=True)
    crawler.settle()
    before = set(webhook.bodies())
    move(crawler, "/", there.origin)
    assert (set(webhook.bodies()), len(before) > 1) == (before, True)
    assert all(body["link"].startswith(there.origin) for body in webhook.bodies().values())


def test_an_output_that_was_reset_stays_empty(webhook, crawled, serve_site):
    crawler = crawled(handbook())
    webhook.add()
    reindex.reset(crawler.job_id, timezone.now(), webhook.output.pk)
    crawler.settle()
    move(crawler, "/", serve_site().origin)
    assert (webhook.held(), Delivery.objects.filter(output=webhook.output).count()) == ({}, 0)

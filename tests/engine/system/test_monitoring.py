"""Alerts, /metrics and the log."""

import json
import logging
from datetime import timedelta

import pytest
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from crawladmin.logs import JsonFormatter
from jobs.engine.core import workers
from jobs.engine.manage import outputs
from jobs.engine.system import alerts
from jobs.http import apprise_messages
from jobs.models import AlertChannel, Output
from tests.commands.test_crawl import run
from tests.outputs.places import save_output
from tests.site import Answer, error, fan, html

pytestmark = pytest.mark.slow


@pytest.fixture
def channel(visit, serve_site):
    """Its `look` does what the watch does, twice, and gives the titles that have arrived."""
    titles, texts = [], []

    def take(request):
        titles.append(json.loads(request.body)["title"])
        texts.append(json.loads(request.body)["message"])
        return Answer()

    def look(are_workers_alive=True):
        now = timezone.now()
        if are_workers_alive:
            workers.report(now, queues=list(workers.QUEUES), started_at=now, ticked_at=now)
        titles.clear()
        for _ in range(2):
            alerts.review(now)
            alerts.send_notices()
        return titles

    site = serve_site({"/": take})
    site.look, site.take, site.texts = look, take, texts
    url = site.origin.replace("http", "json") + "/"
    assert (
        "test was sent" in visit("/system/alerts/channels/new/", name="t", url=url, test=1).text()
    )
    assert look() == []
    return site


def test_a_crawl_fails(channel, crawled):
    crawler = crawled({"/": error(500)}, name="Wiki")
    assert channel.look() == ["The crawl of Wiki has failed"]
    crawler.crawl()
    assert channel.look() == []
    crawler.crawl(fan(1))
    assert channel.look() == ["Over: The crawl of Wiki has failed"]


def test_removals_are_held(channel, crawled):
    crawler = crawled(fan(30), name="Wiki")
    crawler.crawl({"/": html("home")})
    assert channel.look() == ["Removals from Wiki are held"]
    crawler.approve()
    assert channel.look() == ["Over: Removals from Wiki are held"]


def test_a_source_loses_its_last_documents(channel, crawled):
    crawler = crawled(fan(2), name="Wiki")
    crawler.crawl({"/": html("home", head="<meta name=robots content=noindex>")})
    assert channel.look() == ["Wiki has no documents left"]
    crawler.crawl(fan(2))
    assert channel.look() == ["Over: Wiki has no documents left"]


def test_an_output_is_down_for_longer_than_a_restart(channel, crawled, clock):
    crawler = crawled({**fan(1), "/hook": error(502)})
    save_output(Output(kind="webhook"), name="hook", url=crawler.address("/hook"), secret="s")
    crawler.settle()
    assert channel.look() == []
    clock.skip(minutes=2)
    assert channel.look() == ["The output hook is down"]
    crawler.site.pages["/hook"] = Answer()
    outputs.try_now(Output.objects.all(), timezone.now())
    crawler.settle()
    assert channel.look() == ["Over: The output hook is down"]
    assert channel.texts[-1].startswith("It lasted 2 min")


def test_a_job_is_late(channel, crawler_of, clock):
    crawler = crawler_of(fan(1), name="Wiki")
    clock.set(crawler.schedule("full").next_at + timedelta(minutes=10))
    assert channel.look() == ["Wiki is late"]
    crawler.work()
    assert channel.look() == ["Over: Wiki is late"]
    assert channel.texts[-1] == "It lasted 10 min."


def test_no_worker_is_alive_and_a_channel_that_was_down_hears_of_it_later(channel, clock):
    clock.skip(minutes=3)
    channel.pages["/"] = error(500)
    assert (channel.look(are_workers_alive=False), AlertChannel.objects.get().failures) == ([], 1)
    channel.pages["/"] = channel.take
    clock.skip(minutes=10)
    assert channel.look() == ["No worker is alive", "Over: No worker is alive"]
    assert channel.texts[-1] == "It lasted 13 min."


def test_only_a_channel_that_got_an_alert_is_told_of_its_end(channel, crawled, visit, serve_site):
    crawler = crawled({"/": error(500)}, name="Wiki")
    channel.look()
    newer = serve_site({"/": Answer()})
    visit("/system/alerts/channels/new/", name="newer", url=newer.origin.replace("http", "json"))
    crawler.crawl(fan(1))
    assert (channel.look(), newer.requests) == (["Over: The crawl of Wiki has failed"], [])
    crawler.crawl({"/": error(500)})
    assert (len(channel.look()), len(newer.requests)) == (1, 1)


def test_an_alert_links_to_its_source_until_that_is_deleted(channel, crawled, visit, settings):
    settings.PUBLIC_ORIGIN = "https://console.test"
    page = crawled({"/": error(500)}, name="Wiki").source.get_absolute_url()
    channel.look()
    assert channel.texts[-1].endswith(f"https://console.test{page}")
    assert visit("/system/alerts/").text("#alerts a") == "The crawl of Wiki has failed"
    visit(f"{page}delete/", sure=1)
    assert (len(channel.look()), "https:" in channel.texts[-1]) == (1, False)
    listed = visit("/system/alerts/")
    assert (listed.text("#alerts a"), "of Wiki has failed" in listed.text("#alerts")) == ("", True)


def test_a_channel_is_held_to_the_address_guard(channel, monkeypatch):
    monkeypatch.setattr(apprise_messages, "refusal", lambda *_: "Not there.")
    channel.requests.clear()
    assert (alerts.send_test(AlertChannel.objects.get()), channel.requests) == ("Not there.", [])


def test_metrics(crawled, client):
    crawled({**fan(2), "/2": error(500)}, name='a "b"\\')
    headers = {"Authorization": f"Bearer {run('token', 'Prometheus', '--read-only').strip()}"}
    families = text_string_to_metric_families(client.get("/metrics", headers=headers).text)
    found = {(s.name[11:], *s.labels.values()): s.value for f in families for s in f.samples}
    assert found["indexed_documents", 'a "b"\\'] == found["output_sent_total", "search"] == 2
    assert found["documents", 'a "b"\\', "failed"] == found["output_up", "search"] == 1


def test_an_event_is_one_line_of_json(crawled, caplog, django_capture_on_commit_callbacks):
    with caplog.at_level(logging.INFO), django_capture_on_commit_callbacks(execute=True):
        crawled(fan(2), name="Wiki")
    line = json.loads(JsonFormatter().format(caplog.records[-1]))
    assert line.items() >= {"event": "crawl_ended", "source": "Wiki", "added": 3}.items()

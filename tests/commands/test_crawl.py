import json
import os
import signal
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from jobs.engine.fetch.fetch_worker import Turn
from jobs.engine.manage import sources
from jobs.models import ContentSource, Job, SearchEntry
from tests.site import chain, error, fan, html

pytestmark = pytest.mark.django_db


def run(*arguments):
    out = StringIO()
    call_command(*arguments, stdout=out)
    return out.getvalue()


def crawl(*arguments):
    return json.loads(run("crawl", "--delay=0", "--json", *arguments))


def test_json_is_one_object_with_the_documented_keys(serve_site):
    assert crawl(serve_site(chain(3)).origin) == {
        "kind": "full",
        "finished": True,
        "added": 3,
        **dict.fromkeys(["changed", "unchanged", "removed", "held", "failed", "rendered"], 0),
    }


def test_a_source_is_found_again_by_its_exact_addresses_or_its_name(serve_site):
    origin = serve_site(chain(2)).origin
    crawl(origin, f"{origin}/1")
    assert crawl(f"{origin}/1", f" {origin.upper()}/ ")["kind"] == "incremental"
    assert crawl(ContentSource.objects.get().name)["kind"] == "incremental"
    assert crawl(f"{origin}/1")["kind"] == "full"


def test_an_address_is_not_taken_for_the_name_of_a_source_that_starts_elsewhere_too(serve_site):
    origin = serve_site(chain(2)).origin
    crawl(origin, f"{origin}/1")
    assert crawl(origin)["kind"] == "full"


def test_options_are_saved(serve_site):
    origin = serve_site(chain(4)).origin
    crawl(origin, "--depth=1", "--server-hops=2", "--connections=7", "--user-agent=Bot")
    assert crawl(origin)["unchanged"] == 2
    source = ContentSource.objects.get()
    assert (source.hop_limits.server_hops, source.connections) == (2, 7)
    assert source.settings["user_agent"] == "Bot"
    assert crawl(origin, "--depth=none")["added"] == 2


def test_a_source_deleted_in_mid_crawl_is_reported(serve_site, monkeypatch):
    def delete_it(*_):
        sources.delete(ContentSource.objects.get(), timezone.now())

    monkeypatch.setattr(Turn, "fetch", delete_it)
    with pytest.raises(CommandError, match="was deleted during the crawl"):
        crawl(serve_site(chain(2)).origin)


def test_without_an_output_text_is_stored_and_can_be_sent_later(serve_site):
    site = serve_site(chain(2))
    crawl(site.origin, "--output=none")
    assert (len(run("export").splitlines()), SearchEntry.objects.count()) == (2, 0)
    crawl(site.origin, "--output=search")
    assert (SearchEntry.objects.count(), len(site.asked(200))) == (2, 2)


def test_a_crawl_cut_short_by_its_time_limit_is_continued(serve_site):
    origin = serve_site(chain(3)).origin
    assert crawl(origin, "--time-limit=0")["finished"] is False
    assert Job.objects.get().state == "paused"
    assert crawl(origin)["added"] == 3
    assert Job.objects.get().crawls.count() == 1


def test_full_replaces_an_unfinished_incremental_crawl(serve_site):
    origin = serve_site(chain(2)).origin
    crawl(origin)
    crawl(origin, "--time-limit=0")
    assert crawl(origin, "--full")["kind"] == "full"


def test_the_summary_names_failures_and_held_removals(serve_site, capsys):
    site = serve_site(fan(30))
    crawl(site.origin)
    site.pages |= {"/": html("home", "/1"), "/1": error(500)}
    assert run("crawl", site.origin).endswith("finished: 1 unchanged, 29 held, 1 failed.\n")
    said = capsys.readouterr().err
    assert f"Failed: {site.origin}/1 The server answered 500" in said
    assert "--allow-removals" in said


def test_the_status_is_1_when_no_start_address_could_be_read(serve_site, capsys):
    with pytest.raises(SystemExit, match="1"):
        crawl(serve_site().origin)
    assert "404 Not Found" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["htp://a.test"], "must start with http"),
        (["handbook"], "no content source named “handbook”"),
        (["a.test", "--depth=-1"], "--depth: Ensure this value"),
        (["a.test", "--connections=0"], "--connections: Ensure this value"),
        (["a.test", "--user-agent="], "--user-agent: This field is required"),
        (["a.test", "--output=solr"], "--output: There is no output “solr”. Use: search"),
        (["a.test", "--min-interval=5m"], "Add --continuous"),
        (["a.test", "--continuous", "--max-interval=5m"], "--max-interval: The maximum interval"),
    ],
)
def test_a_wrong_call_has_status_2_and_saves_nothing(arguments, cause):
    with pytest.raises(CommandError, match=cause) as raised:
        crawl(*arguments)
    assert (raised.value.returncode, ContentSource.objects.count()) == (2, 0)


def test_export_gives_the_documented_fields_for_one_source_or_all(crawled):
    crawler = crawled({"/": html("東京", head="<meta name=author content=HR>")}, name="one")
    crawled(chain(2))
    assert len(run("export").splitlines()) == 3
    assert json.loads(run("export", "one")) == {
        "url": crawler.address("/"),
        "title": "東京",
        "text": "This is 東京.",
        "markdown": "This is 東京.",
        "sections": [],
        "properties": {"author": "HR", "type": "html"},
        "source": "one",
        "access": "everyone",
    }
    with pytest.raises(CommandError, match="no content source named"):
        run("export", "two")


def test_an_interval_without_a_unit_is_refused_with_an_example():
    with pytest.raises(CommandError, match=r"“90” needs a unit\. Write it like 90s"):
        crawl("a.test", "--continuous", "--min-interval=90")


def test_a_continuous_crawl_rechecks_until_it_is_ended(serve_site):
    def page(_):
        if len(site.asked()) == 3:
            os.kill(os.getpid(), signal.SIGINT)
        return html("home")

    site = serve_site({"/": page})
    result = crawl(site.origin, "--continuous", "--min-interval=1s", "--max-interval=1s")
    assert (result["kind"], result["finished"], result["added"]) == ("continuous", False, 1)
    assert result["unchanged"] >= 2


def test_reindex_makes_the_next_crawl_download_everything(crawled):
    crawler = crawled(chain(2), name="Handbook")
    assert run("reindex", "handbook").startswith("This reindexes all 2 documents of Handbook.")
    assert crawler.crawl().kind == "full"
    assert len(crawler.site.asked(200)) == 2

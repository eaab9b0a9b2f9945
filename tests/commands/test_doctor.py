from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection
from django.test import override_settings

from jobs.models import Output, SearchEntry
from jobs.store import links
from jobs.store.search import fulltext
from tests.outputs.places import save_output
from tests.readers import count_of
from tests.site import fan, html


def problems():
    with pytest.raises(SystemExit), override_settings(BROWSER="none"):
        call_command("doctor", stdout=(out := StringIO()))
    lines = out.getvalue().splitlines()
    return [line[9:] for line in lines if line.startswith("PROBLEM") and "Disk:" not in line]


def test_it_names_what_is_wrong_and_nothing_else(crawled):
    crawler = crawled(fan(2))
    save_output(Output(kind="webhook"), name="hook", url=crawler.address("/hook"), secret="s")
    assert [problem[:35] for problem in problems()] == [
        "Workers: No worker is alive. Nothin",
        "Outputs: hook: Webhook answered 404",
    ]
    assert crawler.job.full_crawl_cause == ""


FTS5_INDEX = pytest.param("searchwords_data WHERE id > 10", marks=pytest.mark.only_on("sqlite"))


@pytest.mark.parametrize("table", ["searchentry", "searchwords", FTS5_INDEX])
def test_a_damaged_search_is_filled_again_and_a_full_crawl_is_due(crawled, table):
    crawler = crawled(fan(2), name="Wiki")
    if table == "searchwords":
        fulltext.index().delete(list(SearchEntry.objects.values_list("pk", flat=True)))
    else:
        connection.cursor().execute(f"DELETE FROM jobs_{table}")
    assert "damaged for Wiki" in problems()[-1]
    crawler.settle()
    assert count_of("leaf") == 2
    assert crawler.crawl().kind == "full"
    assert len(problems()) == 1


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE jobs_packedlinkindex_data SET block = zeroblob(length(block)) WHERE id > 10",
        "INSERT INTO jobs_packedlinkindex (jobs_packedlinkindex) VALUES ('delete-all')",
    ],
)
def test_a_damaged_index_of_links_is_built_again(crawled, damage):
    crawler = crawled(fan(2) | {"/1": html("leaf 1", "/2")})
    assert len(problems()) == 1
    connection.cursor().execute(damage)
    assert "index of links was damaged" in problems()[-1]
    assert links.parents([crawler.document("/2").pk]).count() == 2
    assert len(problems()) == 1

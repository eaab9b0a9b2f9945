from collections import Counter
from datetime import timedelta

import pytest

from jobs.models import Survey
from tests.installation import source_form
from tests.site import html

PATHS = [f"/{folder}/{n}" for folder in ("news", "old") for n in range(10)]
DAILY = {"reseed_interval": timedelta(days=1), "max_interval": timedelta(days=10)}


@pytest.mark.slow
def test_a_job_spends_its_budget_on_what_changes_and_shows_its_curve(continuous, visit):
    pages = {"/": html("home", *PATHS), **{path: html(path) for path in PATHS}}
    crawler, asked = continuous(pages, checks_a_day=9, **DAILY), Counter()
    for day in range(13):
        news = {path: html(f"{path} {(day + n) // 3}") for n, path in enumerate(PATHS[:10])}
        found = crawler.after(news, days=1)
        asked.update(path.split("/")[1] for path in found if day >= 5)
    assert 0.6 * 9 * 8 < asked.total() <= 1.1 * 9 * 8
    assert asked["news"] > 1.4 * asked["old"] > 0
    screen = visit(crawler.source.get_absolute_url())
    assert "With about 9 checks a day, an estimated" in screen.text("#curve")
    assert len(screen.tree.css("#curve polyline, #curve circle")) == 2
    assert (
        "9 checks a day, as it has not"
        in visit(f"/documents/{crawler.document('/old/1').pk}/").text()
    )

    before = crawler.document("/news/1").next_check_at
    crawler.edit(checks_a_day=200)
    crawler.settle()
    crawler.settle()
    assert crawler.document("/news/1").next_check_at < before
    assert round(Survey.objects.get().checks) == 200


def test_a_budget_needs_a_minimum_interval(visit):
    form = source_form("a.test", continuous="on", checks_a_day=9, min_interval="")
    assert "needs a minimum" in visit("/sources/new/", **form).text("#id_min_interval_errors")

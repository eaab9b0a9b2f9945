import pytest
from playwright.sync_api import expect

from tests.browser.conftest import press, sign_up
from tests.installation import eventually
from tests.site import chain

pytestmark = [pytest.mark.browser, pytest.mark.process, pytest.mark.slow]

# What the database holds after the system was down for a month.
LONG_DOWNTIME = """
from datetime import timedelta
from django.utils import timezone
Schedule.objects.update(next_at=timezone.now() - timedelta(days=30))
Job.objects.update(clock_due_at=timezone.now() - timedelta(days=30))
"""


def test_a_schedule_made_in_the_browser_starts_one_crawl_with_two_beats(
    installation, page, serve_site
):
    site = serve_site(chain(2))
    installation.serve("--workers=1")
    others = [
        installation.celery("beat"),
        installation.celery("worker", "--pool=solo", "--queues=tick"),
    ]
    sign_up(page, installation)
    page.get_by_role("link", name="Add a content source").click()
    page.get_by_label("Start addresses").fill(site.origin)
    press(page, "Save, then create schedules")

    page.get_by_role("link", name="Create schedule: incremental crawl").click()
    expect(page.get_by_label("Time zone")).to_have_value("America/New_York")
    page.get_by_label("Cron", exact=True).check()
    page.get_by_label("Cron expression").fill("61 3 1 1 *")
    expect(page.locator("#id_cron_errors")).to_contain_text("Bad minute")
    page.get_by_label("Cron expression").fill("15 3 1 1 *")
    expect(page.locator(".runs li")).to_contain_text(["03:15 EST"] * 5)
    press(page, "Save schedule")
    expect(page.locator("#schedule-list")).to_contain_text("(America/New_York)")

    installation.run("shell", "--command", LONG_DOWNTIME).check_returncode()
    eventually(lambda: len(installation.export()) == 2)
    page.get_by_role("link", name="Job", exact=True).click()
    expect(page.locator("#history")).to_contain_text("Finished")
    expect(page.locator("#history tbody tr")).to_have_count(1)
    expect(page.locator("#when li")).to_contain_text(["That start and any since count as one."])
    assert site.asked() == ["/", "/1"]
    assert [process.poll() for process in others] == [None, None]

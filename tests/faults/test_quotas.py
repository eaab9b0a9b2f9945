"""Quotas and delays over real processes, measured by the site."""

import json

import pytest

from tests.installation import eventually, source_form
from tests.site import fan

pytestmark = [pytest.mark.process, pytest.mark.slow]

PASS_TIME = """
from datetime import timedelta
from django.db.models import F
passed = timedelta(minutes={})
QuotaCharge.objects.update(at=F("at") - passed)
HostQueue.objects.update(due_at=F("due_at") - timedelta(days=1), waits_for="")
"""


def test_two_runs_of_the_command_share_a_quota(installation, serve_site, tmp_path):
    site = serve_site(fan(20))
    (tmp_path / "quotas.yaml").write_text(f"quotas:\n  - {site.origin}#7\n")
    installation.run("apply", tmp_path / "quotas.yaml").check_returncode()

    runs = [
        installation.run("crawl", site.origin, "--time-limit=3", "--delay=0", "--json")
        for _ in range(2)
    ]

    assert [json.loads(run.stdout)["finished"] for run in runs] == [False, False]
    assert len(site.asked()) == 7 == json.loads(runs[1].stdout)["added"]
    assert f"Waiting for the quota of {site.origin[7:]} until" in runs[1].stderr


def test_two_jobs_and_three_workers_keep_quota_and_delay_though_one_is_killed(
    installation, serve_site
):
    site = serve_site(fan(100))
    installation.serve("--workers=3")
    console = installation.console()
    console.post("/quotas/list/", text=f"{site.origin}#30")
    for delay in (0.1, 0):
        console.post("/sources/new/", **source_form(site.origin, delay=delay))

    def fetching_worker():
        workers = filter(None, (installation.child(f"fetch-worker-{n}") for n in (1, 2, 3)))
        for worker in workers:
            ports = [c.raddr.port for c in worker.net_connections() if c.raddr]
            if site.server_port in ports and len(site.asked()) >= 8:
                return worker
        return None

    def fetches_after(minutes):
        if minutes:
            installation.run("shell", "--command", PASS_TIME.format(minutes)).check_returncode()
        eventually(
            lambda: all("Waiting for the quota" in console.get(f"/sources/{n}/") for n in (1, 2))
        )
        return len(site.asked())

    eventually(fetching_worker).kill()
    first_hour = fetches_after(0)

    assert 26 <= first_hour <= 30, "a kill loses a tenth of what was free, at most"
    assert fetches_after(58) == first_hour
    assert fetches_after(4) == first_hour + 30
    assert site.closest() >= 0.1

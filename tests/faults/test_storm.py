"""Random faults and bad answers while several jobs crawl changing sites.

FAULTS says how many, FAULT_KINDS names the only ones to draw from, and FAULT_SEED gives other dice.
"""

import contextlib
import itertools
import json
import os
import random
import time

import pytest

from tests.cluster.rigs import LEASE_SECONDS, Cluster, OneMachine
from tests.faults.changing_site import BAD_ANSWERS, GOOD, LASTING, ChangingSite
from tests.installation import Installation, eventually
from tests.open_shell import OpenShell, ShellFault
from tests.outputs.places import InFolder
from tests.site import fan

pytestmark = [pytest.mark.process, pytest.mark.slow]

DELAY, QUOTA = 0.04, 25
READ_STATE = """
import json
from jobs.engine.diagnostics import concerns
from jobs.store import db_clock
print(json.dumps({
    "search": list(SearchEntry.objects.values_list("address", "title")),
    "removed": list(LogEntry.objects.filter(outcome="removed").values_list("address", flat=True)),
    "states": dict(Job.objects.values_list("source__name", "state")),
    "concerns": [concern.title for concern in concerns.concerns(db_clock.now())],
}))
"""
# In place of waiting for its schedule.
START_AGAIN = """
from jobs.store import db_clock
if job := Job.objects.filter(source__name="again", state="idle").first():
    Schedule.objects.update(next_at=db_clock.now())
    Job.objects.filter(pk=job.pk).update(clock_due_at=db_clock.now())
"""
READ = """
import json
from django.db.models import Q
lasting = Document.objects.filter(Q(is_start=True) | Q(address__contains="/lasting/"), indexed=True)
lasting = lasting.exclude(job__source__name="capped").exclude(address__contains="/passing/")
crawls = Crawl.objects.filter(job__source__name="again", ended_at__isnull=False).count()
print(json.dumps([crawls, list(lasting.values_list("address", "state", "content__text"))]))
"""


def configuration(sites, capped, copy):
    usual = {"delay": DELAY, "outputs": ["search", "copy"]}
    continuous = usual | {"continuous": True, "min_interval": "1s", "max_interval": "3s"}
    repeating = [{"kind": "incremental", "cron": "0 0 29 2 *"}]
    return {
        "outputs": [{"name": "copy", "kind": "folder", "path": str(copy)}],
        "quotas": [f"{capped.origin}#{QUOTA}"],
        "sources": [
            {"name": "whole", "start_addresses": sites[0].origin, **continuous},
            {"name": "shallow", "start_addresses": sites[0].origin, "max_depth": 2, **continuous},
            {"name": "again", "start_addresses": sites[1].origin, "schedules": repeating, **usual},
            {"name": "capped", "start_addresses": capped.origin, **continuous}
            | {"delay": 0.5, "outputs": []},
        ],
    }


def index_of(installation):
    rows = installation.export()
    return sorted((d["source"], d["url"], d["title"]) for d in rows if d["source"] != "capped")


def drawn(dice, choices, count):
    """Each once, before any comes again."""
    once = dice.sample(choices, min(count, len(choices)))
    return [*once, *dice.choices(choices, k=count - len(once))]


def await_judgment(rig, shell, ordinary, crawl, misled):
    """The ordinary job's crawl ends with every good text, and the continuous jobs come to."""
    seen = {}

    def has_ended():
        rig.look_after()
        try:
            seen["crawls"], seen["rows"] = json.loads(shell(READ))
        except ShellFault as fault:  # the database has yet to come back
            print(str(fault)[-200:])
            return False
        return seen["crawls"] == crawl

    def wrong(origin=""):
        return [
            (address, state, text)
            for address, state, text in seen["rows"]
            if address.startswith(origin)
            and (GOOD not in text or (state == "failed") != (address in misled))
        ]

    def is_right():
        return len(seen["rows"]) == 3 * (LASTING + 1) and not wrong()

    eventually(has_ended, 120, rest=0.3)
    assert wrong(ordinary.origin + "/") == []
    with contextlib.suppress(AssertionError):
        eventually(lambda: is_right() or (has_ended() and is_right()), 90, rest=0.3)
    assert (wrong(), len(seen["rows"])) == ([], 3 * (LASTING + 1))


@pytest.mark.parametrize("kind", [OneMachine, Cluster])
def test_whatever_dies_the_index_ends_equal_to_a_fresh_crawl(kind, tmp_path, serve_site):
    dice, capped = random.Random(int(os.environ.get("FAULT_SEED", 1))), serve_site(fan(100))
    short = {"CRAWLADMIN_LEASE_SECONDS": str(LEASE_SECONDS), "CRAWLADMIN_HANG_SECONDS": "20"}
    with contextlib.ExitStack() as stack:
        sites = [ChangingSite(random.Random(dice.random())) for _ in range(2)]
        for site in sites:
            stack.callback(site.close)
        rig = stack.enter_context(kind(tmp_path / "rig", **short))
        installation, copy = rig.installation, InFolder(rig.disk / "copy")
        installation.apply(wanted := configuration(sites, capped, copy.folder))
        shell = stack.enter_context(OpenShell(installation))
        shell(START_AGAIN)
        await_judgment(rig, shell, sites[1], 1, [])

        count = int(os.environ.get("FAULTS", len(BAD_ANSWERS)))
        kinds = [getattr(rig, name) for name in os.environ.get("FAULT_KINDS", "").split()]
        faults = drawn(dice, kinds or rig.faults, count)
        answers = drawn(dice, BAD_ANSWERS, count)
        for crawl, fault, answer in zip(itertools.count(2), faults, answers):
            print(f"{time.strftime('%X')} {fault.__name__}, {answer.__name__}")
            misled = [address for site in sites for address in site.mislead(answer, dice)]
            shell(START_AGAIN)
            time.sleep(dice.uniform(0, 2))
            fault(dice)
            await_judgment(rig, shell, sites[1], crawl, misled)

        # The fresh crawl needs sites of its own, since it shares no pace with the other.
        for site in sites:
            site.hold_still()
        stale = time.time()
        twins = {site.origin: serve_site(site.pages).origin for site in sites}
        with Installation(tmp_path / "fresh", DATABASE_URL="") as fresh:
            fresh.skip_migrating()
            for source in wanted["sources"][:3]:
                depth = f"--depth={source.get('max_depth', 'none')}"
                fresh.run("crawl", twins[source["start_addresses"]], depth, "--delay=0", "--full")
                source["truth"] = fresh.run("export", twins[source["start_addresses"]][7:]).stdout
        truth = sorted(
            (source["name"], d["url"].replace(twins[start], start), d["title"])
            for source in wanted["sources"][:3]
            for start in [source["start_addresses"]]
            for d in map(json.loads, source["truth"].splitlines())
        )
        assert len(truth) > 3 * 15
        documents, observed = sorted([url, title] for _, url, title in truth), {}

        def has_settled():
            rig.look_after()
            observed.update(json.loads(shell(READ_STATE + START_AGAIN)))
            observed["copy"] = sorted([b["url"], b["title"]] for b in copy.bodies().values())
            is_whole = sorted(observed["search"]) == observed["copy"] == documents
            observed["index"] = index_of(installation) if is_whole else None
            return observed["index"] == truth and not observed["concerns"]

        with contextlib.suppress(AssertionError):
            eventually(has_settled, 150, rest=0.5)
        print(f"Settled {time.time() - stale:.0f} s after the last fault.")

    assert sorted(observed["search"]) == observed["copy"] == documents
    assert (observed["index"], observed["concerns"]) == (truth, [])
    assert [address for address in observed["removed"] if "/passing/" not in address] == []
    assert set(observed["states"].values()) <= {"running", "idle"}
    assert 0 < len(capped.asked()) <= QUOTA
    assert min(site.closest() for site in sites) >= DELAY
    assert capped.closest() >= 0.5
    assert kind is OneMachine or "deadlock" not in rig.postgres.log.read_text()

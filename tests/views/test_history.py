"""Every action leaves an entry, by whichever way it is asked for."""

import pytest
from django.test import Client

from jobs.models import AlertChannel, HistoryEntry, Host, Output
from tests.commands.test_crawl import run
from tests.installation import PASSWORD
from tests.outputs.places import save_output
from tests.site import Answer, fan


@pytest.fixture
def entries(db):
    """Gives those that were written since it was last called."""
    seen = set()

    def new():
        found = list(HistoryEntry.objects.exclude(pk__in=seen).order_by("pk"))
        seen.update(entry.pk for entry in found)
        return [(e.through, e.action, *(new for _, _, new in e.differences)) for e in found]

    return new


def test_a_check_names_its_addresses(visit, crawled, entries):
    crawler = crawled(fan(2))
    one, two = crawler.document("/1"), crawler.document("/2")
    visit("/documents/retry/", document=[one.pk, two.pk])
    visit(one.get_absolute_url(), check=1)
    visit(f"/sources/{crawler.source.pk}/documents/?state=failed&q=news", check=1)
    visit("/admin/jobs/document/", action="check_now", _selected_action=two.pk)
    visit(f"/explain/?address={one.address}", fetch=crawler.source.pk)
    assert entries() == [
        ("screen", "Retry", one.address, two.address),
        ("screen", "Check now", one.address),
        (
            "screen",
            "Check now: all documents in the state failed with a text in the address",
            "news",
        ),
        ("Django admin", "Check now", two.address),
        ("screen", "Fetch now", one.address),
    ]
    program = Client(headers={"Authorization": f"Bearer {run('token', 'CMS').strip()}"})
    program.post("/api/v1/changes", {"addresses": [two.address, "b.test"]}, "application/json")
    assert entries()[1:] == [("API", "Check now", two.address)]
    newest = visit(f"/sources/{crawler.source.pk}/history/").text("tbody tr:first-child th")
    assert newest == f"Check now address {two.address}"


def test_the_other_actions_are_noted(visit, crawled, entries):
    crawler = crawled(fan(1) | {"/hook": Answer()})
    source, address = f"/sources/{crawler.source.pk}/", crawler.address("/hook")
    hook = save_output(Output(kind="webhook"), name="hook", url=address, secret="sign")
    visit("/system/alerts/channels/new/", name="team", url=address.replace("http", "json"))
    channel, form = AlertChannel.objects.get(), {"batch_documents": 1, "batch_mb": 1}
    entries()
    for path, fields, action in [
        (f"{source}held/", {"check": 1}, "Check held removals again"),
        (f"{source}login/", {"action": "test", "method": "none"}, "Test connection"),
        (Host.objects.get().get_absolute_url(), {"action": "robots"}, "Read robots.txt again"),
        ("/quotas/", {"count": 1}, "Count again"),
        (hook.get_absolute_url(), {"action": "test"}, "Test connection"),
        (f"/outputs/{hook.pk}/edit/", {"name": "hook", "test": 1, **form}, "Test connection"),
        (f"/system/alerts/channels/{channel.pk}/", {"name": "team", "test": 1}, "Send a test"),
        (
            "/password/",
            {"old_password": "password", "new_password1": PASSWORD, "new_password2": PASSWORD},
            "Set a new password",
        ),
    ]:
        visit(path, **fields)
        assert entries() == [("screen", action)], path
    run("crawl", crawler.source.name, "--allow-removals")
    assert entries() == [("crawl", "Crawl --allow-removals")]

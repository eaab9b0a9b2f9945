"""An upgrade restricts folders and logins at once, but takes nothing from an outside index."""

import gzip
import json
import os
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from jobs import migrations
from jobs.connectors.folder import files
from jobs.engine.diagnostics.concerns import concerns
from jobs.engine.lifecycle import control, reindex
from jobs.models import Delivery, Document, Job, Output, SearchEntry
from jobs.policy.access.rules import UNREAD
from jobs.store import deliveries
from tests.crawler import set_login
from tests.outputs.conftest import folder, share, solr, webhook  # noqa: F401
from tests.outputs.test_contract import audit
from tests.outputs.test_engines import add_property
from tests.outputs.test_restricted import posted, rule_key
from tests.site import fan, html
from tests.stored.make import HERE, KEY

# ruff: noqa: F811  # the fixtures are imported

pytestmark = pytest.mark.slow

(_FILE,) = Path(migrations.__file__).parent.glob("*_restricted_outputs.py")
MIGRATION = import_module(f"jobs.migrations.{_FILE.stem}")


def add_as_before(place, **fields):
    """Release 0.1.0 sent everything, with no `access`."""
    return place.add(**{"restricted": "unfiltered", "field_names": "access ="} | fields)


def upgrade(field_names=None):
    """Takes away all that release 0.1.0 did not store, and runs the migration's steps."""
    Output.objects.update(restricted="withheld", field_names=field_names or {})
    SearchEntry.objects.update(rule_id=UNREAD)
    for document in Document.objects.all():
        stamps = {n: " ".join(getattr(document, n).split()[:3]) for n in ("etag", "listed_stamp")}
        stamps = {"etag": "an older digest"} if document.answer == "folder" else stamps
        Document.objects.filter(pk=document.pk).update(rule_id=UNREAD, **stamps)
    for job in Job.objects.all():
        job.census.pop("rules", None)
        job.save()
    for operation in MIGRATION.Migration.operations:
        if hasattr(operation, "code"):
            operation.code(apps, SimpleNamespace(connection=connection))


def concern_kinds():
    return {concern.key.split()[0] for concern in concerns(timezone.now(), has_server=False)}


@pytest.fixture
def upgraded(share, folder):
    """Its job had been stopped, so its files' rights have yet to be read."""
    add_as_before(folder)
    share.crawl()
    control.start(share.job_id, timezone.now())
    control.send(share.job_id, control.Event.STOP, timezone.now())
    share.settle()
    upgrade()
    share.settle()
    return share


@pytest.fixture
def no_file_opens(monkeypatch):
    def only_folders(path, flags, **options):
        assert flags & os.O_DIRECTORY
        return os.open(path, flags, **options)

    def forbid():
        monkeypatch.setattr(files, "os", SimpleNamespace(**vars(os) | {"open": only_folders}))

    return forbid


def test_held_documents_stay_as_they_are_whatever_runs(upgraded, folder):
    before = folder.bodies()[key := folder.key_of(upgraded.address("/private.txt"))]
    upgraded.write("private", 0o600, "Rewritten.")
    upgraded.write("new", 0o600)
    upgraded.crawl()
    reindex.resend(upgraded.job_id, timezone.now())
    upgraded.crawl(full=True)
    deliveries.send_again(folder.output.pk, [key])
    found = audit(folder, repairs=True)
    assert (found.matching, found.faults, found.foreign, found.unjudged) == (1, 0, 0, 1)
    assert (folder.bodies()[key], folder.access()) == (
        before,
        {"public": "everyone", "private": None},
    )

    (upgraded.root / "private.txt").unlink()
    upgraded.crawl(allow_removals=True)
    assert (folder.access(), concern_kinds()) == ({"public": "everyone"}, set())


def test_the_dashboard_asks_for_a_crawl_and_a_decision(upgraded, folder, visit, no_file_opens):
    decision = f"{folder.output.get_absolute_url()}restricted/"
    assert concern_kinds() == {"unread", "undecided"}
    assert visit("/").text(f'#attention a[href="{decision}"]')
    assert visit(upgraded.source.get_absolute_url()).text("#unread")
    assert visit(decision).text("button.danger") == "Remove 2 documents"

    no_file_opens()
    crawl = upgraded.crawl()
    assert (crawl.failed, crawl.changed, concern_kinds()) == (0, 0, {"undecided"})
    assert visit(decision).text("button.danger") == "Remove 1 document"


@pytest.mark.parametrize("decision", ["withheld", "filtered", "unfiltered"])
def test_a_decision_removes_them_or_gives_them_their_access(upgraded, folder, visit, decision):
    upgraded.crawl()
    path = f"{folder.output.get_absolute_url()}restricted/"
    visit(path, restricted=decision)
    upgraded.settle()
    private = {} if decision == "withheld" else {"private": rule_key(upgraded, "private")}
    assert folder.access() == {"public": "everyone"} | private
    assert (concern_kinds(), Delivery.objects.filter(held=True).count()) == (set(), 0)


def test_another_edit_or_an_applied_dump_decides_nothing(upgraded, folder, api):
    path = f"/outputs/{folder.output.pk}"
    for edit in ({"batch_documents": 5}, api("GET", path)["settings"]):
        assert api("PATCH", path, edit)["held"] == 2
    upgraded.settle()
    assert len(folder.bodies()) == 2


def test_a_page_that_is_restricted_after_the_upgrade_leaves_at_once(upgraded, folder):
    upgraded.crawl()
    upgraded.chmod("public", 0o600)
    upgraded.crawl()
    assert folder.access() == {"private": None}


def test_a_login_s_pages_are_held_and_a_public_site_s_get_their_access(webhook, crawled):
    public, members = crawled({"/": html("open")}), crawled(fan(1))
    set_login(members.source, method="basic", user="ada", secret="sesame")
    output = add_as_before(webhook)
    public.settle()
    members.settle()
    unsent = deliveries.of_output(output.pk).get(document=members.document("/1"))
    Delivery.objects.filter(pk=unsent.pk).update(pending=True, sent_version=0)
    webhook.server.calls.clear()
    upgrade()
    public.settle()
    assert [(one["url"], one["access"]) for one in posted(webhook)] == [
        (public.address("/"), "everyone")
    ]
    assert [one["id"] for one in posted(webhook, "removed")] == [unsent.key]
    assert deliveries.held(output.pk).get().document == members.document("/")


def test_an_idle_job_reads_the_rights_by_itself_and_removes_nothing(share, folder, no_file_opens):
    names = {f"file{number}" for number in range(9)}
    (share.root / "below").mkdir(0o755)
    for name in names:
        share.write(f"below/{name}", 0o644)
    add_as_before(folder)
    share.crawl()
    (share.root / "below/file0.txt").unlink()
    upgrade()
    no_file_opens()
    share.work()
    crawl = share.job.last_crawl
    assert (share.job.state, crawl.failed, crawl.removed, crawl.held) == ("idle", 0, 0, 1)
    kept = {"private": None, "file0": None}
    assert folder.access() == dict.fromkeys({"public", *names}, "everyone") | kept
    assert concern_kinds() == {"held", "undecided"}

    share.approve()
    assert "file0" not in folder.access()


def test_a_paused_crawl_lists_its_folders_again_once_it_is_resumed(share, no_file_opens):
    share.crawl()
    share.start()
    share.fetch_until(lambda: False)
    control.send(share.job_id, control.Event.PAUSE, timezone.now())
    share.settle()
    upgrade()
    no_file_opens()
    share.work()
    unread = Document.objects.filter(indexed=True, rule_id=UNREAD)
    assert (share.job.state, unread.count()) == ("paused", 2)
    control.send(share.job_id, control.Event.RESUME, timezone.now())
    share.work()
    assert (share.job.state, unread.count()) == ("idle", 0)


@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_continuous_job_reads_the_rights_at_once(share, clock, no_file_opens, is_stopped):
    share.edit(continuous=True, min_interval=timedelta(days=1))
    share.start()
    share.work()
    if is_stopped:
        control.send(share.job_id, control.Event.STOP, timezone.now())
        share.settle()
    upgrade()
    no_file_opens()
    if is_stopped:
        share.work()
        assert share.job.state == "idle"
        share.start()
    share.work()
    assert not Document.objects.filter(indexed=True, rule_id=UNREAD).exists()
    assert not Document.objects.exclude(error="").exists()


@pytest.mark.parametrize(
    ("kind", "before", "expected"),
    [
        ("folder", {}, {"access": "open", "crawladmin_access": "everyone"}),
        ("folder", {"access": "level"}, {"level": "open", "access": "everyone"}),
        (
            "folder",
            {"access": "", "title": "access"},
            {"access": "home", "crawladmin_access": "everyone"},
        ),
        ("solr", {}, {"access_t": "open", "access_s": "everyone"}),
    ],
)
def test_a_field_that_was_named_access_keeps_its_values(
    request, crawler_of, kind, before, expected
):
    crawler = crawler_of({"/": html("home", head='<meta name="access" content="open">')})
    add_property(crawler, "access", "text")
    (place := request.getfixturevalue(kind)).add()
    crawler.crawl()
    upgrade(before)
    crawler.settle()
    (body,) = place.bodies().values()
    assert body.items() >= expected.items()


FOUND = """
import json
from django.db.models import Count
from django.test import Client
rows = Delivery.objects.exclude(output__kind="search").order_by("output__name")
def client_of(name):
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.get(username=name), "jobs.views.access.RoleBackend")
    return client
viewer, administrator = client_of("viewer"), client_of("administrator")
print(json.dumps({
    "found": ["This is" in one.get("/search/?q=leaf").text for one in (viewer, administrator)],
    "asked": administrator.get("/").text.count("holds restricted documents</a>"),
    "outputs": list(Output.objects.exclude(kind="search").values_list("restricted", flat=True)),
    "held": list(rows.values_list("output__name", "held").annotate(Count("id"))),
}))
"""


@pytest.mark.process
def test_the_first_release_s_login_is_restricted_and_its_outputs_wait(installation):
    installation.home.mkdir(exist_ok=True)
    database = installation.home / "crawladmin.sqlite3"
    database.write_bytes(gzip.decompress((HERE / "0.1.0.sqlite3.gz").read_bytes()))
    installation.environment["CRAWLADMIN_SECRET_KEY"] = KEY
    if installation.environment.get("DATABASE_URL"):
        installation.run("restore", database).check_returncode()
    assert json.loads(installation.shell(FOUND)) == {
        "found": [False, True],
        "asked": 1,
        "outputs": ["undecided", "withheld"],  # the webhook had refused every document
        "held": [["files", True, 33], ["picky", False, 1]],
    }

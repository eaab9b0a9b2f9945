"""What the console shows and does for someone who may open only some of the documents."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from jobs.engine.core.unit_of_work import working_on
from jobs.engine.people import accounts
from jobs.models import Assignment, Crawl, Document, HistoryEntry, LogEntry, SitePart, Token
from jobs.policy.access.identities import group
from jobs.policy.access.rules import OPEN, REFUSED, AccessEntry, AccessList, rule_of
from jobs.policy.common.roles import Role
from jobs.policy.rendering.record import Load, RenderCause, Rendering, RenderOutcome
from tests.crawler import Crawler
from tests.screen import Screen
from tests.site import error, html

PAGES = {"/": html("home", "/hidden", "/ours"), "/hidden": html("hidden"), "/ours": html("ours")}


class Operator:
    """A member of the group “staff”, in a browser and with a token."""

    def __init__(self):
        accounts.set_role(user := User(username="olga"), Role.OPERATOR)
        Assignment.objects.create(user=user, groups=["staff"])
        self.browser, secret = Client(), accounts.issue(Token(user=user), timezone.now())
        self.browser.force_login(user, "jobs.views.access.RoleBackend")
        self.program = Client(headers={"Authorization": f"Bearer {secret}"})

    def api(self, path, **query):
        return self.program.get(f"/api/v1{path}", query).json()

    def fetch_now(self, crawler, address):
        query = {"address": address, "source": crawler.source.pk}
        return self.browser.post("/explain/", {"fetch": crawler.source.pk}, query_params=query)


@pytest.fixture
def operator(db):
    return Operator()


def give(crawler, path, name):
    rule = rule_of([AccessList((AccessEntry(group(name), True),))])
    with working_on(crawler.job_id, timezone.now()) as work:
        work.restrict(*work.load([crawler.document(path)]), rule)
    crawler.settle()


@pytest.fixture
def ruled(crawled):
    crawler = crawled(PAGES, audience="permissions")
    for path, name in {"/": "staff", "/ours": "staff", "/hidden": "board"}.items():
        give(crawler, path, name)
    LogEntry.objects.update(rule_id=OPEN)
    return crawler


def paths(crawler, page):
    return [item["address"].removeprefix(crawler.site.origin) for item in page["items"]]


def test_what_a_page_loaded_and_the_rendered_folders_are_trimmed(ruled, operator, admin_client):
    load = Load(ruled.address("/api/quoxil"), False, True, 1)
    record = Rendering(RenderCause.SHELL, RenderOutcome.ADDED, loads=(load,), problems=("quoxil",))
    Document.objects.filter(pk=ruled.document("/ours").pk).update(rendering=record.stored())
    SitePart.objects.create(job=ruled.job, key=1, template=1, renderings=1, folder="/quoxil/")
    explained = f"/explain/?address={ruled.address('/ours')}"
    for path in (explained, ruled.source.get_absolute_url()):
        assert "quoxil" in Screen(admin_client.get(path)).text()
        assert "quoxil" not in Screen(operator.browser.get(path)).text()
    told = str(operator.api("/explain", address=ruled.address("/ours")))
    assert "It was rendered" in told and "quoxil" not in told


def test_lists_are_trimmed_before_they_are_paged_and_follow_a_change_of_rights(ruled, operator):
    listed, log = f"/sources/{ruled.source.pk}/documents", f"/crawls/{ruled.first.pk}/log"
    for path in (listed, log):
        page = operator.api(path, limit=2)
        assert (sorted(paths(ruled, page)), page["next"]) == (["/", "/ours"], None)
    give(ruled, "/ours", "board")
    give(ruled, "/hidden", "staff")
    for path in (listed, log):
        assert sorted(paths(ruled, operator.api(path))) == ["/", "/hidden"]


def test_a_hidden_document_is_answered_like_one_that_does_not_exist(ruled, operator):
    def answers(path, pk):
        address, source = ruled.address(path), ruled.source.pk
        screens = [f"/explain/?address={address}", f"/log/?q={path}"]
        screens += [f"/sources/{source}/documents/?q={path}", f"/admin/jobs/document/?q={path}"]
        found = [Screen(operator.browser.get(screen)).text() for screen in screens]
        found.append(Screen(operator.fetch_now(ruled, address)).text())
        found += [operator.api("/explain", address=address), operator.api(f"/documents/{pk}")]
        found.append(operator.browser.get(f"/documents/{pk}/").status_code)
        in_admin = operator.browser.get(f"/admin/jobs/document/{pk}/change/", follow=True)
        found.append(Screen(in_admin).text(".messagelist").replace(str(pk), ""))
        body = {"addresses": [address]}
        found.append(operator.program.post("/api/v1/changes", body, "application/json").json())
        found.append(sorted(Document.objects.exclude(due_at=None).values_list("id", flat=True)))
        ruled.work()
        return [str(one).replace(path, "") for one in found]

    absent = answers("/absent", 10**6)
    assert answers("/hidden", ruled.document("/hidden").pk) == absent
    assert answers("/ours", ruled.document("/ours").pk) != absent


def test_an_operator_has_no_hidden_document_checked(ruled, operator):
    hidden = ruled.document("/hidden")
    operator.browser.post("/documents/retry/", {"document": hidden.pk})
    operator.browser.post(f"/documents/{hidden.pk}/")
    assert (Crawl.objects.count(), HistoryEntry.objects.count()) == (1, 0)
    operator.browser.post("/documents/retry/", {"document": ruled.document("/ours").pk})
    assert Crawl.objects.count() == 2


def test_an_operator_cannot_fetch_a_restricted_page_through_an_open_source(crawled, operator):
    public = crawled(PAGES, crawl_setting="page")
    (closed := Crawler(public.site, "/ours")).crawl({"/ours": html("ours", "/ours-below")})
    for audience, asked in (("everyone", 1), ("administrators", 0)):
        closed.edit(audience=audience)
        closed.site.requests.clear()
        operator.fetch_now(public, closed.address("/ours-below"))
        assert closed.site.asked().count("/ours-below") == asked
    public.site.requests.clear()
    operator.fetch_now(public, public.address("/"))
    assert "/" in public.site.asked()


def test_fetch_now_goes_by_the_permissions_that_a_file_has_now(operator):
    with tempfile.TemporaryDirectory(dir="/tmp") as root:  # pytest's folder is for its owner alone
        (folder := Path(root).resolve()).chmod(0o755)
        (file := folder / "pay.txt").write_text("Quoxilverum")
        file.chmod(0o644)
        (crawler := Crawler(SimpleNamespace(origin=folder.as_uri(), pages={}, requests=[]))).crawl()
        assert "Quoxilverum" in Screen(operator.fetch_now(crawler, file.as_uri())).text("#fetched")
        file.write_text("Zarvenium")
        file.chmod(0o600)
        assert "Zarvenium" not in operator.fetch_now(crawler, file.as_uri()).text


def test_the_log_names_no_refused_document_after_the_last_one_has_gone(crawled, operator, visit):
    crawler = crawled({"/": html("home", "/ours"), "/ours": html("ours"), "/pay": error(401)})
    crawl = crawler.crawl({"/": html("home", "/ours", "/pay")})
    LogEntry.objects.filter(address__endswith="/pay").update(rule_id=REFUSED)
    Document.objects.filter(address__endswith="/pay").delete()
    assert "/pay" in visit(crawl.get_absolute_url()).text()
    assert "/pay" not in Screen(operator.browser.get(crawl.get_absolute_url())).text("table")
    assert "/pay" not in str(operator.api(f"/crawls/{crawl.pk}/log"))

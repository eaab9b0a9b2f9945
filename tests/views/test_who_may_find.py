"""What an administrator is told of who finds a document, and of those that nobody finds."""

import os
import pwd
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from jobs.engine.core.unit_of_work import working_on
from jobs.engine.diagnostics.concerns import concerns
from jobs.management import report
from jobs.models import Assignment, Directory, Document
from jobs.policy.access.rules import (
    OF_THE_SHARE,
    REFUSED,
    UNREAD,
    AccessEntry,
    AccessList,
    rule_of,
    unreadable,
)
from tests.commands.test_crawl import run
from tests.crawler import Crawler
from tests.screen import Screen
from tests.site import fan
from tests.views.test_identities import signed_in

DOMAIN = "sid:S-1-5-21-1-2-3"


@pytest.fixture
def ada(db):
    return User.objects.create(username="ada")


@pytest.fixture
def ruled(crawled):
    """A source whose documents are given their rules by `give`."""
    crawler = crawled(fan(3), audience="permissions")

    def give(rules):
        with working_on(crawler.job_id, timezone.now()) as work:
            for path, rule in rules.items():
                work.restrict(*work.load([crawler.document(path)]), rule)
            work.recount(at_once=True)
        crawler.settle()

    crawler.give = give
    return crawler


def summary(address, name):
    return run("explain", address, f"--as={name}").splitlines()[0].partition(": ")[2]


def test_explain_names_the_folder_and_the_entry_that_keep_someone_out(ada, tmp_path, visit):
    (hr := tmp_path.resolve() / "share" / "h r").mkdir(parents=True)
    (file := hr / "salaries.txt").write_text("salaries")
    hr.chmod(0o710)
    Crawler(SimpleNamespace(origin=hr.parent.as_uri(), pages={}, requests=[])).crawl()
    told = run("explain", str(file), "--as=unix:nobody")
    assert f"The folder {hr}/ denies unix:nobody, by its entry for any other Unix account." in told
    assert "no entry that names ada, who has no Unix account" in summary(str(file), "ada")

    owner = pwd.getpwuid(os.getuid())
    Assignment.objects.create(user=ada, unix_account=owner.pw_name)
    assert summary(str(file), "ada") == "It is indexed."
    account = f"the Unix account {owner.pw_name} ({owner.pw_uid})"
    assert (
        f"{hr}/ allows ada, by its entry for {account}"
        in visit(f"/explain/?address={file}&as=ada").text()
    )
    page = visit(Document.objects.get(indexed=True).get_absolute_url())
    assert f"The folder {hr}/ allows the Unix account root (0)" in page.text("#access")


def test_a_windows_list_is_told_in_its_order_with_well_known_names(ruled, visit):
    entries = (f"{DOMAIN}-512", True), (f"{DOMAIN}-1104", False), ("sid:S-1-5-11", True)
    share = AccessList(tuple(map(AccessEntry._make, entries)), OF_THE_SHARE)
    ruled.give({"/1": rule_of([share])})
    assert (
        "The share allows Domain Admins (S-1-5-21-1-2-3-512); otherwise it denies "
        "S-1-5-21-1-2-3-1104; otherwise it allows Authenticated Users (S-1-5-11)."
    ) in visit(f"/explain/?address={ruled.address('/1')}").text()


def test_explain_tells_of_the_audience_and_of_a_doubt(crawled, ada, api, admin_user):
    address = crawled(fan(0), audience="chosen", readers=["group:finance"]).address("/")

    def first_step(name):
        step = api("GET", f"/explain?address={address}&as={name}")["sources"][0]["steps"][0]
        return step["verdict"], step["text"]

    assert first_step("ada") == (
        "refused",
        "ada is not in the source’s audience. Only the group finance.",
    )
    Assignment.objects.create(user=ada, groups=["finance"])
    assert first_step("ada")[0] == first_step("admin")[0] == "passed"
    Assignment.objects.update(unix_account="has-left")
    assert "no Unix account “has-left”" in summary(address, "ada")
    for name in ("", "eve"):
        api("GET", f"/explain?address={address}&as={name}", status=422)
        with pytest.raises(CommandError):
            summary(address, name)


def test_only_an_administrator_learns_who_may_find_it(crawled, ada):
    crawler = crawled(fan(0))
    viewer, query = signed_in(ada), {"address": crawler.address("/")}
    assert "Audience" not in Screen(viewer.get("/explain/", query)).text(".verdicts")
    assert not Screen(viewer.get(crawler.document("/").get_absolute_url())).text("#access")
    assert viewer.get("/explain/", query | {"as": "ada"}).status_code == 403
    secret = run("token", "portal", "--search-as-others").strip()
    front_end = Client(headers={"Authorization": f"Bearer {secret}"})
    assert front_end.get("/api/v1/explain", query | {"as": "ada"}).status_code == 403


def test_withheld_documents_are_counted_listed_and_explained(ruled, ada, visit):
    cifs = unreadable("It is on a cifs mount.")
    ruled.give({"/": UNREAD, "/1": cifs, "/2": cifs, "/3": REFUSED})
    page = visit(ruled.source.get_absolute_url())
    assert page.text(".withheld") == (
        "2 documents are withheld from all but administrators. It is on a cifs mount. "
        "1 document is withheld from all but administrators. The crawl itself is refused access. "
        "Let it read that document, and crawl again."
    )
    listed = visit(page.tree.css_first(".withheld a").attrs["href"])
    assert listed.text("tbody th a") == "leaf 1 leaf 2"
    assert "administrators: 2. It is on a cifs mount." in " ".join(report.warnings(ruled.first))
    for path, why in (("/", "not been read yet"), ("/1", "cifs"), ("/3", "refused access")):
        assert why in summary(ruled.address(path), "ada")
    assert not Screen(signed_in(ada).get(ruled.source.get_absolute_url())).text(".withheld")

    ruled.edit(audience="everyone")
    assert visit(ruled.source.get_absolute_url()).text(".withheld a") == "1 document is withheld"
    assert visit("/sources/").text(".audience") == ""
    ruled.edit(audience="administrators")
    assert visit("/sources/").text(".audience") == "For: administrators only"


def test_the_dashboard_tells_of_permissions_that_cannot_be_read(ada, tmp_path):
    (file := tmp_path.resolve() / "salaries.txt").write_text("salaries")
    crawler = Crawler(SimpleNamespace(origin=file.parent.as_uri(), pages={}, requests=[]))
    crawler.crawl()

    def is_listed_with(rule):
        with working_on(crawler.job_id, timezone.now()) as work:
            work.restrict(*work.load(Document.objects.filter(indexed=True)), rule)
            work.recount(at_once=True)
        crawler.settle()
        with CaptureQueriesContext(connection) as queries:
            keys = [concern.key for concern in concerns(timezone.now(), has_server=False)]
        assert not [query for query in queries if '"jobs_document"' in query["sql"]]
        return f"unreadable {crawler.job_id}" in keys

    cifs = unreadable(f"{file} is on a cifs mount.")
    assert not is_listed_with(REFUSED)
    assert is_listed_with(cifs)
    page = Screen(signed_in(ada).get("/"))
    assert page.tree.css(f".concerns a[href='{crawler.source.get_absolute_url()}']")
    assert "salaries" not in page.text()
    crawler.edit(audience="administrators")
    assert not is_listed_with(cifs)


def test_a_job_says_when_nobody_has_an_account_to_find_its_files(ada, tmp_path, visit):
    (file := tmp_path.resolve() / "salaries.txt").write_text("salaries")
    file.chmod(0o600)
    crawler = Crawler(SimpleNamespace(origin=file.parent.as_uri(), pages={}, requests=[]))
    crawler.crawl()
    page = crawler.source.get_absolute_url()
    assert visit(page).text("#no-accounts")
    assert not Screen(signed_in(ada).get(page)).text("#no-accounts")

    Assignment.objects.create(user=ada, unix_account="nobody")
    assert not visit(page).text("#no-accounts")
    Assignment.objects.update(unix_account="", groups=["finance"])
    assert visit(page).text("#no-accounts")
    Directory.objects.create(pk=1, servers=["ldaps://127.0.0.1:9"])
    assert not visit(page).text("#no-accounts")
    Directory.objects.all().delete()
    crawler.edit(audience="administrators")
    assert not visit(page).text("#no-accounts")


def test_an_unknown_name_gets_help_and_no_verdict_on_the_address(crawled, visit):
    page = visit(f"/explain/?address={crawled(fan(0)).address('/')}&as=eve")
    assert page.text("#name-forms") and not page.tree.css(".empty, .explanation, [aria-invalid]")
    assert visit("/search/?q=leaf&as=eve").text("#name-forms")


def test_searching_as_someone_leads_to_explain_for_them(ada, visit):
    link = visit("/search/?q=leaf&as=person:ada").tree.css_first("#someone a").attrs["href"]
    assert visit(link).value("[name=as]") == "person:ada"

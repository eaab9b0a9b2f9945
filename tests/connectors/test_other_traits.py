"""Connectors whose traits differ from those of web sites and folders, and changes of kind."""

from types import SimpleNamespace

import pytest
from django.urls import reverse
from django.utils import timezone

from jobs.connectors.base import (
    FOR_EVERYONE,
    Connector,
    Missing,
    Redirected,
    Traits,
    denied,
    download,
    for_groups,
    gone,
    listing,
)
from jobs.engine.core.address_lookup import read_address
from jobs.engine.diagnostics.connection_test import read_robots_again
from jobs.engine.diagnostics.explain import explain
from jobs.fields import Secret
from jobs.models import Host
from jobs.policy.access.identities import Reader
from jobs.store.address_filter import hosts_named
from tests.connectors.folder.test_folders import write
from tests.crawler import Crawler, add_rule
from tests.readers import found_by
from tests.site import Answer, prose

pytestmark = pytest.mark.slow


class Wiki(Connector):
    label, schemes, example = "Wiki", ("wiki",), "wiki://main/Home"
    traits = Traits(follows_links=True, is_paced=True)
    links = ("Plan_(2):ä", "Old", "https://elsewhere.example/")

    def slot(self, address):
        assert address.startswith("wiki://")
        return super().slot(address)

    async def fetch(self, address, known, gate):
        async with gate.request(address):
            if address.endswith("/Old"):
                return Redirected("New")
            links = "".join(f'<a href="/{link}">x</a>' for link in self.links[:-1])
            page = f'<p>{prose(len(address))}{links}<a href="{self.links[-1]}">x</a>'
            return download(address, page.encode(), content_type="text/html; charset=utf-8")


class Plain(Connector):
    label, schemes, example, traits = "Plain", ("plain",), "plain://one/", Traits()
    deleted = ()

    async def fetch(self, address, known, gate):
        if address in self.deleted:
            return gone("It was deleted.")
        if address.endswith("/"):
            return listing(address, {"a.txt": ""})
        return download(address, address.encode())


def crawled(origin, start="/", **fields):
    crawler = Crawler(SimpleNamespace(origin=origin, pages={}, requests=[]), start, **fields)
    crawler.crawl()
    return crawler


def explained(typed, source=None):
    source_id = source and source.pk
    (found,) = explain(read_address(typed, source_id), source_id, timezone.now())
    return found


@pytest.fixture
def wiki(db, install):
    install(wiki=Wiki)
    return crawled("wiki://main", "/Home")


def test_links_and_redirects_are_followed_in_a_scheme_of_its_own(wiki):
    assert wiki.index() == {"/Home", "/Plan_(2):%C3%A4", "/New"}
    assert explained("WIKI://Main/Plan_(2):ä").is_indexed


def test_fetch_now_takes_its_secrets_to_no_server_that_the_source_does_not_name(wiki):
    assert explained("wiki://main/Unlinked", wiki.source).can_be_fetched
    assert not explained("wiki://stranger/Home", wiki.source).can_be_fetched


@pytest.mark.parametrize("token", ["", "a secret"])
def test_a_link_takes_no_secret_to_another_server(db, install, monkeypatch, token):
    monkeypatch.setattr(Wiki, "settings", {"token": Secret("Token")})
    monkeypatch.setattr(Wiki, "links", ("wiki://stranger/Page",))
    install(wiki=Wiki)
    wiki = crawled("wiki://main", "/Home", crawl_setting="custom", max_server_hops=1, token=token)
    assert ("wiki://stranger/Page" in wiki.index()) == (not token)


def test_its_host_has_rules_and_no_robots_txt(wiki, visit):
    add_rule("main", connections=7)
    host = Host.objects.get(origin="wiki://main")
    page = visit(host.get_absolute_url()).text()
    assert "7 from host rule 1" in page and "robots.txt" not in page
    assert "Not yet" not in visit(reverse("hosts")).text()
    assert hosts_named("wiki://main") == hosts_named("main") == [host.pk]


def test_a_link_to_a_web_server_is_left_to_the_web_source(db, install, serve_site, monkeypatch):
    install(wiki=Wiki)
    site = serve_site({"/Web": prose(1)})
    monkeypatch.setattr(Wiki, "links", [f"{site.origin}/Web"])
    assert crawled(site.origin.replace("http", "wiki"), "/Home").index() == {"/Home"}
    assert not site.requests
    Crawler(site, "/Web").crawl()
    assert read_robots_again(Host.objects.get(origin=site.origin), timezone.now()) is None


def test_without_complete_listings_a_missing_document_fails_and_stays(db, install, monkeypatch):
    async def fetch(self, address, known, gate):
        return listing(address, {}) if address.endswith("/") else Missing()

    install(plain=Plain)
    plain = crawled("plain://one")
    monkeypatch.setattr(Plain, "fetch", fetch)
    assert plain.crawl().counts["failed"] == 1 and plain.index() == {"/a.txt"}


def test_without_traits_on_several_servers(db, install, monkeypatch):
    install(plain=Plain)
    plain = crawled("plain://one", starts=["plain://one/", "plain://two/"])
    assert plain.index() == {"/a.txt", "plain://two/a.txt"}
    assert not explained("plain://two/b.txt").is_indexed
    monkeypatch.setattr(Plain, "deleted", ["plain://two/a.txt"])
    plain.crawl()
    assert plain.index() == {"/a.txt"}


def test_explain_takes_a_share_that_the_folder_is_not_opened_as(db, tmp_path):
    write(top := tmp_path.resolve(), {"a.txt": "alpha"})
    folder = crawled(top.as_uri(), open_as="file://files/share/")
    assert explained(r"\\files\share\a.txt").is_indexed
    assert not explained(r"\\other\share\a.txt", folder.source).is_indexed


@pytest.mark.parametrize("hop_mode", ["accurate", "keep_forever"])
def test_a_source_changes_its_kind_and_back(db, serve_site, tmp_path, hop_mode):
    write(top := tmp_path.resolve(), {"a.txt": "alpha"})
    headers = {"Content-Type": "text/html", "Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}
    pages = {"/": f'<a href="/b">b</a>{prose(1)}', "/b": prose(2)}
    site = serve_site({path: Answer(page, headers=headers) for path, page in pages.items()})
    (crawler := Crawler(site, hop_mode=hop_mode, rules=[("include", "regex:.")])).crawl()
    crawler.edit(starts=[f"{top.as_uri()}/"])
    assert not crawler.crawl(allow_removals=True).counts["failed"]
    assert crawler.index() == {(top / "a.txt").as_uri()} and not site.requests
    crawler.edit(starts=["/"])
    assert not crawler.crawl(allow_removals=True).counts["failed"]
    assert crawler.index() == {"/", "/b"}


def test_a_connector_says_who_may_find_each_document(db, install):
    rules = {"pay": for_groups(["HR"], but=["Interns"]), "menu": FOR_EVERYONE}
    stamps, downloads = dict.fromkeys([*rules, "unknown"], "1"), []

    class Safe(Plain):
        traits = Traits(lists_completely=True, has_permissions=True)

        async def fetch(self, address, known, gate):
            if not (name := address.rpartition("/")[2]):
                return listing(address, stamps, rules=rules)
            downloads.append(name)
            if stamps[name] == "closed":
                return denied("No.")
            return download(address, name.encode(), stamps[name], "text/plain", rules.get(name))

    def finds():
        people = ([], ["group:hr"], ["group:hr", "group:interns"])
        return [found_by(Reader(frozenset(held)), crawler) for held in people]

    install(safe=Safe)
    crawler = crawled("plain://one")
    assert finds() == [{"/menu"}, {"/menu", "/pay"}, {"/menu"}]

    rules["pay"], stamps["menu"] = for_groups(["interns"]), "closed"
    crawler.crawl()
    assert (finds(), downloads[3:]) == ([set(), set(), {"/pay"}], ["menu"])

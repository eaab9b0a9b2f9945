"""A source's map with its rules, a crawl's comparison, and the charts."""

from urllib.parse import urlencode

import pytest
from django.utils import timezone

from jobs.engine.core.unit_of_work import working_on
from jobs.models import FolderMap, HistoryEntry
from jobs.policy.access.rules import REFUSED
from jobs.views.crawls import source_map
from tests.engine.overview.test_folder_counting import PAGES
from tests.screen import Screen
from tests.site import error, html, own_page
from tests.views.test_trimming import Operator, give

pytestmark = pytest.mark.slow


def map_of(crawler, **query):
    return f"{crawler.source.get_absolute_url()}map/?{urlencode(query, doseq=True)}"


def names(screen):
    return [node.text() for node in screen.tree.css(".folder")]


def pressed(visit, crawler, screen, label, **typed):
    """Sends the map's form with the button that has this label."""
    fields = [(n.attrs["name"], n.attrs["value"] or "") for n in screen.tree.css("#map input")]
    button = next(n for n in screen.tree.css("#map button") if n.text() == label)
    fields += [*typed.items(), (button.attrs["name"], button.attrs["value"] or "")]
    return visit(map_of(crawler) + urlencode(fields))


def rule_link(screen, label):
    return next(
        a.attrs["href"] for a in screen.tree.css("a.button") if a.attrs["aria-label"] == label
    )


def accept(visit, crawler, label, button="#confirm"):
    path = rule_link(visit(map_of(crawler)), label)
    preview = visit(path)
    visit(path, confirmed=preview.value(button))
    crawler.settle()
    return preview


def rules(crawler):
    found = crawler.source.rules.values_list("action", "pattern")
    return [(action, pattern.removeprefix(crawler.site.origin)) for action, pattern in found]


def test_the_map_opens_at_the_own_host_and_each_count_links_to_its_documents(crawled, visit):
    crawler = crawled(PAGES)
    shown, host = visit(map_of(crawler)), f"{crawler.site.origin}/"
    assert names(shown) == [host, "bad/", "docs/", "news/", "http://elsewhere.test/"]
    assert "Nothing has changed since" in shown.text("#counted")
    links = shown.tree.css(".counts a")
    assert {a.text().split()[1] for a in links} == {"indexed", "failed", "excluded", "copy", "in"}
    for link in links:
        assert len(visit(link.attrs["href"]).tree.css("tbody tr")) == int(link.text().split()[0])
    assert "old/" in names(opened := pressed(visit, crawler, shown, "docs/"))
    assert names(pressed(visit, crawler, opened, host)) == [host, "http://elsewhere.test/"]


def test_a_folders_documents_are_told_apart_by_case(crawled, api):
    crawler = crawled({"/": html("home", "/a/1", "/A/2"), "*": own_page})
    query = urlencode({"folder": crawler.address("/a/")})
    (found,) = api("GET", f"/sources/{crawler.source.pk}/documents?{query}")["items"]
    assert found["address"].endswith("/a/1")


def test_a_wide_folder_has_pages_and_can_be_searched(crawled, visit, api, monkeypatch):
    monkeypatch.setattr(source_map, "PAGE_SIZE", 2)
    crawler = crawled({"/": html("home", *(f"/{name}/" for name in "abcdé")), "*": own_page})
    first = visit(map_of(crawler))
    second = pressed(visit, crawler, first, "Next page")
    third = pressed(visit, crawler, second, "Next page")
    listed = [name for screen in (first, second, third) for name in names(screen)[1:]]
    assert sorted(listed) == ["a/", "b/", "c/", "d/", "é/"]
    assert names(pressed(visit, crawler, third, "First page")) == names(first)
    box = first.tree.css_first("#map [type=search]").attrs["name"]
    assert names(pressed(visit, crawler, third, "Find", **{box: "É"}))[1:] == ["é/"]
    sought = visit(map_of(crawler, folder=crawler.address("/d/")))
    assert sought.text(".sought .folder") == "d/"
    path = f"/sources/{crawler.source.pk}/map?limit=3&folder={crawler.address('/')}"
    page = api("GET", path)
    rest = api("GET", f"{path}&{urlencode({'cursor': page['next']})}")
    assert (len(page["items"]), len(rest["items"]), rest["next"]) == (3, 2, None)


def test_nonsense_in_the_address_gives_the_map(crawled, visit):
    crawler = crawled(PAGES)
    for value in ("\0", ":", "/", "x://", "9" * 30):
        query = dict.fromkeys(("folder", "toggle", "page", "from"), value)
        assert names(visit(map_of(crawler, **query)))


def test_a_branch_is_excluded_and_included_again(crawled, visit):
    crawler = crawled(PAGES)
    preview = accept(visit, crawler, "Exclude docs/", "#remove-now")
    assert "3 of the 5 indexed documents would leave" in preview.text()
    assert (rules(crawler), crawler.index()) == ([("exclude", "/docs/")], {"/", "/news/1"})
    assert "3 excluded" in visit(map_of(crawler)).text(".left-out")
    assert HistoryEntry.objects.count() == 1
    assert "This rule is deleted" in accept(visit, crawler, "Include docs/").text()
    crawler.crawl()
    assert (rules(crawler), len(crawler.index())) == ([], 5)


def test_an_included_branch_keeps_the_narrower_exclusions_above_it(crawled, visit):
    crawler = crawled(PAGES, rules=[("exclude", "/docs/b"), ("exclude", "/d*")])
    assert "Crawl rule 2 is added" in accept(visit, crawler, "Include docs/").text()
    crawler.crawl()
    assert {path for path in crawler.index() if "docs" in path} == {"/docs/a", "/docs/old/c"}


def test_another_host_is_included(crawled, serve_site, visit):
    other = serve_site({"/x": html("theirs")})
    crawler = crawled({"/": html("home", f"{other.origin}/x")})
    accept(visit, crawler, f"Include {other.origin}/")
    crawler.crawl()
    assert f"{other.origin}/x" in crawler.index()


@pytest.mark.parametrize("name", ["a*", "a%2Fb", "%7Ea"])
def test_a_rule_for_an_odd_name_takes_that_branch_alone(crawled, visit, name):
    staying = {"/", "/ab/1", "/a/b/1", "/A*/1"}
    crawler = crawled({"/": html("home", f"/{name}/1", *sorted(staying)), "*": own_page})
    path = map_of(crawler).replace("map/", "map/rule/")
    path += urlencode({"action": "exclude", "folder": crawler.address(f"/{name}/")})
    visit(path, confirmed=visit(path).value("#remove-now"))
    crawler.settle()
    assert crawler.index() == staying


@pytest.mark.parametrize(
    ("query", "told"),
    [("action=exclude&folder=http://x.test/", "not on the map"), ("action=follow", "Choose")],
)
def test_no_rule_is_made_for_what_the_map_does_not_offer(crawled, visit, query, told):
    crawler = crawled(PAGES)
    path = map_of(crawler).replace("map/", "map/rule/") + query
    assert (told in visit(path, confirmed="exclude").text(), rules(crawler)) == (True, [])


@pytest.fixture
def ruled(crawled):
    paths = {"/": "staff", "/ours/1": "staff", "/ours/2": "board", "/quoxil/1": "board"}
    crawler = crawled({"/": html("home", *paths), "*": own_page}, audience="permissions")
    for path, name in paths.items():
        give(crawler, path, name)
    return crawler


def test_hidden_documents_are_neither_named_nor_counted(ruled, visit):
    operator = Operator()
    shown = Screen(operator.browser.get(map_of(ruled)))
    assert names(shown)[1:] == ["ours/"]
    assert shown.text(".counts a") == "2 indexed 2 in all 1 indexed 1 in all"
    listed = operator.api(f"/sources/{ruled.source.pk}/map", folder=ruled.address("/"))["items"]
    assert [(one["address"], one["known"]) for one in listed] == [(ruled.address("/ours/"), 1)]
    crawl = ruled.first.get_absolute_url()
    assert "quoxil" in visit(crawl).text("#comparison")
    assert "quoxil" not in operator.browser.get(crawl).text
    assert operator.api(f"/crawls/{ruled.first.pk}/comparison")["folders"] is None
    accept(visit, ruled, "Exclude quoxil/")
    assert "quoxil" not in operator.browser.get(f"{ruled.source.get_absolute_url()}edit/").text


def test_a_loss_of_access_holds_on_the_map_at_once(ruled):
    operator = Operator()
    with working_on(ruled.job_id, timezone.now()) as work:
        work.restrict(*work.load([ruled.document("/ours/1")]), REFUSED)
    assert "has just changed" in Screen(operator.browser.get(map_of(ruled))).text("#no-map")
    ruled.settle()
    assert names(Screen(operator.browser.get(map_of(ruled)))) == [ruled.address("/")]


def test_the_folder_of_a_refused_document_stays_hidden_once_it_has_gone(crawled):
    crawler = crawled({"/": html("home", "/quoxil/1"), "/quoxil/1": html("closed")})
    crawler.crawl({"/quoxil/1": error(401)})
    assert crawler.document("/quoxil/1").rule_id == REFUSED
    crawl, operator = crawler.crawl({"/": html("home")}), Operator()
    assert "quoxil" not in operator.browser.get(map_of(crawler)).text
    assert "quoxil" not in Screen(operator.browser.get(crawl.get_absolute_url())).text(
        "#comparison"
    )


def test_the_map_says_when_it_is_behind_or_empty(crawler_of, visit):
    crawler = crawler_of(PAGES)
    assert "Start a crawl" in visit(map_of(crawler)).text("#no-map")
    crawler.crawl()
    FolderMap.objects.update(is_stale=True)
    assert "are being counted again" in visit(map_of(crawler)).text("#counted")


def test_a_crawl_is_compared_with_the_one_before_and_charted(crawled, visit, api):
    crawler = crawled(PAGES)
    assert "no earlier crawl" in visit(crawler.first.get_absolute_url()).text("#comparison")
    assert not visit(crawler.source.get_absolute_url()).text("#over-time")
    crawl = crawler.crawl({"/docs/old/c": error(404), "/docs/a": error(403)})
    shown = visit(crawl.get_absolute_url())
    rows = [[cell.text() for cell in row.iter()] for row in shown.tree.css(".compared tbody tr")]
    assert rows[0] == ["Documents in the index", "5", "4", "−1"]
    assert rows[4] == ["Errors", "1", "2", "+1"]
    assert shown.text("#shrunk dl") == f"{crawler.address('/docs/old/')} 1 to 0 −1"
    told = api("GET", f"/crawls/{crawl.pk}/comparison")
    assert (told["earlier_crawl"], told["figures"]["errors"]) == (
        crawler.first.pk,
        {"before": 1, "after": 2},
    )
    charts = visit(crawler.source.get_absolute_url()).tree.css("#over-time polyline")
    assert charts[0].attrs["points"].split() == ["0.0,0.0", "100.0,20.0"]

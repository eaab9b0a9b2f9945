"""A filter by text answers from the start of a long list, and then asks for the rest."""

import pytest

from jobs.views import first_part, shared
from tests.site import fan

LISTS = ["/sources/{}/documents/", "/sources/{}/reports/largest/", "/log/"]


@pytest.fixture
def crawler(crawled, monkeypatch):
    monkeypatch.setattr(first_part, "FIRST_ROWS", 10)
    return crawled(fan(30))


def shown(screen):
    return {link.attrs["href"] for link in screen.tree.css("#found tbody th > a")}


@pytest.mark.parametrize("path", LISTS)
def test_the_whole_answer_follows_the_first_part(crawler, visit, path):
    path = path.format(crawler.source.pk)
    first = visit(f"{path}?q={crawler.address('/2')}")
    whole = visit(path + first.tree.css_first("#searching").attrs["hx-get"])
    assert (len(shown(whole)), whole.text("#searching")) == (11, "")
    assert shown(first) < shown(whole)


@pytest.mark.parametrize("path", LISTS)
def test_nothing_is_said_to_be_missing_before_all_was_searched(crawler, visit, path):
    path = f"{path.format(crawler.source.pk)}?q=nowhere"
    assert visit(path).text("#found").startswith("No match so far.")
    assert visit(path).text(".empty") == ""
    assert "matches." in visit(f"{path}&whole=1").text(".empty")


@pytest.mark.parametrize("path", ["/sources/{}/documents/", "/log/"])
def test_following_the_pages_gives_each_match_once(crawler, visit, monkeypatch, path):
    for module in (first_part, shared):
        monkeypatch.setattr(module, "PAGE_SIZE", 3)
    path, query, found = path.format(crawler.source.pk), f"?q={crawler.address('/2')}", []
    while query:
        screen = visit(path + query)
        if searching := screen.tree.css_first("#searching"):
            screen = visit(path + searching.attrs["hx-get"])
        found += shown(screen)
        following = [a for a in screen.tree.css(".pager a") if a.text() == "Next page"]
        query = following and following[0].attrs["href"]
    assert len(found) == len(set(found)) == 11


def test_the_download_is_always_whole(crawler, admin_client):
    path = f"/sources/{crawler.source.pk}/documents/?format=csv&q={crawler.address('/2')}"
    assert admin_client.get(path).getvalue().count(b"\n") == 1 + 11

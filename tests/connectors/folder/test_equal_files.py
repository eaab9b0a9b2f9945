"""Equal files stay separate documents, and are one hit for each reader."""

import pytest

from jobs.store.search import ranking
from jobs.store.trimming import UNTRIMMED
from jobs.store.visibility import Visibility
from tests.connectors.folder.test_folders import write
from tests.connectors.folder.test_permissions import root  # noqa: F401
from tests.readers import STRANGER, searched

EQUAL = ["a/tides.txt", "b/tides.txt", "c/Copy of tides.txt"]


def hits(crawler, visible, offset=0, most=10):
    results = searched("tide", visible, offset=offset, most=most)
    places = [(hit.address, *(one.address for one in hit.elsewhere.first)) for hit in results.hits]
    return [sorted(one.split("/")[-2] for one in hit) for hit in places], results.total


@pytest.fixture
def crawler(root, source):  # noqa: F811
    write(root, dict.fromkeys(EQUAL, "The tide turns.") | {"d/other.txt": "A tide, and much else."})
    (root / EQUAL[0]).chmod(0o600)
    return source()


def test_a_hit_names_the_other_places_that_the_reader_may_open(crawler, api, visit):
    assert {f"/{name}".replace(" ", "%20") for name in EQUAL} < crawler.index()
    assert hits(crawler, UNTRIMMED) == ([["a", "b", "c"], ["d"]], 2)
    assert hits(crawler, Visibility(STRANGER)) == ([["b", "c"], ["d"]], 2)
    assert hits(crawler, UNTRIMMED, offset=1) == ([["d"]], 2)
    first = api("GET", "/search?q=turns")["items"][0]
    assert (len(first["also_at"]), first["other_places"]) == (2, 2)
    assert all(name in visit("/search/?q=turns").text(".hit") for name in EQUAL)


def test_equal_files_that_fill_the_ranking_hide_no_other(crawler, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_HITS", 2)
    assert hits(crawler, UNTRIMMED) == ([["a", "b", "c"], ["d"]], 2)

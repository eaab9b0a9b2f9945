"""Explain tells what keeps a crawl from an address that it has not reached."""

from types import SimpleNamespace

import pytest

from tests.commands.test_crawl import run
from tests.connectors.folder.test_folders import write
from tests.crawler import Crawler
from tests.engine.diagnostics.test_explain import why
from tests.site import html, own_page

pytestmark = pytest.mark.slow

DEEP = {"/": html("home", "/a", "/hr/"), "/a": html("a", "/b"), "/b": html("b", "/c")}
DEEP |= {"/hr/": html("hr", "/hr/pay"), "*": own_page}


@pytest.fixture
def share(db, tmp_path):
    root = tmp_path.resolve() / "share"
    write(root, {"a.txt": "alpha", "old files/2019/b.txt": "beta", ".git/x/c.txt": "gamma"})
    return Crawler(SimpleNamespace(origin=root.as_uri(), pages={}, requests=[]))


@pytest.mark.parametrize("was_indexed", [False, True])
@pytest.mark.parametrize(
    ("fields", "words", "setting"),
    [
        ({"rules": [("exclude", "*/old files/$")]}, "Crawl rule 1 (*/old files/$) excl", "rules"),
        ({"subfolders": False}, "leaves out subfolders", "subfolders"),
        ({"max_depth": 1}, "depth is 2, and the limit is 1", "max_depth"),
        ({"max_depth": 2}, "depth is 3, and the limit is 2", "max_depth"),
    ],
)
def test_a_file_in_a_folder_that_is_not_read(share, fields, words, setting, was_indexed):
    if was_indexed:
        share.crawl()
    share.edit(**fields)
    share.crawl(allow_removals=True)
    found = why(share, "/old%20files/2019/b.txt")
    assert words in found.summary
    assert found.obstacle.setting.endswith(f"#field-{setting}")


def test_a_file_by_its_path_in_the_chosen_folder(share):
    share.edit(subfolders=False)
    share.crawl()
    told = run("explain", "old files/2019/b.txt", "--source", share.source.name)
    assert "/share/old files/ and that folder is not read" in told
    assert "keep “.git” for themselves" in why(share, "/.git/x/c.txt").summary
    assert "No folder that was listed holds it" in why(share, "/none.txt").summary


@pytest.mark.parametrize(
    ("path", "fields", "words", "setting"),
    [
        ("/c", {"rules": [("exclude", "/a$")]}, "In force: crawl rule 1 (/a$).", "rules"),
        ("/c", {"max_depth": 1}, "the limit of 1 on page depth", "max_depth"),
        ("/hr/pay", {"rules": [("exclude", "/hr/$")]}, "/hr/ may link to it, but is not", "rules"),
        ("/hr/pay", {"max_depth": 0}, "depth is 1, and the limit is 0", "max_depth"),
        ("/unlinked", {}, "links to it. Not seen", "addresses"),
    ],
)
def test_what_may_hide_a_page(crawled, path, fields, words, setting):
    found = why(crawled(DEEP, **fields), path)
    assert words in found.summary
    assert found.obstacle.setting.endswith(f"#field-{setting}")


def test_a_path_is_one_on_the_chosen_source_s_servers(crawled, serve_site, visit, api):
    crawler = crawled({"/": html("home", "/a", "/a.pdf", "/Mu%CC%88ller"), "*": own_page})
    other = serve_site({"/": html("other", "/only"), "/only": html("only")})
    crawler.edit(starts=["/", f"{other.origin}/"])
    crawler.crawl()
    source = crawler.source
    for typed, address in {
        "/a": crawler.address("/a"),
        "a": crawler.address("/a"),
        "a.pdf": crawler.address("/a.pdf"),
        "/only": f"{other.origin}/only",
        "elsewhere.test/a": "https://elsewhere.test/a",
    }.items():
        assert api("GET", f"/explain?address={typed}&source={source.pk}")["address"] == address
    for typed in ("/a", "/Müller"):
        assert "It is indexed." in visit(f"/explain/?address={typed}&source={source.pk}").text()
        assert "It is indexed." in run("explain", typed, "--source", source.name)

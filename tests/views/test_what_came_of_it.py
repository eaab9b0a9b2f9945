"""The job's page counts what is not indexed as usual, and each count leads to its documents."""

from tests.commands.test_crawl import run
from tests.site import Answer, article, html

NOFOLLOW = '<meta name="robots" content="nofollow">'
PAGES = {
    **dict.fromkeys(["/a", "/a/", "/a/index.html"], article(1)),
    **dict.fromkeys(["/dead", "/dead/too"], html("not to be found")),
    "/empty": Answer("<title>Empty</title>"),
    "/film.mp4": Answer(),
    "/clip": Answer(b"\0", headers={"Content-Type": "video/mp4"}),
    "/style.css": Answer("a {}", headers={"Content-Type": "text/css"}),
}
LISTED = {
    "only=no_text": {"/empty"},
    "only=copies": {"/a/", "/a/index.html"},
    "only=not_found": {"/dead", "/dead/too"},
    "only=skipped_types": {"/film.mp4", "/clip", "/style.css"},
    "skipped_type=mp4": {"/film.mp4", "/clip"},
    "skipped_type=css": {"/style.css"},
}


def test_each_count_leads_to_its_documents(crawled, visit, api):
    crawler = crawled({"/": html("home", *PAGES), **PAGES, "*": PAGES["/dead"]})
    page = visit(crawler.source.get_absolute_url())
    links = [node.attrs["href"] for node in page.tree.css("#other-counts a, #skipped-types a")]
    assert [link.partition("?")[2] for link in links] == list(LISTED)
    assert page.text("#other-counts dd") == "1 2 2 3"
    for link, (query, paths) in zip(links, LISTED.items(), strict=True):
        assert len(visit(link).tree.css("tbody tr")) == len(paths)
        listed = api("GET", f"/sources/{crawler.source.pk}/documents?{query}")["items"]
        assert {one["address"] for one in listed} == set(map(crawler.address, paths))


def test_an_original_and_its_copies_name_each_other(crawled, visit, api):
    crawler = crawled({"/": html("home", "/a", "/a/"), "/a": article(1), "/a/": article(1)})
    original, copy = crawler.document("/a"), crawler.document("/a/")
    link = visit(copy.get_absolute_url()).tree.css_first("#original")
    assert link.attrs["href"] == original.get_absolute_url()
    assert visit(original.get_absolute_url()).text("#copies li") == copy.address
    for one, other in ((original, copy), (copy, original)):
        (explained,) = api("GET", f"/explain?address={one.address}")["sources"]
        assert (
            other.address
            in " ".join(s["text"] for s in explained["steps"]).replace(",", "").split()
        )
    listed = api("GET", f"/sources/{crawler.source.pk}/documents?copy_of={original.pk}")["items"]
    assert [one["id"] for one in listed] == [copy.pk]


def test_a_crawl_that_nofollow_ends_names_its_start_page(crawled, visit, capsys):
    crawler = crawled({"/": html("home", "/a", head=NOFOLLOW), "/a": html("a", "/", head=NOFOLLOW)})
    (problem,) = crawler.first.all_problems
    assert crawler.address("/") in problem
    assert problem in visit(crawler.source.get_absolute_url()).text("#notices")
    assert problem in run("crawl", crawler.source.name) + capsys.readouterr().err
    assert not crawler.crawl({"/": html("home", "/a")}).all_problems

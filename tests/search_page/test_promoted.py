"""A promoted result is shown once, and only to those who may open it."""

import pytest
from django.test import Client

from jobs.config import search
from jobs.engine.manage import sources
from jobs.engine.run import advance
from jobs.models import ContentSource, PromotedResult, SearchSettings
from jobs.store import db_clock
from tests.connectors.folder.conftest import source  # noqa: F401
from tests.connectors.folder.test_folders import write
from tests.connectors.folder.test_permissions import root  # noqa: F401
from tests.search_page.conftest import report, titles
from tests.site import error, fan, html, moved


def promote(title, address, query="leaf", **more):
    given = {"queries": [query], "title": title, "address": address}
    search.save_promoted(PromotedResult(), given | more)


def test_it_is_on_no_page_again_even_if_its_address_redirects(crawled, employee, api):
    crawler = crawled(fan(12) | {"/old": moved("/12", 301)}, start="/")
    crawler.crawl({"/": html("index", "/old", *(f"/{n}" for n in range(1, 13)))})
    promote("Twelve", crawler.address("/old"))
    promote("Twelve again", crawler.address("/12#top"))
    first, second = titles(employee, "q=Leaf"), titles(employee, "q=Leaf&page=2")
    assert first[0] == "Twelve Promoted"
    assert sorted(first[1:] + second) == sorted(f"leaf {n}" for n in range(1, 12))
    answer = api("GET", "/search?q=leaf&limit=20")
    assert [one["document"] for one in answer["promoted"]] == [crawler.document("/12").pk]
    assert len(answer["items"]) == 11
    for other in ("strict=true", "sort=newest", "type.is=html"):
        answer = api("GET", f"/search?q=leaf&limit=20&{other}")
        assert (len(answer["items"]), answer["promoted"]) == (12, []), other


def test_a_file_is_known_by_the_address_that_people_open(root, source, employee):  # noqa: F811
    write(root, {"open.txt": "A leaf.", "copy/open.txt": "A leaf.", "closed.txt": "Another."})
    (root / "closed.txt").chmod(0o600)
    source(open_as="https://files.test/")
    for name in ("open", "closed"):
        promote(name, f"https://files.test/{name}.txt")
    assert titles(employee, "q=leaf") == ["open Promoted"]


def test_a_synonym_and_a_correction_bring_it_up_and_a_longer_query_does_not(
    crawled, employee, apply
):
    crawled({"/": html("holiday")})
    apply("search: {synonyms: ['annual leave, holiday']}")
    promote("Book", "https://hr.test/", "holiday")
    promote("Lunch", "https://lunch.test/", "menu")
    for query in ("HOLIDAY", "annual+leave", "holidya"):
        assert titles(employee, f"q={query}") == ["Book Promoted", "holiday"], query
    assert titles(employee, "q=holiday+pay") == ["holiday"]
    assert (titles(employee, "q=menu"), report()["menu"]) == (["Lunch Promoted"], (1, 0, 0))


@pytest.mark.slow
def test_it_reveals_nothing_that_the_reader_cannot_open(crawled, employee, admin_client):
    def shown(client):
        return {title.removesuffix(" Promoted") for title in titles(client, "q=zzz")}

    closed = crawled({"/": html("plans", "https://outside.test/")}, audience="administrators")
    index = html("index", "/1", "/2", "/go", closed.address("/"))
    public = crawled(fan(2) | {"/": index, "/go": moved(closed.address("/"), 301)})
    public.crawl({"/2": error(403)})
    SearchSettings.objects.create(open_to_visitors=True)
    addresses = {
        "closed": closed.address("/"),
        "closed and not crawled": closed.address("/later"),
        "a redirect into the closed source": public.address("/go"),
        "refused": public.address("/2"),
        "a file outside the sources": "/srv/plans.docx",
        "public": public.address("/1"),
        "outside": "https://outside.test/",
    }
    for title, address in addresses.items():
        promote(title, address, "zzz" if title != "outside" else "ZZZ!")
    # The redirect would repeat the closed document, and the last one is the sixth.
    assert addresses.keys() - shown(admin_client) == {
        "a redirect into the closed source",
        "outside",
    }
    assert (shown(employee), shown(Client())) == ({"public", "outside"}, {"public"})
    PromotedResult.objects.update(for_visitors=True)
    assert shown(Client()) == {"public", "outside"}

    sources.delete(closed.source, db_clock.now())
    assert shown(employee) == {"public", "outside"}
    advance.advance(closed.job_id, 60)
    public.settle()
    assert (ContentSource.objects.count(), shown(employee)) == (1, {"public", "outside"})

import pytest
from django.utils import timezone

from jobs.config import history, moves
from jobs.engine.moving import chore
from jobs.models import Document, SearchEntry
from tests.crawler import Crawler, all_links, counts
from tests.outputs.conftest import elasticsearch, folder, place, webhook  # noqa: F401
from tests.site import Answer, article, moved, prose

ACTOR = history.Actor("ada", "move")


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(chore, "CHUNK", 5)


def page(seed, *links, head=""):
    """Its words are the same wherever its links lead."""
    menu = "".join(f'<a href="{link}">onward</a>' for link in links)
    return Answer(f"{article(seed, head=head).body}<p>{prose(seed + 100)}<nav>{menu}</nav>")


def handbook(top="", linked=None):
    """Nine documents under `top`, with a redirect, a copy and a canonical page among the rest.

    `linked` is what the links begin with.
    """
    at = top if linked is None else linked
    pages = {
        "/": page(0, *(f"{at}/{name}" for name in ("a", "b", "c", "old", "gone", "private/x"))),
        "/a": page(1, f"{at}/a/1", f"{at}/a/copy"),
        "/a/1": page(2, f"{at}/a/1/2"),
        "/a/1/2": page(3, f"{at}/"),
        "/a/copy": page(2, f"{at}/a/1/2"),
        "/b": page(4, f"{at}/b?print", head=f'<link rel="canonical" href="{at}/b">'),
        "/b?print": page(4, head=f'<link rel="canonical" href="{at}/b">'),
        "/c": page(5, f"{at}/d"),
        "/d": page(6),
        "/old": moved(f"{at}/renamed", 301),
        "/renamed": page(7),
        "/private/x": page(8),
    }
    return {top + path: answer for path, answer in pages.items()}


def redirects(pages, old, new, status=301):
    return {path: moved(new + path.removeprefix(old), status) for path in pages}


def begin_move(crawler, old, new, sends_credentials=False):
    found = moves.plan(crawler.source, crawler.address(old), crawler.address(new), moves.SHELL)
    with history.recording(ACTOR, crawler.source):
        moves.carry_out(found, moves.SHELL, ACTOR, sends_credentials, timezone.now())
    crawler.source.refresh_from_db()
    return found


def move(crawler, old, new, **options):
    found = begin_move(crawler, old, new, **options)
    crawler.settle()
    return found


def ids(crawler):
    """The ids in the built-in search, by title."""
    return dict(SearchEntry.objects.filter(job_id=crawler.job_id).values_list("title", "key"))


def picture(crawler):
    """All that a fresh crawl should find alike."""
    rows = Document.objects.filter(job=crawler.job_id)
    names = dict(rows.values_list("key", "address"))
    assert all(crawler.source.identity.key(address) == key for key, address in names.items())
    assert crawler.job.known == len(names)
    columns = ["state", "host__origin", "depth", "redirects", "server_hops", "is_start"]
    columns += ["answer_reason", "content__text"]
    link_columns = "parent__address", "child__address", "kind", "changes_server"
    return {
        "documents": {
            address: (names.get(points_to), names.get(copy_of), *rest)
            for address, points_to, copy_of, *rest in rows.values_list(
                "address", "points_to", "copy_of", *columns
            )
        },
        "links": set(all_links(*link_columns, parent__job=crawler.job_id)),
        "index": {crawler.address(path) for path in crawler.index()},
    }


def fresh(site, start="/", **settings):
    (crawler := Crawler(site, start, **settings)).crawl()
    return picture(crawler)


def assert_nothing_comes_or_goes(crawler):
    before, crawl = ids(crawler), crawler.crawl()
    assert (counts(crawl), ids(crawler)) == ({"unchanged": len(before)}, before)

"""Inventories, their shards and settled jobs, with a connector whose documents are a dict."""

import random
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from jobs.connectors.base import Connector, Failed, InventoryPage, Traits, download, gone
from jobs.connectors.results import escaped_path
from jobs.engine.documents import freshness
from jobs.engine.fetch.inventories import inventory, taking
from jobs.models import Document
from jobs.policy.addresses.urls import typed_with_scheme
from tests.crawler import Crawler, counts, set_quotas
from tests.site import prose

START = "shelf://one/"


class Shelf(Connector):
    """It lists two documents a request."""

    label, schemes, example = "Shelf", ("shelf",), START
    traits = Traits(lists_completely=True, is_paced=True, has_inventory=True)
    versions, downloads, pages, fails_at = {}, [], [], None

    async def inventory(self, start, cursor, gate):
        paths = sorted(self.versions)
        for first in range(int(cursor or 0), len(paths) or 1, 2):
            async with gate.request(start):
                self.pages.append(first)
            if first == self.fails_at:
                yield Failed("It broke off.", final=True)
            some, rest = paths[first : first + 2], paths[first + 2 :]
            stamps = [str(self.versions[path]) for path in some]
            yield InventoryPage(some, stamps, cursor=str(first + 2) if rest else "")

    async def fetch(self, address, known, gate):
        async with gate.request(address):
            self.downloads.append(path := unquote(address.removeprefix(START)))
        if path not in self.versions:
            return gone("It is gone.")
        return download(
            address, prose(self.versions[path]).encode(), self.versions[path], "text/plain"
        )


class Source(Crawler):
    def __init__(self, versions, **options):
        Shelf.versions, Shelf.fails_at = versions, None
        site = SimpleNamespace(origin=START, pages={}, requests=Shelf.downloads)
        super().__init__(site, "", **options)

    def crawl(self, **options):
        Shelf.pages.clear()
        return super().crawl(**options)

    def is_in_step(self):
        indexed = Document.objects.filter(job=self.job_id, indexed=True)
        texts = {unquote(d.address.removeprefix(START)): d.content.text for d in indexed}
        return texts == {path: prose(version) for path, version in Shelf.versions.items()}


@pytest.fixture(autouse=True)
def small_shards(install, monkeypatch):
    install(shelf=Shelf)
    monkeypatch.setattr(inventory, "MOST_ENTRIES", 3)


def files(count, folder=""):
    return {f"{folder}{number}": number for number in range(count)}


@given(st.text("a./%ä ", min_size=1, max_size=8))
def test_every_path_has_an_address_of_its_own(path):
    address = START + escaped_path(path)
    assert unquote(address.removeprefix(START)) == path and not address.endswith("/")
    assert path in (".", "..") or typed_with_scheme(address) == address


PATHS = [*files(24), *files(6, "a/"), "a", "a/b/c", "d/e", "a//f"]


@pytest.mark.slow
@pytest.mark.django_db
@pytest.mark.parametrize("hop_mode", ["accurate", "keep_forever"])
def test_a_crawl_downloads_just_what_changed_as_folders_split_and_join(hop_mode, monkeypatch):
    monkeypatch.setattr(inventory, "MOST_ENTRIES", 2)
    chance, source, before = random.Random(1), Source({}, hop_mode=hop_mode), {}
    for size in (30, 2, 34, 12, 1, 25, 0, 3, 34):
        Shelf.versions = now = {
            path: 2 * PATHS.index(path) + (chance.random() < 0.2)
            for path in chance.sample(PATHS, size)
        }
        crawl = source.crawl(allow_removals=True)
        assert source.is_in_step() and not crawl.failed
        changed = {path for path in now if now[path] != before.get(path)}
        assert sorted(path for path in Shelf.downloads if path in now) == sorted(changed)
        before = now


@pytest.mark.slow
@pytest.mark.django_db
class TestCrawls:
    @pytest.mark.parametrize("full", [False, True])
    def test_growing_and_shrinking_past_the_size_of_a_listing(self, full):
        (source := Source(files(3))).crawl()
        del Shelf.versions["0"]
        Shelf.versions |= {f"new {n}": 10 + n for n in range(20)}
        assert counts(source.crawl(full=full)) == {"added": 20, "removed": 1, "unchanged": 2}
        assert Document.objects.filter(address__contains="?shard-").exists()
        Shelf.versions = {"1": 1, "2": 2}
        crawl = source.crawl(full=full, allow_removals=True)
        assert counts(crawl) == {"removed": 20, "unchanged": 2}
        assert source.is_in_step() and source.job.known == 3

    def test_shards_count_for_no_depth_and_no_crawl_rule(self):
        source = Source(files(12) | {"deep/x": 20}, max_depth=1, rules=[("exclude", "*shard*")])
        assert source.crawl().added == 12

    def test_only_the_folders_above_a_change_are_listed_again(self, clock):
        (source := Source({"a/1": 1, "b/c/2": 2, "b/d/3": 3})).crawl()
        Shelf.versions["b/c/2"] = 4
        clock.skip(hours=1)
        crawl = source.crawl()
        checked = Document.objects.filter(checked_at__gte=crawl.started_at)
        assert sorted(d.address.removeprefix(START) for d in checked) == ["", "b/", "b/c/", "b/c/2"]
        assert Shelf.pages == [0, 2]
        untouched = source.document("b/d/3")
        last_check = freshness.last_checks([untouched], source.job)[untouched.pk]
        assert last_check >= crawl.started_at.replace(microsecond=0)

    def test_an_inventory_that_breaks_off_removes_nothing(self):
        (source := Source(files(12))).crawl()
        Shelf.fails_at = 4
        crawl = source.crawl(full=True)
        assert crawl.unreadable and source.is_in_step()
        assert Shelf.pages == [0, 2, 4]  # the shards do not each try again

    def test_an_inventory_goes_on_where_a_quota_stopped_it(self, clock):
        set_quotas("*#2")
        Shelf.pages.clear()
        (source := Source(files(3, "a/") | files(2))).start()
        for _ in range(7):
            source.work()
            clock.skip(minutes=62)
        assert Shelf.pages[:3] == [0, 2, 4] and source.is_in_step()

    def test_an_older_inventory_of_this_process_undoes_no_newer_one(self, clock):
        def work_after(**length):
            clock.skip(**length)
            for _ in range(3):
                source.work()
                clock.skip(seconds=5)

        (source := Source({"a/1": 1}, continuous=True)).start()
        work_after()
        stale = taking._kept.pop(source.job_id)
        Shelf.versions["a/2"] = 2
        work_after(days=8)
        taking._kept[source.job_id] = stale
        Document.objects.filter(address=f"{START}a/").update(
            listed_stamp=stale[1][START].stamp_of(f"{START}a/"), next_check_at=clock.now()
        )
        source.job.queues.update(due_at=clock.now())
        work_after(seconds=1)
        assert source.is_in_step()

    def test_a_settled_job_is_rechecked_without_going_over_its_documents(self):
        (source := Source(files(12))).crawl()
        with CaptureQueriesContext(connection) as queries:
            crawl = source.crawl()
        assert counts(crawl) == {"unchanged": 12} and source.job.census["states"]["indexed"] == 12
        assert source.job.census["last_checks"] == [[crawl.started_at.timestamp(), 12]]
        of_documents = [q["sql"] for q in queries if 'FROM "jobs_document"' in q["sql"]]
        assert not [sql for sql in of_documents if "COUNT(" in sql or "OFFSET" in sql]
        del Shelf.versions["3"]
        assert counts(source.crawl()) == {"unchanged": 11, "removed": 1}
        assert source.job.census["states"]["indexed"] == 11

    def test_an_edit_or_a_failure_unsettles_a_job(self, monkeypatch):
        (source := Source(files(12))).crawl()
        source.edit(max_depth=0)
        source.crawl(allow_removals=True)
        assert source.job.indexed == 0

        async def failing(*_):
            return Failed("No.", final=True)

        source.edit(max_depth=None)
        with monkeypatch.context() as patched:
            patched.setattr(Shelf, "fetch", failing)
            assert source.crawl().failed == 12
        assert source.crawl().added == 12

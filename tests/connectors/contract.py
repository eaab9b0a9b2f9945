"""What every connector must do. docs/connectors.md tells how to run these tests on one."""

from types import SimpleNamespace
from urllib.parse import quote, unquote

import pytest
from django.utils import timezone

from jobs.connectors import kind_for, kind_name_for
from jobs.engine.core.address_lookup import read_address
from jobs.engine.core.profiles import profile_of
from jobs.engine.diagnostics.explain import explain
from jobs.engine.diagnostics.trial_fetch import fetch_now, trial
from jobs.engine.lifecycle import reindex
from jobs.engine.manage import branch_rules, sources
from jobs.models import Document, Host, SearchEntry
from jobs.policy.addresses.folders import folder_holding
from jobs.policy.scope.crawl_rules import Action
from jobs.store.folder_tree import FolderTree
from jobs.store.trimming import UNTRIMMED
from tests.crawler import Crawler, counts, set_quotas
from tests.site import prose

DOCUMENTS = {"a.txt": prose(1), "team/b.txt": prose(2), "team/plans/c.txt": prose(3)}


class Place:
    """Where a connector's documents are kept during one test. It starts empty.

    A path is plain text relative to `start`, such as "team/Plan ä.txt". Its folders exist for as
    long as they hold something.
    """

    start: str  # the start address as it is stored, ending in a slash
    settings: dict = {}  # the values of the connector's settings, with its secrets
    forbidden = ""  # characters that no name can hold there
    downloads: list  # the path of each document whose text was asked for; the tests clear it

    def put(self, path, text):
        """Adds a plain text document, or changes it."""
        raise NotImplementedError

    def delete(self, path):
        raise NotImplementedError

    def go_down(self):
        """From now on, nothing can be read."""
        raise NotImplementedError

    def come_back(self):
        raise NotImplementedError


class PlaceOnDisk(Place):
    """Its documents are files in `folder`."""

    def put(self, path, text):
        (file := self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (new := file.with_suffix(".new")).write_text(text)
        new.replace(file)

    def delete(self, path):
        (file := self.folder / path).unlink()
        if not any(file.parent.iterdir()):
            file.parent.rmdir()


class Source(Crawler):
    def __init__(self, place, documents, **options):
        for path, text in documents.items():
            place.put(path, text)
        self.place = place
        site = SimpleNamespace(origin=place.start, pages={}, requests=place.downloads)
        super().__init__(site, "", **place.settings, **options)

    def address(self, path):
        return self.place.start + quote(path)

    def texts(self):
        """By path, what is indexed. The built-in search must hold the same documents."""
        indexed = Document.objects.filter(
            job_id=self.job_id, indexed=True, address__endswith=".txt"
        )
        shown = {self.job.source.connector.display_address(d.address) for d in indexed}
        assert shown <= set(SearchEntry.objects.values_list("address", flat=True))
        assert SearchEntry.objects.count() == self.job.indexed
        return {unquote(d.address.removeprefix(self.place.start)): d.content.text for d in indexed}


@pytest.mark.django_db
class ConnectorContract:
    """A subclass gives the fixture `place`, which is a `Place`."""

    @pytest.fixture
    def source(self, place):
        source = Source(place, DOCUMENTS)
        source.first = source.crawl()
        return source

    def test_a_stored_address_reads_as_itself(self, source):
        kind = kind_for(source.place.start)
        assert kind.start_address(source.place.start) == source.place.start
        assert kind_name_for(kind.example) == source.job.source.kind
        connector = source.job.source.connector
        for document in Document.objects.all():
            assert kind.read_address(document.address) == document.address
            assert document.host.origin == connector.slot(document.address)
            shown = connector.display_address(document.address)
            assert connector.stored_address(shown) == document.address

    def test_the_first_crawl_indexes_everything(self, source):
        assert source.texts() == DOCUMENTS
        assert counts(source.first).keys() == {"added"}

    def test_awkward_names(self, place):
        names = ["Plan ä (2).txt", "50% off.txt", "a#b?c&d.txt", "漢字/+ x;y.txt"]
        names = [name.translate(dict.fromkeys(map(ord, place.forbidden))) for name in names]
        documents = {name: prose(number) for number, name in enumerate(names)}
        (source := Source(place, documents)).crawl()
        assert source.texts() == documents

    def test_a_second_crawl_changes_nothing(self, source):
        assert counts(source.crawl()).keys() == {"unchanged"}
        if source.job.source.traits.lists_completely:
            assert source.place.downloads == []

    def test_it_keeps_in_step(self, source):
        source.place.put("a.txt", prose(4))
        source.place.put("new/d.txt", prose(5))
        source.place.delete("team/plans/c.txt")
        source.crawl()
        expected = {"a.txt": prose(4), "team/b.txt": prose(2), "new/d.txt": prose(5)}
        assert source.texts() == expected
        source.crawl(full=True)
        assert source.texts() == expected
        assert set(source.place.downloads) >= expected.keys()

    def test_a_failure_is_not_an_absence(self, source, clock):
        source.place.go_down()
        crawl = source.crawl()
        assert crawl.counts["failed"] and not (crawl.counts["removed"] or crawl.counts["held"])
        assert source.texts() == DOCUMENTS
        source.place.come_back()
        source.place.put("a.txt", prose(4))
        clock.skip(minutes=5)
        Host.objects.update(slowdown=0)
        source.crawl()
        assert source.texts() == DOCUMENTS | {"a.txt": prose(4)}
        assert not Document.objects.filter(failed_crawls__gt=0).exists()

    def test_the_brake_holds_a_mass_removal(self, place):
        many = {f"old/{number}.txt": prose(10 + number) for number in range(30)}
        (source := Source(place, DOCUMENTS | many)).crawl()
        for path in many:
            place.delete(path)
        assert source.crawl().counts["held"] >= len(many)
        assert source.texts() == DOCUMENTS | many
        source.approve()
        assert source.texts() == DOCUMENTS

    def test_a_crawl_rule_excludes(self, source):
        source.edit(rules=[("exclude", f"{source.place.start}team/")])
        source.crawl()
        assert source.texts().keys() == {"a.txt"}
        assert not [path for path in source.place.downloads if path.startswith("team/")]

    def test_a_branch_of_the_map_is_excluded(self, place):
        odd = "a%2F b/one.txt"  # no share allows a * in a name
        source = Source(place, {odd: "One.", "ab/two.txt": "Two."})
        source.crawl()
        folder = folder_holding(source.address(odd))
        assert FolderTree(source.job_id, UNTRIMMED).branch(folder).indexed == 1
        rule = branch_rules.rule_for(source.job, folder, Action.EXCLUDE)
        with sources.editing(source.source, timezone.now(), staying=1):
            branch_rules.add(source.source, rule)
        source.settle()
        assert source.texts() == {"ab/two.txt": "Two."}
        assert FolderTree(source.job_id, UNTRIMMED).branch(folder).indexed == 0

    def test_a_continuous_crawl_notices_changes(self, place, clock):
        (source := Source(place, DOCUMENTS, continuous=True)).start()
        source.work()
        assert source.texts() == DOCUMENTS
        place.put("team/b.txt", prose(4))
        place.delete("a.txt")
        clock.skip(days=8)
        for _ in range(3):  # sweeps rest in between
            source.work()
            clock.skip(seconds=5)
        assert source.texts() == {"team/b.txt": prose(4), "team/plans/c.txt": prose(3)}

    def test_a_schedule_and_reindexing(self, source, clock):
        source.schedule("incremental")
        source.place.put("a.txt", prose(4))
        clock.skip(days=1)
        source.work()
        assert source.texts() == DOCUMENTS | {"a.txt": prose(4)}
        reindex.reindex(source.job_id, timezone.now())
        assert source.crawl().is_full and set(source.place.downloads) >= DOCUMENTS.keys()

    def test_quotas_hold_if_it_is_paced(self, place):
        set_quotas("*#2")
        (source := Source(place, DOCUMENTS)).start()
        source.work()
        is_held_up = len(place.downloads) <= 2 and source.texts() != DOCUMENTS
        assert is_held_up == source.job.source.traits.is_paced

    def test_explain(self, source):
        def summary(path):
            (found,) = explain(read_address(source.address(path)), None, timezone.now())
            return found.is_indexed

        assert summary("team/b.txt")
        assert not summary("team/nothing.txt")

    def test_fetch_now_and_the_trial_agree_with_the_crawl(self, source):
        profile = profile_of(source.job)
        report = fetch_now(profile, source.address("a.txt"), source.document("a.txt"))
        assert report.works and report.page.text == DOCUMENTS["a.txt"]
        reports = trial(profile, [source.place.start])
        assert source.address("a.txt") in [report.address for report in reports if report.works]

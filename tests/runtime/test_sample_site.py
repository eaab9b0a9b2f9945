from django.utils import timezone

from jobs.engine.delivery.dispatcher import Dispatch
from jobs.engine.lifecycle import control
from jobs.engine.system import first_run
from jobs.sample.server import SampleServer, publish_next_edition, running_address
from tests.crawler import configure, counts, run_crawl, within


def test_each_edition_gives_an_incremental_crawl_something_to_find(db, tmp_path):
    def crawl():
        started = control.take_over(source.job.pk, timezone.now(), False, False)
        with Dispatch() as dispatch:
            return counts(run_crawl(started, within(60), dispatch))

    with SampleServer(tmp_path):
        source = first_run.try_sample(running_address(tmp_path), timezone.now())
        configure(source, delay=0)
        assert crawl() == {"added": 26}
        for _ in range(2):
            assert [len(titles) for titles in publish_next_edition(tmp_path)] == [2, 1, 1]
            assert crawl() == {"added": 1, "changed": 2, "unchanged": 23, "removed": 1}
    assert running_address(tmp_path) is None


def test_the_site_keeps_its_port_and_the_source_follows_if_it_cannot(db, tmp_path):
    with SampleServer(tmp_path) as first:
        source = first_run.try_sample(first.address, timezone.now())
    with SampleServer(tmp_path) as again, SampleServer(tmp_path) as moved:
        assert again.address == first.address != moved.address
        first_run.follow_sample(moved.address, timezone.now())
    assert source.start_addresses.get().address == moved.address

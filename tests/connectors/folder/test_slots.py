"""Each mount is leased by itself, so sources on different mounts run side by side."""

from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import psutil
import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from jobs.models import Document, Host
from tests.connectors.folder.test_folders import write
from tests.crawler import Crawler


@pytest.fixture
def top(db, tmp_path):
    write(top := tmp_path.resolve(), {"one/a.txt": "alpha", "one ä/b.txt": "beta"})
    return top


def mount(monkeypatch, *folders):
    table = [SimpleNamespace(mountpoint=str(folder), fstype="ext4") for folder in folders]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)


def source_at(folder):
    return Crawler(SimpleNamespace(origin=folder.as_uri(), pages={}, requests=[]))


def test_a_worker_that_is_stuck_on_one_mount_holds_up_no_other(top, monkeypatch):
    mount(monkeypatch, top / "one", top / "one ä")
    stuck, free = source_at(top / "one"), source_at(top / "one ä")
    stuck.start()
    until = timezone.now() + timedelta(hours=1)
    Host.objects.filter(pk=stuck.document("/").host_id).update(lease_token="x", lease_until=until)
    free.start()
    stuck.work()
    free.work()
    assert (stuck.index(), free.index()) == (set(), {"/b.txt"})


def test_the_upgrade_moves_files_to_their_mounts_in_the_middle_of_a_crawl(top, monkeypatch):
    mount(monkeypatch)
    (crawler := source_at(top)).crawl()
    write(top, {"one/a.txt": "changed"})
    crawler.start()
    mount(monkeypatch, top, top / "one", "/elsewhere")
    migration = import_module("jobs.migrations.0012_connectors")
    migration.give_mounts_hosts(apps, SimpleNamespace(connection=connection))
    slot_of = crawler.source.connector.slot
    assert all(d.host.origin == slot_of(d.address) for d in Document.objects.all())
    assert Document.objects.values("host").distinct().count() == 2
    crawler.work()
    assert crawler.job.crawl is None and crawler.text("/one/a.txt") == "changed"

"""A connector from another package cannot harm the index, the secrets or the other sources."""

import asyncio
import logging
from datetime import datetime
from types import SimpleNamespace

import pytest
from django.urls import reverse

from jobs import connectors
from jobs.connectors.base import (
    AddressError,
    Connector,
    Failed,
    NotModified,
    Traits,
    download,
    listing,
)
from jobs.engine.fetch import pipeline, timed_gate
from jobs.fields import Secret
from jobs.models import Host
from jobs.policy.common.job_states import JobState
from tests.commands.test_doctor import problems
from tests.crawler import Crawler, counts, set_quotas

pytestmark = pytest.mark.slow

TOKEN = "a-token-that-must-not-show"


class Toy(Connector):
    label, schemes, example = "Toy", ("toy",), "toy://box/"
    traits = Traits(lists_completely=True, is_paced=True)
    settings = {"token": Secret("Token")}
    files = {"a.txt": "", "b.txt": ""}

    async def fetch(self, address, known, gate):
        try:
            async with gate.request(address):
                if address.endswith("/"):
                    return listing(address, self.files)
                return await self.read(address)
        except ConnectionError:
            return Failed(f"The token {self.values['token']}\0 was\nlost.")

    async def read(self, address):
        return download(address, b"Some text.")


@pytest.fixture
def toy(db, install):
    install(toy=Toy)
    site = SimpleNamespace(origin="toy://box", pages={}, requests=[])
    (crawler := Crawler(site, token=TOKEN)).crawl()
    assert crawler.index() == {"/a.txt", "/b.txt"}
    return crawler


async def raises(self, address):
    raise RuntimeError(f"https://box/?token={self.values['token']}")


async def tells_the_secret(self, address):
    raise ConnectionError


async def returns_nothing(self, address):
    pass


async def hangs(self, address):
    await asyncio.Event().wait()


async def returns_too_much(self, address):
    return download(address, b"x " * 1000)


async def says_not_modified_without_a_stamp(self, address):
    return NotModified()


async def names_another_address(self, address):
    return download("http://b/a.txt", b"Some text.")


async def lists_a_file(self, address):
    return listing(address, {"c.txt": ""})


async def gives_no_reason(self, address):
    return Failed("")


async def awaits_a_cancelled_task(self, address):
    (task := asyncio.create_task(asyncio.sleep(1))).cancel()
    await task


@pytest.mark.parametrize(
    "read",
    [
        raises,
        tells_the_secret,
        returns_nothing,
        hangs,
        returns_too_much,
        says_not_modified_without_a_stamp,
        names_another_address,
        lists_a_file,
        gives_no_reason,
        awaits_a_cancelled_task,
    ],
)
def test_a_fault_fails_the_document_and_shows_no_secret(toy, read, monkeypatch, limit, caplog):
    limit(body_mb=0.001)
    monkeypatch.setattr(Toy, "read", read)
    for module in (pipeline, timed_gate):
        monkeypatch.setattr(module, "last_resort_seconds", lambda: 0.01)
    monkeypatch.setattr(pipeline.logger, "propagate", True)
    assert toy.crawl().counts["failed"] == 2
    assert toy.text("/a.txt") == "Some text." and toy.index() == {"/a.txt", "/b.txt"}
    assert ("RuntimeError" in caplog.text) == (read is raises)
    assert TOKEN not in toy.document("/a.txt").error + caplog.text
    assert toy.document("/a.txt").error


def test_a_fetch_that_hangs_between_requests_times_out(toy, monkeypatch):
    async def fetch(self, address, known, gate):
        async with gate.request(address):
            pass
        await asyncio.Event().wait()

    monkeypatch.setattr(Toy, "fetch", fetch)
    for module in (pipeline, timed_gate):
        monkeypatch.setattr(module, "last_resort_seconds", lambda: 0.01)
    assert toy.crawl().counts["failed"] == 3


def test_waiting_for_the_pace_is_no_part_of_the_timeout(toy, monkeypatch):
    for module in (pipeline, timed_gate):
        monkeypatch.setattr(module, "last_resort_seconds", lambda: 0.05)
    monkeypatch.setattr(Toy, "files", {})
    monkeypatch.setattr(pipeline.Pipeline, "_failure", lambda *given: pytest.fail("It timed out."))
    toy.edit(delay=0.1)
    assert not toy.crawl().counts["failed"]


@pytest.mark.parametrize("retry_at", [30, datetime.fromisoformat("2999-01-01")])
def test_a_retry_time_without_a_zone_fails_the_document(toy, monkeypatch, retry_at):
    async def fetch(self, address, known, gate):
        async with gate.request(address) as ticket:
            ticket.answered(200, retry_at)
            return Failed("It is busy.")

    monkeypatch.setattr(Toy, "fetch", fetch)
    assert toy.crawl().counts["failed"] == 3
    assert Host.objects.get().retry_after is None


def test_a_wait_inside_a_task_group_is_still_a_wait(toy, monkeypatch):
    fetch = Toy.fetch

    async def in_a_group(*arguments):
        async with asyncio.TaskGroup() as group:
            task = group.create_task(fetch(*arguments))
        return task.result()

    monkeypatch.setattr(Toy, "fetch", in_a_group)
    set_quotas("box#1")
    toy.start()
    toy.work()
    assert toy.job.queues.get().waits_for == "the quota of box"


@pytest.mark.parametrize("method", ["slot", "display_address", "stored_address"])
@pytest.mark.parametrize("fault", ["raises", "returns nothing"])
def test_a_fault_in_an_address_method_stops_nothing(toy, method, fault, monkeypatch, visit, caplog):
    def broken(self, address):
        if fault == "raises":
            raise KeyError(self.values["token"])

    monkeypatch.setattr(Toy, method, broken)
    monkeypatch.setattr(Toy, "files", Toy.files | {"c.txt": ""})
    monkeypatch.setattr(logging.getLogger("jobs"), "propagate", True)
    toy.crawl()
    assert toy.index() == {"/a.txt", "/b.txt", "/c.txt"}
    explained = visit(reverse("explain", query={"address": "toy://box/c.txt"}))
    assert "It is indexed." in explained.text()
    assert method in caplog.text and TOKEN not in caplog.text


def test_odd_names_and_stamps(toy, monkeypatch):
    stamps = {"\0.txt": 3, "\ud83d.txt": "\0", "b\udce4.txt": "\ud83d", "a/b.txt": None}
    by_address = {listing("toy://box/", {n: ""}).page.listing.entries[0].address: n for n in stamps}

    async def read(self, address):
        return download(address, b"Some text.", stamps[by_address[address]])

    monkeypatch.setattr(Toy, "files", stamps)
    monkeypatch.setattr(Toy, "read", read)
    assert counts(toy.crawl()) == {"added": 4, "removed": 2}
    assert toy.crawl().checked == 2  # the folder, and the file without a stamp


def test_a_listing_leaves_out_an_address_that_is_too_long(toy, monkeypatch, limit):
    limit(address_length=100)
    monkeypatch.setattr(Toy, "files", Toy.files | {f"{'x' * 100}.txt": ""})
    toy.crawl()
    assert toy.index() == {"/a.txt", "/b.txt"}
    assert "CRAWLADMIN_MAX_ADDRESS_LENGTH" in toy.document("/").answer_reason


def test_one_that_cannot_be_opened_fails_its_documents(toy, monkeypatch):
    monkeypatch.setattr(Toy, "open", lambda self, context: 1 / 0)
    assert toy.crawl().counts["failed"] and toy.index() == {"/a.txt", "/b.txt"}


def test_catching_every_exception_does_not_turn_a_wait_into_a_failure(toy, monkeypatch):
    fetch = Toy.fetch

    async def catching(*arguments):
        try:
            return await fetch(*arguments)
        except Exception as error:
            return Failed(repr(error))

    monkeypatch.setattr(Toy, "fetch", catching)
    set_quotas("box#1")
    toy.start()
    toy.work()
    assert toy.job.state == JobState.RUNNING and toy.job.crawl.counts["failed"] == 0


def test_without_the_trait_a_listing_removes_nothing(toy, monkeypatch):
    monkeypatch.setattr(Toy, "traits", Traits(is_paced=True))
    monkeypatch.setattr(Toy, "files", {"a.txt": ""})
    toy.edit(connections=2)
    toy.crawl()
    assert toy.index() == {"/a.txt", "/b.txt"}


def test_a_changed_setting_makes_a_full_crawl_due(toy):
    toy.edit(token="another")
    assert toy.job.full_crawl_cause and "another" not in toy.job.full_crawl_cause


def test_once_uninstalled_its_job_pauses_and_keeps_its_documents(toy, install, visit):
    install()
    toy.edit(connections=2)
    toy.crawl()
    assert toy.job.state == JobState.PAUSED and toy.index() == {"/a.txt", "/b.txt"}
    assert toy.job.paused_because in visit(toy.source.get_absolute_url()).text()
    assert (
        "It is indexed" in visit(f"/explain/?address=toy://box/a.txt&source={toy.source.pk}").text()
    )
    assert [problem for problem in problems() if problem.startswith("Jobs: box")]


@pytest.mark.parametrize("is_paced", [True, False])
def test_after_a_refusal_of_its_credentials_it_is_asked_no_more(toy, monkeypatch, is_paced):
    asked = []

    async def refusing(self, address, known, gate):
        asked.append(address)
        return Failed("The token is wrong.", final=True, refused=True)

    monkeypatch.setattr(Toy, "traits", Traits(lists_completely=True, is_paced=is_paced))
    monkeypatch.setattr(Toy, "fetch", refusing)
    toy.edit(connections=1)
    toy.crawl(full=True)
    assert (len(asked), toy.job.state) == (1, JobState.PAUSED)


@pytest.mark.parametrize(
    "broken",
    [
        object,
        type("Bare", (Connector,), {}),
        type("Thief", (Toy,), {"schemes": ("https",)}),
        type("Twin", (Toy,), {}),
        type("OwnInit", (Toy,), {"schemes": ("other",), "__init__": lambda *_: None}),
        type("NoTuple", (Toy,), {"schemes": "other"}),
        type("NoTraits", (Toy,), {"schemes": ("other",), "traits": {"is_paced": True}}),
        type("Capitals", (Toy,), {"schemes": ("Other://",)}),
    ],
    ids=lambda kind: kind.__name__,
)
def test_a_broken_one_is_left_out(install, broken):
    install(toy=Toy, broken=broken)
    assert list(connectors.kinds()) == ["web", "folder", "smb", "s3", "database", "toy"]


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        (" TOY://Box ", "toy://box/"),
        ("toy://box:81/Team (ä)", "toy://box:81/Team%20%28%C3%A4%29/"),
        ("toy://box/a%2Fb/#part", "toy://box/a%2Fb/"),
        ("toy://ada:secret@box/", None),
        ("toy://box/a/../../b", None),
        ("toy://b x/", None),
    ],
)
def test_a_typed_start_address(typed, stored):
    if stored:
        assert Toy.start_address(typed) == stored
    else:
        with pytest.raises(AddressError) as refusal:
            Toy.start_address(typed)
        assert "secret" not in str(refusal.value)
